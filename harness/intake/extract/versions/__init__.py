"""The facts of a report, with one reader for each format.

Any module here with `read(report) -> Iterator[Fact]` is used: a new format is one file. Patterns
are verbose, and go through `Report.find`.
"""

from __future__ import annotations

import importlib
import pkgutil

from harness.intake.report.text import Fact, Report
from harness.record import replace


def read_facts(report: Report) -> list[Fact]:
    facts = []
    for module in pkgutil.iter_modules(__path__):
        reader = importlib.import_module(f"{__name__}.{module.name}")
        label = module.name.replace("_", " ")
        facts += [replace(fact, reader=label) for fact in reader.read(report)]
    return facts
