"""A slowdown, and by how much.

Since 2.1 this is ten times slower.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from harness.intake.blocks.block import Step
from harness.intake.report import Report

USUAL_FACTOR = 3.0
_LEAST_FACTOR = 1.5

_SLOW = r"""
    (?i: \b (?: slow (?: er | ly | down )? | crawls | performance [ ] regression | perf: ) (?! \w )
       | takes [ ] (?: much [ ] longer | forever | ages | minutes | several [ ] seconds ) )
    | 变慢 | 很慢 | 太慢
"""
_FACTOR = r"(?P<factor> \d{1,6} (?: \.\d+ )? ) [ ]? (?: x | × | times ) [ ] (?: slower | longer )"
# 1.2 ms ± 31 µs per loop
_TIME = re.compile(r"(?P<number>\d{1,9}(?:\.\d{1,9})?) ?(?P<prefix>[nuµμm]?)s\b")
_SECONDS_IN = {"": 1, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9}


def line_of_complaint(report: Report) -> int | None:
    found = next(report.find(_SLOW), None)
    return report.line_at(found.start()) if found else None


def seconds_shown(step: Step) -> float | None:
    found = _TIME.search(step.shown)
    return float(found["number"]) * _SECONDS_IN[found["prefix"]] if found else None


def factor(report: Report, timed: Sequence[Step]) -> float:
    """Halfway to the reported ratio on a log scale, since another machine gives another ratio."""
    times = list(filter(None, map(seconds_shown, timed)))
    if said := next(report.find(_FACTOR), None):
        reported = float(said["factor"])
    elif len(times) > 1:
        reported = max(times) / min(times)
    else:
        return USUAL_FACTOR
    return max(_LEAST_FACTOR, round(math.sqrt(reported), 1))
