"""Gathering all that is stored about each case, from every run and search."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from harness.errors import BadInput
from harness.model.answer.record import CaseRecord
from harness.model.case.definition import Case
from harness.model.case.expand import Defaults
from harness.model.results.lock import digest
from harness.model.results.run import CaseSummary, CellResult, Run
from harness.model.results.searches import Bisection, Finding, Intake
from harness.record import replace
from harness.system import machine
from harness.workspace.root import Workspace
from harness.workspace.stored.migrations import TooOld, migrated
from harness.workspace.stored.runs import StoredRun


def read_case_records(
    workspace: Workspace,
    names: Collection[str],
    runs: Iterable[tuple[StoredRun, Run]] | None = None,
) -> dict[str, CaseRecord]:
    """A record for each of these cases that was ever run. `runs` are newest first; by default, all.

    A case counts as it was last run. What was found for another script or symptom is left out.
    """
    gathered: dict[str, _Gathered] = {}
    for stored, run in workspace.runs.newest_first() if runs is None else runs:
        cells_by_case = defaultdict(list)
        flukes = run.flukes
        for cell in run.cells:
            if cell.case in names and not (flukes and cell.id in flukes):
                cells_by_case[cell.case].append(cell)
        for name in run.cases.keys() & set(names):
            with suppress(BadInput):  # its copy of the case is gone
                if name not in gathered:
                    gathered[name] = _Gathered(stored.case(name), run)
                if gathered[name].is_same_bug(stored, run.cases[name]):
                    gathered[name].add(cells_by_case[name])
    return {
        name: _with_searches(workspace, one.case, one.last_run, one.cells.values())
        for name, one in gathered.items()
    }


def record_of(workspace: Workspace, name: str) -> CaseRecord | None:
    """One case's record. A triage has an answer even before its first run: what its import saw."""
    record = read_case_records(workspace, [name]).get(name)
    intake = next(iter(workspace.searches.read(name, Intake)), None)
    is_newer = intake and intake.cell and not (record and record.case.bug_id == intake.bug_id)
    with suppress(BadInput):
        if intake and is_newer and (case := workspace.case(name)).bug_id == intake.bug_id:
            return _with_searches(workspace, case)
    return record


def record_of_runs(workspace: Workspace, name: str, ids: Iterable[str]) -> CaseRecord | None:
    """A case's record from these runs alone, the newest first. It spares reading all others."""
    runs = [StoredRun(workspace.runs.folder / one) for one in ids if workspace.runs.has(one)]
    return read_case_records(workspace, [name], [(one, one.read()) for one in runs]).get(name)


class _Gathered:
    """One case's results. A night that only repeats an earlier one adds nothing."""

    def __init__(self, case: Case, last_run: Run) -> None:
        summary = last_run.cases[case.name]
        self.last_run = last_run.id
        self.case = case
        self.cells: dict[object, CellResult] = {}
        self._bug_ids = {digest(summary.files): case.bug_id}  # spares reading each run's copy

    def is_same_bug(self, stored: StoredRun, summary: CaseSummary) -> bool:
        files = digest(summary.files)
        if files not in self._bug_ids:
            self._bug_ids[files] = stored.case(self.case.name).bug_id
        return self._bug_ids[files] == self.case.bug_id

    def add(self, cells: Iterable[CellResult]) -> None:
        for cell in cells:
            key = (frozenset(cell.axes.items()), cell.lock, cell.commit, cell.verdict)
            self.cells.setdefault((*key, len(cell.attempts)), cell)


def _with_searches(
    workspace: Workspace, case: Case, last_run: str = "", cells: Iterable[CellResult] = ()
) -> CaseRecord:
    defaults = Defaults(machine.PLATFORM, machine.PYTHON)
    record = CaseRecord(case=case, defaults=defaults, last_run=last_run, cells=tuple(cells))
    for found in workspace.searches.read_all(case.name):
        try:
            if found.bug_id not in ("", case.bug_id) or _is_of_outputs_with_no_cells(found):
                continue
            record = record.including(migrated(found, record))
        except TooOld as why:
            record = replace(record, left_out=(*record.left_out, str(why)))
    return record


def _is_of_outputs_with_no_cells(found: Finding) -> bool:
    """No migration can give a `bisect --on-output` the cells that its claims would rest on."""
    return isinstance(found, Bisection) and found.on_output and not found.cells
