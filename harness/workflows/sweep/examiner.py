"""One issue of a sweep: a triage that takes only the steps which tell whether it is fixed."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

from harness.engine.core import FAULTS, Engine
from harness.engine.options import RunOptions
from harness.engine.runs.replay import Plan
from harness.engine.runs.selection import one_cell
from harness.engine.runs.session import Session
from harness.engine.runs.work import Executor, Work
from harness.engine.trials.runner import RunCell, Trials, trying
from harness.errors import BadInput, NoAnswer, OutOfTime, Skipped
from harness.intake.importer import Importer
from harness.model.answer.definition import Answer, Behaviour
from harness.model.answer.outcome import answer_for
from harness.model.answer.record import CaseRecord
from harness.model.answer.status import lasting_fix, with_answer
from harness.model.case.definition import Case
from harness.model.results.lock import digest
from harness.model.results.searches import Intake
from harness.model.results.sweep import SweptIssue
from harness.record import Record, replace
from harness.search.command import Command
from harness.system import cancellation
from harness.system.cancellation import Deadline
from harness.system.files import write_atomically
from harness.workflows import triage
from harness.workflows.importing import earlier_case, edited_case, store_case
from harness.workflows.investigation import Investigation
from harness.workflows.sweep.needs import A_WHOLE_SCRIPT, MORE_TIME, need_of
from harness.workflows.triage import Step
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import record_of_runs
from harness.workspace.stored.sweeps import StoredSweep

_SHARE_FOR_THE_IMPORT = 0.6
_LONGEST_ID = 50

# Gives a checked regression test's text. It raises BadInput or NoAnswer if there can be none.
WriteTest = Callable[[Trials, CaseRecord], str]


def _bisect_onward(it: Investigation) -> None:
    headline = it.answer.headline
    if it.case.subject_key and headline and headline.release:
        it.bisect(it.case.subject_key, f"{headline.release}..")


def _bisect_the_days(it: Investigation) -> None:
    """Where no release of the subject made the difference, a dependency's may have."""
    fix = lasting_fix(it.answer)
    if _is_right_now(it.answer) and (fix is None or (fix.also_moved and not fix.between)):
        it.bisect("as_of", "release..today")


_TO_CONFIRM = (
    Step("how often it fails", triage.measure_the_rate, 0.4),
    Step("how the newest release ends", triage.try_the_newest_release, 0.6),
)
_TO_FIND_THE_FIX = (
    Step("which release fixed it", _bisect_onward, 0.9),
    Step("whether a dependency fixed it", _bisect_the_days, 0.8),
)
_TO_FIND_THE_COMMIT = (Step("the fixing commit", triage.find_the_commits, 1),)


