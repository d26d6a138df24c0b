"""`pip freeze` and requirements files. Of an address, only the name of a wheel is read."""

from __future__ import annotations

from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import NAME, VERSION, Fact, Report, Weight

_EXTRAS = r"(?: \[ [\w,-]{1,80} \] )?"
# uvicorn[standard]==0.23.2
_PIN = rf"(?P<name> {NAME} ) {_EXTRAS} == (?P<version> {VERSION} )"
# [pip3] numpy==1.24.3, as `collect_env` has it, or a pin alone on its line
_PIN_ON_A_LINE = rf"""
    (?: ^ [ \t]{{0,8}} (?: -[ ] )? | \[pip3?\] [ ] )
    {_PIN}
    (?= [ ] \[ | [ \t]{{0,40}} (?: [;\#\\] .{{0,200}} )? $ )
"""
_ANY_PIN = rf"{NAME} {_EXTRAS} == {VERSION}"
# six==1.16.0 tqdm==4.62.0 toml==0.10.2
_FLATTENED = rf"{_ANY_PIN} (?: [ ] {_ANY_PIN} ){{2,1000}}"
# pip install gensim==4.3.2 scipy==1.13.0
_INSTALL_COMMAND = r"pip3? [ ] install [ ] [^\n]{1,400}"
# torch @ https://example.org/torch-2.0.1-cp310-cp310-linux_x86_64.whl
_WHEEL = rf"""
    (?P<name> {NAME} ) [ ] @ [ ] \S{{1,400}}?
    / \w{{1,60}} - (?P<version> {VERSION} ) - [\w.-]{{1,120}} \.whl
"""
# numpy @ file:///croot/numpy_1682520569166/work
_BUILT_BY_CONDA = rf"""
    (?P<name> {NAME} ) [ ] @ [ ] file:/// \S{{0,100}} (?: croot | conda | /ci[/_] )
"""


def read(report: Report) -> Iterator[Fact]:
    for pin in report.find(_PIN_ON_A_LINE):
        yield report.package(pin, Weight.TOOL)
    for run in report.find(_FLATTENED):
        is_command = "install" in report.before(run, 30)
        for pin in report.find(_PIN, *run.span()):
            yield report.package(pin, Weight.PROSE if is_command else Weight.TOOL)
    for command in report.find(_INSTALL_COMMAND):
        for pin in report.find(_PIN, *command.span()):
            yield report.package(pin, Weight.HINT)
    for wheel in report.find(_WHEEL):
        yield report.package(wheel, Weight.TOOL)
    for built in report.find(_BUILT_BY_CONDA):
        yield report.fact("conda", names().on_pypi(built["name"]), built, Weight.TOOL)
