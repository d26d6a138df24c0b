"""The night's work after its run: finding what changed, confirming it, and naming the culprit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import replace as with_fields

from harness.engine import history
from harness.engine.core import Engine
from harness.engine.history import Earlier
from harness.engine.planning import WORLD, check_values, choose_cases
from harness.engine.session import SEARCHED_RUNS
from harness.errors import BadInput
from harness.model.axes import PACKAGES
from harness.model.case import Block, Cell, Matrix
from harness.model.changes import change_of
from harness.model.expand import expand
from harness.model.lock import Resolution
from harness.model.result import CellResult, Change, Run
from harness.model.wants import parse_git
from harness.triage.blame import blame
from harness.triage.trials import Trial, Trials, trying
from harness.workspace.root import Workspace
from harness.workspace.runs import Runs, StoredRun

NEWEST = Matrix((Block({"subject": ("latest",)}, "the newest release"),))


def nightly_cells(
    workspace: Workspace, names: Sequence[str] = (), tags: Sequence[str] = ()
) -> list[Cell]:
    """Each case's own cells, and those of `matrices/nightly.yaml`."""
    extra = workspace.matrix("nightly") if "nightly" in workspace.matrix_names() else NEWEST
    cells: dict[str, Cell] = {}
    for case in (case for case in choose_cases(workspace, names, tags) if case.nightly):
        for block in extra.blocks:
            check_values(case, block.axes)
        for cell in (
            *expand(case, WORLD),
            *expand(case, WORLD, replace(extra, exclude=extra.exclude + case.matrix.exclude)),
        ):
            cells.setdefault(cell.id, cell)
    if not cells:
        raise BadInput("every case has 'nightly: false', so the night has nothing to run.")
    return list(cells.values())


def _held(stored: StoredRun, result: CellResult) -> Resolution | None:
    return (
        Resolution(stored.lock(result.lock), result.as_of or "", forced=result.forced)
        if result.lock
        else None
    )


def _examine(
    trials: Trials, cell: Cell, change: Change, earlier: Earlier, tonight: Earlier
) -> Change:
    held = _held(tonight.stored, tonight.result)
    again = trials.engine.evaluate(cell, held, tonight.result.commit).result
    if again.verdict != change.after or again.transient:
        return with_fields(
            change, confirmed=False, note=f"not confirmed: a second run gave `{again.verdict}`"
        )
    change = with_fields(change, confirmed=True)
    try:
        old = _held(earlier.stored, earlier.result)
    except BadInput:
        old = None
    if not (old and held and again.attempts and earlier.result.attempts) or "flaky" in (
        change.before,
        change.after,
    ):
        return change

    def at(commit: str | None) -> Cell:
        if not commit:
            return cell
        return replace(
            cell,
            axes=cell.axes | {"checkout": f"git+{parse_git(cell.axes['checkout']).text}@{commit}"},
        )

    before = trials.attempt(at(earlier.result.commit), old, remember=False)
    if before.verdict == change.after:
        suspects = tuple(
            other for other in change.other if other.axis not in ("python", "checkout")
        )
        why = "the earlier packages give the same verdict now, so no package is to blame"
        return with_fields(change, culprits=suspects, note=why)
    if before.verdict != change.before:
        return with_fields(
            change, note=f"no blame: the earlier environment is `{before.verdict}` now"
        )
    subject = f"{PACKAGES}{cell.case.subject}"
    return with_fields(
        change,
        culprits=blame(trials, before, Trial(at(again.commit), held, again), subject).culprits,
    )


def examine(engine: Engine, runs: Runs, stored: StoredRun, run: Run, cells: Sequence[Cell]) -> Run:
    """Each cell is compared with the last night on which it said something, so that an outage hides no change."""
    by_id = {cell.id: cell for cell in cells}
    ids = {result.id for result in run.cells}
    earlier = history.recall(
        runs,
        ids,
        SEARCHED_RUNS,
        lambda other: other.nightly and other.finished and other.id < run.id,
    )
    changes = []
    with trying(engine) as trials:
        for result in (result for result in run.cells if result.id in earlier):
            last = earlier[result.id]
            if change := change_of(last.run, last.result, run, result):
                trials.note(
                    f"{result.case}: a cell went from {change.before} to {change.after}; confirming it"
                )
                changes.append(
                    _examine(trials, by_id[result.id], change, last, Earlier(stored, run, result))
                )
    run = with_fields(run, changes=tuple(changes))
    stored.end(run)
    return run
