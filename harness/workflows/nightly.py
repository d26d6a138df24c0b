"""The night's work after its run: finding what changed, confirming it, and naming the culprit."""

from __future__ import annotations

from collections.abc import Sequence

from harness.engine.core import Engine
from harness.engine.runs import history
from harness.engine.runs.history import StoredResult
from harness.engine.trials.runner import Trials, trying
from harness.engine.trials.trial import Trial
from harness.model.case.definition import Cell
from harness.model.case.package_spec import parse_git
from harness.model.results.changes import change_of
from harness.model.results.run import Change, Run
from harness.record import replace
from harness.search.blame import blame
from harness.workspace.stored.runs import Runs, StoredRun

# These are put back with the earlier lock, so they are cleared with its packages.
_REPLAYED_AXES = ("python", "checkout")


def examine(engine: Engine, runs: Runs, stored: StoredRun, run: Run, cells: Sequence[Cell]) -> Run:
    """Stores the night's changes.

    A cell is compared with the last night on which it said something, so an outage hides no change.
    """

    def is_earlier_night(other: Run) -> bool:
        return other.nightly and other.finished and other.id < run.id

    by_id = {cell.id: cell for cell in cells}
    ids = {result.id for result in run.cells}
    earlier = history.recall(runs, ids, history.SEARCHED_RUNS, is_earlier_night)
    changes = []
    with trying(engine) as trials:
        for result in run.cells:
            last = earlier.get(result.id)
            if last and (change := change_of(last.run, last.result, run, result)):
                went = f"a cell went from {change.before} to {change.after}"
                trials.note(f"{result.case}: {went}; confirming it")
                tonight = StoredResult(stored, run, result)
                changes.append(_confirm(trials, by_id[result.id], change, last, tonight))
    run = replace(run, changes=tuple(changes))
    stored.end(run)
    return run


def _confirm(
    trials: Trials, cell: Cell, change: Change, earlier: StoredResult, tonight: StoredResult
) -> Change:
    resolution = tonight.resolution()
    again = trials.engine.evaluate(cell, resolution, tonight.result.commit).result
    if again.verdict != change.after or again.transient:
        note = f"not confirmed: a second run gave `{again.verdict}`"
        return replace(change, confirmed=False, note=note)
    change = replace(change, confirmed=True)

    both_ran = again.attempts and earlier.result.attempts
    is_flaky = "flaky" in (change.before, change.after)
    if is_flaky or not both_ran or not earlier.is_whole:
        return change
    old = earlier.resolution()
    if not (old and resolution):
        return change
    before = trials.attempt(_at_commit(cell, earlier.result.commit), old, remember=False)
    after = Trial(_at_commit(cell, again.commit), resolution, again)
    return _with_culprits(trials, change, before, after)


def _at_commit(cell: Cell, commit: str | None) -> Cell:
    if not commit:
        return cell
    url = parse_git(cell.axes["checkout"]).text
    return replace(cell, axes=cell.axes | {"checkout": f"git+{url}@{commit}"})


def _with_culprits(trials: Trials, change: Change, before: Trial, after: Trial) -> Change:
    if before.verdict == change.after:
        suspects = tuple(other for other in change.other if other.axis not in _REPLAYED_AXES)
        note = "the earlier packages give the same verdict now, so no package is to blame"
        return replace(change, culprits=suspects, note=note)
    if before.verdict != change.before:
        note = f"no blame: the earlier environment is `{before.verdict}` now"
        return replace(change, note=note)
    suspect = after.cell.case.subject_key
    return replace(change, culprits=blame(trials, before, after, suspect).culprits)
