"""Running each case before and after a change."""

from __future__ import annotations

from collections.abc import Sequence

from harness.engine.core import FAULTS, Engine
from harness.engine.options import RunOptions
from harness.engine.runs.batch import run_here
from harness.engine.runs.replay import Plan
from harness.engine.runs.session import Session
from harness.engine.trials.runner import trying
from harness.engine.trials.trial import FOR_A_REPLY, Trial
from harness.model.answer.pairs import outcome_of_pair
from harness.model.answer.results import ending_of
from harness.model.case.axis import Axis
from harness.model.case.definition import Case, Cell, Matrix
from harness.model.case.expand import Choices, expand
from harness.model.case.package_spec import parse_package_spec
from harness.model.results.review import Pair
from harness.model.results.run import CellResult, Culprit, Run
from harness.model.results.runner import traits_of
from harness.model.results.searches import Proposal
from harness.workflows.compare.fairness import FairPair, Pairing, Placed
from harness.workspace.root import Workspace


def cells_to_compare(engine: Engine, case: Case, axes: Choices) -> list[Cell]:
    """The base with these axes. If this machine cannot run the base, the first cell that it can."""
    cells = expand(case, engine.world, Matrix(exclude=case.matrix.exclude if axes else ()), axes)
    if axes:
        return cells
    for cell in (*cells, *(one for one in expand(case, engine.world) if not one.role)):
        try:
            engine.capabilities.require(cell)
        except FAULTS:
            continue
        return [cell]
    return cells


def compare_cases(
    pairing: Pairing, workspace: Workspace, cells: Sequence[Cell]
) -> tuple[Run, list[Pair]]:
    """Stores one run of all sides, and for each case what it says of the change."""
    with trying(pairing.engine) as trials:
        fair = trials.each(cells, pairing.pair)

    run = _run(
        pairing.engine, workspace, [side for one in fair for side in (one.before, one.after)]
    )
    results = {result.id: result for result in run.cells}
    settled = [_settled(pairing.engine, workspace, one, results) for one in fair]

    if parse_package_spec(pairing.sides.after.value).kind in ("path", "git"):
        for case in {cell.case.name: cell.case for cell in cells}.values():
            own = [sides for sides in settled if sides[0].case == case.name]
            workspace.searches.save(_proposal(pairing, case, own))
    return run, [
        _pair(pairing.subject, one, *sides) for one, sides in zip(fair, settled, strict=True)
    ]


def _run(engine: Engine, workspace: Workspace, sides: Sequence[Placed]) -> Run:
    """A side that has not changed since it last ran is not run again."""
    cells = {side.cell.id: side.cell for side in sides}
    resolutions = {side.cell.id: side.resolution for side in sides if side.resolution}
    plan = Plan(list(cells.values()), resolutions)
    _, run = Session(engine, workspace.runs, plan, RunOptions(changed=True)).run(run_here)
    if not run.finished:
        raise KeyboardInterrupt
    return run


def _settled(
    engine: Engine, workspace: Workspace, pair: FairPair, results: dict[str, CellResult]
) -> tuple[CellResult, CellResult]:
    """Both sides' results. Where only one fails, the other's pass is repeated: it may be luck."""
    before, after = (
        Trial(side.cell, side.resolution, results[side.cell.id])
        for side in (pair.before, pair.after)
    )
    if {before.shows_bug, after.shows_bug} != {True, False}:
        return before.result, after.result

    failing, passing = (before, after) if before.shows_bug else (after, before)
    with trying(engine, workspace.runs) as trials:
        trials.patience = FOR_A_REPLY
        if failing.resolution and failing.cell.case.symptoms:
            trials.calibrate(failing)
        confirmed = trials.to_store(trials.confirm(passing))
    return (before.result, confirmed) if before.shows_bug else (confirmed, after.result)


def _proposal(
    pairing: Pairing, case: Case, pairs: Sequence[tuple[CellResult, CellResult]]
) -> Proposal:
    return Proposal(
        case=case.name,
        bug_id=case.bug_id,
        axis=pairing.subject.key,
        before=pairing.sides.before.label,
        after=pairing.sides.after.label,
        commit=pairing.sides.after.commit,
        pairs=tuple(pairs),
    )


def _pair(subject: Axis, fair: FairPair, before: CellResult, after: CellResult) -> Pair:
    outcome = outcome_of_pair(fair.before.cell.case, before, after)
    passing = {"fixed": after, "regressed": before}.get(outcome)
    failing = next((side for side in (before, after) if side.fails), None)
    runner = traits_of(after.runner)
    return Pair(
        case=before.case,
        axes=shared_axes(fair, subject),
        before=before.verdict,
        after=after.verdict,
        outcome=outcome,
        shows=(ending_of(before, failing), ending_of(after, failing)),
        cells=(fair.before.cell.id, fair.after.cell.id),
        attempts=passing.clean_attempts if passing else 0,
        differences=_differences(subject, before, after),
        notes=fair.notes,
        stand_in=runner.name if runner.stands_in_for else None,
    )


def shared_axes(pair: FairPair, subject: Axis) -> dict[str, str]:
    after = pair.after.cell.shown
    shared = {key: one for key, one in pair.before.cell.shown.items() if after.get(key) == one}
    return {key: one for key, one in shared.items() if Axis.parse(key).bare_key != subject.key}


def _differences(subject: Axis, before: CellResult, after: CellResult) -> tuple[Culprit, ...]:
    if not (before.lock and after.lock):
        return ()
    old, new = before.by_axis, after.by_axis
    keys = sorted((old.keys() | new.keys()) - {subject.key})
    return tuple(
        Culprit(key, old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)
    )
