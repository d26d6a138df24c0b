"""`pip list` and `pip show`, whole, filtered or flattened onto one line."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import NAME, VERSION, Fact, Report, Weight

# Package    Version  Editable project location
# ---------- -------- -------------------------
_HEAD = r"""
    Package [ \t|]{1,200} Version
    (?: [ ]{1,200} (?: Editable [ ] project [ ] l | L ) ocation )?
    (?: [\s|]{1,200} -{3,200} ){0,3}
"""
# shop       0.1      /home/ada/shop
_ROW = re.compile(
    rf"""
    [\s|]{{1,200}} (?P<name> {NAME} )
    [ \t|]{{1,200}} (?P<version> {VERSION} | \d{{1,8}} ) (?! [^\s|] )
    (?: [ \t]{{1,200}} (?: / | [A-Z]:\\ ) \S{{1,300}} )?
    """,
    re.VERBOSE,
)
# A row of `pip list | grep torch`, told from prose by its padding.
_LONE_ROW = rf"""
    ^ [ \t]{{0,8}} (?P<name> {NAME} ) (?: \t | [ \t]{{3,200}} ) (?P<version> {VERSION} ) $
"""
# Name: numpy
# Version: 1.24.3
_SHOWN = rf"\b Name: [ ] (?P<name> {NAME} ) \s{{1,4}} Version: [ ] (?P<version> {VERSION} )"


def read(report: Report) -> Iterator[Fact]:
    end = 0
    for head in report.find(_HEAD):
        end = max(end, head.end())
        while row := _ROW.match(report.text, end):
            yield report.package(row, Weight.TOOL)
            end = row.end()
    for row in report.find(_LONE_ROW):
        if report.knows(row["name"]):
            yield report.package(row, Weight.PATH, names().on_pypi(row["name"]))
        elif row["name"].islower():
            yield report.package(row, Weight.PATH)
    for shown in report.find(_SHOWN):
        yield report.package(shown, Weight.TOOL)
