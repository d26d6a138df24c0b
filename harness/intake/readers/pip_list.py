"""`pip list` and `pip show`, whole, filtered or flattened onto one line."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report import NAME, VERSION, Fact, Report, Weight

_ROW = re.compile(
    rf"[\s|]{{1,200}}({NAME})[ \t|]{{1,200}}({VERSION}|\d{{1,8}})(?![^\s|])"
    rf"(?:[ \t]{{1,200}}(?:/|[A-Z]:\\)\S{{1,300}})?"
)


def read(report: Report) -> Iterator[Fact]:
    end = 0
    for head in report.find(
        r"Package[ \t|]{1,200}Version(?: {1,200}(?:Editable project l|L)ocation)?"
        r"(?:[\s|]{1,200}-{3,200}){0,3}"
    ):
        end = max(end, head.end())
        while row := _ROW.match(report.text, end):
            yield report.package(row[1], row[2], row, Weight.TOOL)
            end = row.end()
    for row in report.find(rf"^[ \t]{{0,8}}({NAME})([ \t]{{1,200}})({VERSION})$"):
        if len(row[2]) > 2 or row[2] == "\t":
            name = names().on_pypi(row[1]) if report.knows(row[1]) else row[1]
            if report.knows(row[1]) or row[1].islower():
                yield report.package(name, row[3], row, Weight.PATH)
    for shown in report.find(rf"\bName: ({NAME})\s{{1,4}}Version: ({VERSION})"):
        yield report.package(shown[1], shown[2], shown, Weight.TOOL)
