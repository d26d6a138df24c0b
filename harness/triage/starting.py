"""What a search starts from: its command line, a cell that fails, and cells that pass."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace as with_fields

from harness.engine.planning import WORLD
from harness.errors import HarnessError, NoAnswer
from harness.model.case import Case, Cell
from harness.model.expand import expand
from harness.model.lock import Resolution
from harness.model.redaction import redact
from harness.triage.trials import QUICK_ATTEMPTS, Trial, Trials

Pairs = Sequence[tuple[str, str]]


def command_line(verb: str, case: Case, pairs: Pairs, *more: str) -> str:
    return redact(
        shlex.join(["repro", verb, case.name, *(f"{name}={text}" for name, text in pairs), *more])
    )


def first_look(trials: Trials, cell: Cell, resolution: Resolution | None = None) -> Trial:
    """A quick pass is tried a few more times, since a flaky bug may hide once."""
    trial = trials.attempt(cell, resolution)
    if trial.verdict == "pass" and trial.is_quick:
        trial = trials.attempt(cell, resolution, least=QUICK_ATTEMPTS)
    return trials.show(trial)


def failing_cell(trials: Trials, cell: Cell) -> Trial:
    if not (trial := first_look(trials, cell)).evidence:
        kind = NoAnswer if trial.result.attempts else HarnessError
        why = f": {trial.result.reason}" if trial.result.reason else ""
        raise kind(
            f"this needs a cell that fails, and this one is `{trial.verdict}`{why}. Choose one with AXIS=VALUE."
        )
    return trials.calibrate(trial)


def passing_cells(trials: Trials, failing: Trial) -> Iterator[Trial]:
    """The cells of the case's matrix that pass with the same script, the most alike first."""
    own = failing.cell
    cells = [
        cell
        for cell in expand(own.case, WORLD)
        if cell.axes != own.axes and cell.script == own.script
    ]
    cells.sort(
        key=lambda cell: (
            cell.role is not None,
            len(set(cell.axes.items()) ^ set(own.axes.items())),
        )
    )
    for cell in cells:
        unresolved = with_fields(
            failing.result, axes=cell.axes, installed={}, python=None, as_of=None
        )
        if (
            own.case.expected(unresolved) != "fail"
            and (trial := trials.show(trials.attempt(cell))).verdict == "pass"
        ):
            yield trial
