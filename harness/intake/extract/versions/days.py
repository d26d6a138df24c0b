"""The day that a pasted report gives for its own install.

Installed this morning, 4 April 2024, into an empty environment.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from harness.intake.report.text import Fact, Report, Weight
from harness.model.case.days import parse_day

_DATED = r"""
    (?i: installed | today | this [ ] morning | opened | reported | \b date: | 今天 | 安装 | 日期 )
    [^\n.\d]{0,40}?
    (?P<day>
          \d{4} [-/年] \d{1,2} [-/月] \d{1,2} 日?
        | \d{1,2} [ ] [A-Z][a-z]{2,8} [ ] \d{4}
        | [A-Z][a-z]{2,8} [ ] \d{1,2} ,? [ ] \d{4}
    )
"""


def read(report: Report) -> Iterator[Fact]:
    for found in report.find(_DATED):
        if report.line_at(found.start()) in report.fenced:
            continue
        with suppress(ValueError):  # "4 Items 2024" is no day
            day = parse_day(found["day"])
            yield report.fact("as_of", day.isoformat(), found, Weight.PROSE)
