"""What a search starts from: a cell that fails, and cells that pass."""

from __future__ import annotations

from collections.abc import Iterator

from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import QUICK_ATTEMPTS, Trial
from harness.envs.backend import AS_TYPED, Variation
from harness.errors import HarnessError, NoAnswer
from harness.model.case.definition import Cell
from harness.model.case.expand import expand, name_axes
from harness.model.results.lock import Resolution
from harness.record import replace
from harness.search.blame import with_release
from harness.search.explain.suspects import package_suspects, suspected_axes


def first_look(trials: Trials, cell: Cell, packages: Variation | Resolution = AS_TYPED) -> Trial:
    """Tries the cell that a search starts from.

    A quick pass is tried a few more times, since a flaky bug may hide once.
    """
    trial = trials.attempt(cell, packages)
    if trial.passes and trial.is_quick:
        trial = trials.attempt(cell, packages, least=QUICK_ATTEMPTS)
    return trials.show(trial)


def failing_cell(trials: Trials, cell: Cell) -> Trial:
    return trials.calibrate(first_failure(trials, cell))


def first_failure(trials: Trials, cell: Cell) -> Trial:
    """A trial of a cell that must fail. Its rate is still to be measured."""
    trial = first_look(trials, cell)
    if trial.shows_bug:
        return trial
    problem = f"this needs a cell that fails, and this one is `{trial.verdict}`"
    if trial.reason:
        problem += f": {trial.reason}"
    error = NoAnswer if trial.result.attempts else HarnessError
    raise error(f"{problem}. Choose one with AXIS=VALUE.")


def passing_cells(trials: Trials, failing: Trial) -> Iterator[Trial]:
    """The cells of the case's matrix that pass with the same script, the most alike first."""
    own = failing.cell

    def distance(cell: Cell) -> tuple[bool, int]:
        return cell.role is not None, len(cell.axes.items() ^ own.axes.items())

    for cell in sorted(expand(own.case, trials.engine.world), key=distance):
        if cell.axes == own.axes or cell.script != own.script:
            continue
        unresolved = replace(failing.result, axes=cell.axes, installed={}, python=None, as_of=None)
        if own.case.expected(unresolved) == "fail":
            continue
        trial = trials.show(trials.attempt(cell))
        if trial.passes:
            yield trial


def other_releases(trials: Trials, failing: Trial) -> Iterator[Trial]:
    """The failing cell with one package moved, the likeliest first, for a caller who seeks a pass.

    Each trial's cell names the release that it had.
    """
    cell = failing.cell
    for suspect in package_suspects(trials, failing, suspected_axes(failing)):
        (key,) = name_axes(cell.case, {suspect.axis.key: ()})
        while step := suspect.next_step():
            version = step.value or ""
            trial = with_release(trials, failing, suspect.axis, version)
            step.side.known[step.place] = trial.shows_bug
            moved = replace(trial.cell, axes=cell.axes | {key: version})
            yield trials.show(replace(trial, cell=moved))
