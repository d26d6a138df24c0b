"""Versions that people list by hand, a line each, or print at a prompt."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import NAME, VERSION, Fact, Report, Weight

# - aistudio-sdk: 0.3.4
_ROW = rf"""
    ^ [ ]{{0,8}} (?: [-*] [ ] )?
    (?P<name> {NAME} ) (?: :[ ]{{0,2}} | [ ] | == ) v? (?P<version> {VERSION} ) $
"""
# >>> sympy.__version__
# '1.0'
_PRINTED = rf"""
    (?P<name> {NAME}? ) \. __version__ \)? [ ]{{0,4}} \n
    [ ]{{0,8}} (?: Out \[ \d{{1,5}} \] : [ ] )? '? (?P<version> {VERSION} (?: \.dev )? ) '? $
"""
_NOT_PACKAGES = {"version", "os", "cuda", "cudnn", "gcc", "conda", "ubuntu", "macos", "windows"}
_ABBREVIATIONS = {"np": "numpy", "pd": "pandas", "xr": "xarray", "sns": "seaborn"}


def read(report: Report) -> Iterator[Fact]:
    yield from _rows(report)
    for found in report.find(_PRINTED):
        module = _ABBREVIATIONS.get(found["name"], found["name"])
        if report.knows(module):
            yield report.package(found, Weight.TOOL, names().on_pypi(module))


def _rows(report: Report) -> Iterator[Fact]:
    """A name that we do not know counts as a package on the line after one that we do."""
    last_package_line = -1
    for row in report.find(_ROW):
        name = row["name"]
        line = report.line_at(row.start())
        continues_a_list = line == last_package_line + 1 and name.islower()
        if report.knows(name) or (continues_a_list and name not in _NOT_PACKAGES):
            last_package_line = line
            yield report.package(row, Weight.PATH, names().on_pypi(name))
