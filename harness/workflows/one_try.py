"""`repro try`: one script in one environment, graded beside its earlier tries."""

from __future__ import annotations

from collections.abc import Callable

from harness.engine.core import Engine
from harness.engine.options import RunOptions
from harness.engine.runs.batch import run_here
from harness.engine.runs.replay import Plan
from harness.engine.runs.selection import one_cell
from harness.engine.runs.session import Session
from harness.intake.services import Services
from harness.model.answer.brief import Brief, brief_of
from harness.model.case.axis import SUBJECT, conda_key, package_key, packages_of
from harness.model.case.definition import Case, Cell
from harness.model.case.symptom import Symptom
from harness.model.results.run import Attempt, CellResult
from harness.record import replace
from harness.workspace.cases.bare_script import Pairs
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import read_case_records

Quoted = Callable[[Symptom, Attempt], bool]


def try_once(
    engine: Engine,
    services: Services,
    workspace: Workspace,
    case: Case,
    pairs: Pairs,
    quoted: Quoted | None,
) -> Brief:
    """Stores the run. `quoted` says whether the report, if there is one, shows a failure."""
    typed = [*case.base, *(package_key(name) for name in case.also_named), *dict(pairs)]
    if case.subject and not {case.subject_key, conda_key(case.subject), SUBJECT} & set(typed):
        pairs = [(package_key(case.subject), "*"), *pairs]
    cell = one_cell(case, engine.world, pairs)
    result = _run(engine, workspace, cell)
    lacks_a_file = result.verdict == "unbuildable" and not result.transient
    if lacks_a_file and (python := _python_for_the_pins(cell, engine, services)):
        result = _run(engine, workspace, cell.with_axis("python", python))

    def is_in_report(cell: CellResult) -> bool:
        failure = cell.first_failure
        return bool(quoted and any(quoted(symptom, failure) for symptom in case.shown_in(failure)))

    record = read_case_records(workspace, [case.name])[case.name]
    return brief_of(replace(record, case=case), result, is_in_report)


def _run(engine: Engine, workspace: Workspace, cell: Cell) -> CellResult:
    _, run = Session(engine, workspace.runs, Plan([cell]), RunOptions()).run(run_here)
    if not run.finished:
        raise KeyboardInterrupt
    return run.cells[0]


def _python_for_the_pins(cell: Cell, engine: Engine, services: Services) -> str | None:
    """Another Python that all its pinned releases have files for, unless the user named one."""
    # Most tries need not load these.
    from harness.intake.environments.matcher import pins_of
    from harness.intake.environments.releases import Releases

    if not cell.python_is_default:
        return None
    releases = Releases(services.index, engine.capabilities.require(cell))
    pins = pins_of(packages_of(cell.axes))

    def fits(python: str) -> bool:
        return all(releases.has(name, version, python) for name, version in pins.items())

    if fits(cell.axes["python"]):
        return None
    python = releases.python_for(pins, day=None)
    return python if python and fits(python) else None
