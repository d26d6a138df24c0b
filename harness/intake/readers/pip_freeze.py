"""`pip freeze` and requirements files. Of an address, only the name of a wheel is read."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report import NAME, VERSION, Fact, Report, Weight

_PIN = rf"({NAME})(?:\[[\w,-]{{1,80}}\])?==({VERSION})"


def read(report: Report) -> Iterator[Fact]:
    for pin in report.find(
        rf"(?:^[ \t]{{0,8}}(?:- )?|\[pip3?\] ){_PIN}(?= \[|[ \t]{{0,40}}(?:[;#\\].{{0,200}})?$)"
    ):
        yield report.package(pin[1], pin[2], pin, Weight.TOOL)
    for run in report.find(rf"{_PIN}(?: {_PIN}){{2,1000}}"):
        is_command = "install" in report.text[max(0, run.start() - 30) : run.start()]
        for pin in report.find(_PIN, *run.span()):
            yield report.package(pin[1], pin[2], pin, Weight.PROSE if is_command else Weight.TOOL)
    for wheel in report.find(
        rf"({NAME}) @ \S{{1,400}}?/\w{{1,60}}-({VERSION})-[\w.-]{{1,120}}\.whl"
    ):
        yield report.package(wheel[1], wheel[2], wheel, Weight.TOOL)
    for built in report.find(rf"({NAME}) @ file:///\S{{0,100}}(?:croot|conda|/ci[/_])"):
        yield report.fact("conda", names().on_pypi(built[1]), built, Weight.TOOL)
