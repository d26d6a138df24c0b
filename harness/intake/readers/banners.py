"""What tools print as they start or install: Python, pytest, pip, Ultralytics and Paddle."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.report import NAME, PYTHON, VERSION, Fact, Report, Weight

_SYSTEMS = {"linux": "linux", "win32": "windows", "darwin": "macos"}


def read(report: Report) -> Iterator[Fact]:
    for found in report.find(
        rf"Python(?:-| (?=\S{{5,8}} [(|]))({PYTHON})"
        rf"(?= \((?:default|main|tags)| \| ?(?:packaged|Anaconda)| torch-)"
    ):
        yield report.fact("python", found[1], found, Weight.TOOL)
    for found in report.find(
        rf"\] on (linux|win32|darwin)\b|platform (linux|win32|darwin) -- Python ({PYTHON})"
    ):
        yield report.fact("platform", _SYSTEMS[found[1] or found[2]], found, Weight.TOOL)
        if found[3]:
            yield report.fact("python", found[3], found, Weight.TOOL)
    for found in report.find(rf"\b(Ultralytics) (?:YOLOv)?({VERSION})|(?<=\d )(torch)-({VERSION})"):
        yield report.package(found[1] or found[3], found[2] or found[4], found, Weight.TOOL)
    for found in report.find(r"Runtime API Version: (\d{1,2}\.\d)"):
        yield report.fact("cuda", found[1], found, Weight.TOOL)
    for line in report.find(r"Successfully installed .{1,20000}"):
        for found in report.find(rf"({NAME}?)-({VERSION})(?!\S)", *line.span()):
            yield report.package(found[1], found[2], found, Weight.PATH)
    for found in report.find(
        rf"already satisfied: ({NAME})\S{{0,60}} in \S.{{1,400}}?\(({VERSION})\)$"
    ):
        yield report.package(found[1], found[2], found, Weight.PATH)
