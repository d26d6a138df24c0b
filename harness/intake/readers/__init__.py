"""One reader per format.

Any module here with `read(report) -> Iterator[Fact]` is used: a new format is one file.
"""

from __future__ import annotations

import importlib
import pkgutil
from dataclasses import replace

from harness.intake.report import Fact, Report


def read_facts(report: Report) -> list[Fact]:
    return [
        replace(fact, reader=module.name.replace("_", " "))
        for module in pkgutil.iter_modules(__path__)
        for fact in importlib.import_module(f"{__name__}.{module.name}").read(report)
    ]
