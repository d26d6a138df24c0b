"""`conda list`, also flattened onto one line, and `environment.yml`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report import NAME, VERSION, Fact, Report, Weight

_BUILD = (
    r"pypi_0|[\w.]{0,40}(?:py[\dh_]|h[0-9a-f]{7}|cpython)[\w.]{0,60}"
    r"|\d{1,2}(?:_\w{1,30})?(?= {2}|$)"
)
_SYSTEMS = {"vs2015_runtime": "windows", "libgcc-ng": "linux", "libgcc": "linux", "libcxx": "macos"}


def _row(report: Report, row: re.Match[str]) -> Iterator[Fact]:
    name, version, build = row[1].lower(), row[2], row[3] or ""
    if name in _SYSTEMS:
        yield report.fact("platform", _SYSTEMS[name], row, Weight.PATH)
    elif name in ("cudatoolkit", "pytorch-cuda", "cuda-version"):
        yield report.fact("cuda", ".".join(version.split(".")[:2]), row, Weight.PATH)
    elif name == "python" or build == "pypi_0":
        yield report.package(name, version, row, Weight.TOOL if build else Weight.PATH)
    elif (
        re.search(r"py[\dh_]", build)
        or name in names().native
        or (not build and report.knows(name))
    ):
        yield report.package(
            names().on_pypi(name) if name != "python_abi" else "",
            version,
            row,
            Weight.TOOL if build else Weight.PATH,
        )
        yield report.fact("conda", names().on_pypi(name), row, Weight.TOOL)
        if cuda := re.search(r"cuda(\d{1,2})\.?(\d)", build):
            yield report.fact("cuda", f"{cuda[1]}.{cuda[2]}", row, Weight.TOOL)


def read(report: Report) -> Iterator[Fact]:
    rows = [
        *report.find(rf"({NAME})[ \t]{{1,200}}({VERSION})[ \t]{{1,200}}({_BUILD})(?!\S)"),
        *report.find(
            rf"(?<!\S)- (?:[\w-]{{1,40}}::)?({NAME})=({VERSION})(?:\.\*)?"
            rf"(?:=([\w.]{{1,80}}))?(?!\S)"
        ),
    ]
    return (fact for row in rows for fact in _row(report, row) if fact.package != "")