class Examiner(Record, frozen=True):
    """Examines the issues of one backlog. Several threads may use it."""

    engine: Engine
    workspace: Workspace
    stored: StoredSweep
    write_test: WriteTest
    execute: Executor
    run_cell: RunCell | None = None  # in place of the engine's own

    def case_name(self, row: SweptIssue) -> str:
        if row.number is not None:
            return f"{self.stored.folder.name}-{row.number}"
        stem = re.sub(r"[^\w-]+", "-", row.id.rpartition(".")[0] or row.id)[:_LONGEST_ID]
        return f"{self.stored.folder.name}-{stem}-{digest(row.id)[:4]}"

    def case_files(self, name: str | None) -> str:
        """A hash that tells whether somebody has edited a case, quicker than reading it."""
        files = sorted(self.workspace.folder_of(name).rglob("*")) if name else []
        return digest([(one.name, one.read_bytes()) for one in files if one.is_file()])

    def examine(
        self, row: SweptIssue, importer: Importer, deadline: Deadline, *, to_the_commit: bool
    ) -> SweptIssue:
        """Goes on from the case and the runs that the row rests on, if it has any."""
        name = self.case_name(row)
        with trying(self.engine, self.workspace.runs, run=self.run_cell) as trials:
            case = self._case(name, importer, trials, deadline)
            is_same_case = self.case_files(name) == row.basis.case_files
            is_whole = is_same_case and all(map(self.workspace.runs.has, row.basis.runs))
            runs = row.basis.runs if is_whole else ()
            if not (runs and to_the_commit):
                runs = (
                    self._run(case, deadline, only_newest=bool(runs) and row.basis.is_settled),
                    *runs,
                )
            record = record_of_runs(self.workspace, name, runs)
            assert record
            record = self._seek_the_fix(record, trials, importer, deadline, to_the_commit)
            answer = answer_for(record)
            row = with_answer(replace(row, case=name), answer, case.subject)
            with suppress(OutOfTime), deadline.enforced():
                row = replace(row, test=self._test(row, record, trials, is_same_case))

        is_cut_short = bool(answer.unfinished) or deadline.has_passed
        basis = replace(
            row.basis,
            case_files=self.case_files(name),
            runs=runs,
            is_settled=not (is_cut_short or _met_a_fault(answer, record)),
        )
        return replace(row, needs=MORE_TIME if is_cut_short else _needs(row, record), basis=basis)

    def _case(self, name: str, importer: Importer, trials: Trials, deadline: Deadline) -> Case:
        """A case that its maintainer has edited is taken as it is, whatever its issue says."""
        workspace = self.workspace
        if case := edited_case(workspace, name) or earlier_case(workspace, name, importer):
            return case
        with deadline.enforced():
            found = importer.best(trials, name, deadline.share(_SHARE_FOR_THE_IMPORT))
        store_case(workspace, name, found, need=need_of(found))
        return workspace.case(name)

    def _run(self, case: Case, deadline: Deadline, *, only_newest: bool) -> str:
        """Runs the case at its own time and on the newest release. Gives the run's id."""
        world = self.engine.world
        cells = [one_cell(case, world, [])]
        if case.subject_key and not case.draft:
            newest = one_cell(case, world, [(case.subject_key, "latest")])
            cells = [newest] if only_newest else [*cells, newest]

        execute = self.execute
        for intake in self.workspace.searches.read(case.name, Intake):
            if intake.need and intake.need.stops_it and not intake.is_edited(case):
                execute = _skipping(f"not run again, since it needs {intake.need.what}")
        with deadline.enforced():
            _, run = Session(self.engine, self.workspace.runs, Plan(cells), RunOptions()).run(
                execute
            )
        cancellation.check()  # a run takes Ctrl-C in silence
        return run.id

    def _seek_the_fix(
        self,
        record: CaseRecord,
        trials: Trials,
        importer: Importer,
        deadline: Deadline,
        to_the_commit: bool,
    ) -> CaseRecord:
        """Only where the newest release is right, and the issue's own environment is not."""
        answer = answer_for(record)
        if answer.outcome != "reproduced" or not _is_right_now(answer):
            return record
        fix = lasting_fix(answer)
        steps: tuple[Step, ...] = _TO_CONFIRM
        if to_the_commit or not (fix and fix.is_exact and record.bisections):
            steps += _TO_FIND_THE_FIX + _TO_FIND_THE_COMMIT * to_the_commit
        trials.patience = importer.patience
        command = Command(record.case.name, self.engine.options)
        it = Investigation(trials, record, command, self.workspace.searches.save)
        triage.investigate(it, deadline, steps)
        return it.record

    def _test(
        self, row: SweptIssue, record: CaseRecord, trials: Trials, is_same_case: bool
    ) -> str | None:
        file = self.stored.test_file(record.case.name)
        if row.status != "fixed" or not is_same_case:
            file.unlink(missing_ok=True)
        if row.status == "fixed" and not file.exists():
            with suppress(BadInput, NoAnswer, *FAULTS):
                write_atomically(file, self.write_test(trials, record).encode())
        return file.relative_to(self.workspace.root).as_posix() if file.exists() else None


def _needs(row: SweptIssue, record: CaseRecord) -> str | None:
    if row.fails_in or row.status == "not_a_bug":
        return None
    if record.intake and record.intake.need:
        return record.intake.need.what
    return A_WHOLE_SCRIPT if row.status == "needs_information" else None


def _is_right_now(answer: Answer) -> bool:
    return answer.newest is not None and answer.newest.behaviour is Behaviour.RIGHT


def _met_a_fault(answer: Answer, record: CaseRecord) -> bool:
    """Whether something kept it from an answer that may be gone next time."""
    intake = record.intake
    if intake and intake.writer and intake.writer.has_failed and answer.outcome != "reproduced":
        return True
    if intake and intake.fault and not (intake.need and intake.need.stops_it):
        return True
    return bool(answer.failed) or any(cell.transient for cell in record.current_cells)


def _skipping(reason: str) -> Executor:
    def skip(engine: Engine, work: Work) -> None:
        for task in work.tasks:
            work.deliver(task.cell, engine.failed(task.cell, Skipped(reason)))

    return skip
