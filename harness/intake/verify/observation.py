"""What each top-level statement of a report's code did, as `inside/observer.py` saw it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from harness.intake.report.blocks.code import steps_of
from harness.intake.scripts.experiment import Experiment
from harness.intake.scripts.joins import expression_of
from harness.model.case.definition import DEFAULT_SCRIPT
from harness.model.results.run import Raised
from harness.model.text.tracebacks import Call
from harness.record import Record, replace
from harness.system.files import INSIDE_FOLDER

_OBSERVER = "observer.py"
_ORDERS = "orders.json"
_MARK = "[observed] "


class Effect(Record, frozen=True):
    """What one statement did."""

    printed: str = ""
    values: dict[str, str] = {}  # an expression's value, by the way in which it is displayed
    warnings: tuple[Raised, ...] = ()
    raised: Raised | None = None
    calls: tuple[Call, ...] = ()  # that `raised` came through, the innermost first
    fails_to_display: bool = False  # `raised` came from the value's `repr`
    exits: bool = False

    @property
    def is_from_a_package(self) -> bool:
        return any(call.is_in_package for call in self.calls)

    def raises_where(self, other: Effect) -> bool:
        """Whether both exceptions began in the same function of a package."""
        if not (self.calls and other.calls and self.calls[0].is_in_package):
            return False
        return self.calls[0].function == other.calls[0].function != "<module>"

    @property
    def lacks_something(self) -> bool:
        """Whether it needs a name or a file that only the reporter has, on any release."""
        is_undefined = self.raised is not None and self.raised.type == "NameError"
        return (is_undefined and not self.is_from_a_package) or self.lacks_a_file

    @property
    def lacks_a_file(self) -> bool:
        return self.raised is not None and self.raised.type == "FileNotFoundError"

    @property
    def texts(self) -> dict[str | None, str]:
        """What it showed: by its display, and what it printed under None."""
        texts: dict[str | None, str] = {None: self.printed}
        texts.update(self.values.items())
        return {display: text.strip() for display, text in texts.items() if text.strip()}


def observing(program: Experiment, displays: Sequence[str]) -> Experiment:
    """The experiment that runs a program under the observer."""
    steps = []
    line = 1
    for step in steps_of(program.code):
        steps.append({"source": step.source, "expression": expression_of(step), "line": line})
        line += step.source.count("\n")
    orders = {"script": DEFAULT_SCRIPT, "steps": steps, "displays": displays, "mark": _MARK}
    observer = (INSIDE_FOLDER / _OBSERVER).read_text("utf-8")
    arguments = program.command[2:]
    return replace(
        program,
        command=("python", _OBSERVER, _ORDERS, *arguments),
        files={_OBSERVER: observer, _ORDERS: json.dumps(orders)},
    )


def read_effects(log: bytes) -> list[Effect]:
    """One for each statement, as far as the run came."""
    effects = []
    for line in log.decode("utf-8", "replace").splitlines():
        if line.startswith(_MARK):
            with suppress(msgspec.DecodeError):  # a stranger's script can print the mark too
                effect = msgspec.json.decode(line.removeprefix(_MARK), type=Effect)
                calls = [replace(one, path=one.path.replace("\\", "/")) for one in effect.calls]
                effects.append(replace(effect, calls=tuple(calls)))
    return effects
