"""`repro try`: one script in one environment, graded beside its earlier tries."""

from __future__ import annotations

from collections.abc import Callable

from harness.engine.core import Engine
from harness.engine.options import RunOptions
from harness.engine.runs.batch import run_here
from harness.engine.runs.replay import Plan
from harness.engine.runs.selection import one_cell
from harness.engine.runs.session import Session
from harness.model.answer.brief import Brief, brief_of
from harness.model.case.axis import SUBJECT, conda_key, package_key
from harness.model.case.definition import Case
from harness.model.case.symptom import Symptom
from harness.model.results.run import Attempt, CellResult
from harness.record import replace
from harness.workspace.cases.bare_script import Pairs
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import read_case_records

Quoted = Callable[[Symptom, Attempt], bool]


def try_once(
    engine: Engine, workspace: Workspace, case: Case, pairs: Pairs, quoted: Quoted | None
) -> Brief:
    """Stores the run. `quoted` says whether the report, if there is one, shows a failure."""
    typed = [*case.base, *(package_key(name) for name in case.also_named), *dict(pairs)]
    if case.subject and not {case.subject_key, conda_key(case.subject), SUBJECT} & set(typed):
        pairs = [(package_key(case.subject), "*"), *pairs]
    plan = Plan([one_cell(case, engine.world, pairs)])
    _, run = Session(engine, workspace.runs, plan, RunOptions()).run(run_here)
    if not run.finished:
        raise KeyboardInterrupt

    def is_in_report(cell: CellResult) -> bool:
        failure = cell.first_failure
        return bool(quoted and any(quoted(symptom, failure) for symptom in case.shown_in(failure)))

    record = read_case_records(workspace, [case.name])[case.name]
    return brief_of(replace(record, case=case), run.cells[0], is_in_report)
