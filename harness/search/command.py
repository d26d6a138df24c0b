"""The command line that repeats a search. It is written for people, and never read back."""

from __future__ import annotations

import shlex

from harness.engine.options import EngineOptions
from harness.engine.runs.selection import Pairs
from harness.model.case.axis import LEFT_OUT, Axis
from harness.model.case.definition import Cell
from harness.model.text.redaction import redact
from harness.record import Record
from harness.system import machine


class Command(Record, frozen=True):
    """What all searches of one case have in common."""

    case: str  # its name, or its path as it was typed
    options: EngineOptions
    symptom: tuple[str, ...] = ()  # of a bare script
    flags: tuple[str, ...] = ()  # that each of its lines has

    def line(self, verb: str, axes: Pairs = (), *flags: str) -> str:
        """One search's command line, with every option that bears on its result."""
        words = ["repro", verb, self.case, *(f"{name}={text}" for name, text in axes)]
        words += [f"--symptom={word}" for word in self.symptom]
        words += [*flags, *self.flags]
        if self.options.pre:
            words.append("--pre")
        if self.options.repeat:
            words += ["--repeat", str(self.options.repeat)]
        words += [f"--allow-download={host}" for host in self.options.downloads]
        if not self.options.sandbox:
            words.append("--no-sandbox")
        return redact(shlex.join(words))


def axes_of(cell: Cell, without: Axis | None = None) -> list[tuple[str, str]]:
    """The arguments that turn a case's base into this cell, but for one axis."""
    base = cell.case.base
    usual = {"platform": machine.PLATFORM, **base}
    if cell.python_is_default:
        usual["python"] = cell.axes["python"]
    pairs = [(key, value) for key, value in cell.axes.items() if value != usual.get(key)]
    pairs += [(key, LEFT_OUT) for key in base if key not in cell.axes]
    skipped = without.bare_key if without else None
    return [(key, value) for key, value in pairs if Axis.parse(key).bare_key != skipped]
