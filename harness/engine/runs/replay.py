"""A stored run as cells to run again, from its own copies of the cases and its own locks."""

from __future__ import annotations

from harness.engine.runs.history import StoredResult
from harness.errors import BadInput
from harness.model.case.definition import Case, Cell
from harness.model.results.lock import Resolution
from harness.model.results.outputs import recording_output
from harness.model.results.run import Run
from harness.record import Record, replace
from harness.workspace.stored.case_copy import RESTORE, with_private_files
from harness.workspace.stored.runs import StoredRun


class Plan(Record, frozen=True):
    """The cells of a run. A replay also holds them, by cell id, at their locks and commits."""

    cells: list[Cell]
    resolutions: dict[str, Resolution] = {}
    commits: dict[str, str] = {}

    def recording_outputs(self) -> Plan:
        cases = {cell.case.name: cell.case for cell in self.cells}
        recording = {name: recording_output(case) for name, case in cases.items()}
        cells = [replace(cell, case=recording[cell.case.name]) for cell in self.cells]
        return replace(self, cells=cells)


def replay(stored: StoredRun) -> Plan:
    run = stored.read()
    cases = _cases_of(stored, run)
    plan = Plan([])
    for result in run.cells:
        plan.cells.append(Cell(cases[result.case], result.axes, result.block, result.role))
        if resolution := StoredResult(stored, run, result).resolution():
            plan.resolutions[result.id] = resolution
        if result.commit:
            plan.commits[result.id] = result.commit
    return plan


def _cases_of(stored: StoredRun, run: Run) -> dict[str, Case]:
    """Each case, with as many repeats as the run had: `--repeat` may have changed them."""
    repeats: dict[str, int] = {}
    for result in run.cells:
        repeats[result.case] = max(repeats.get(result.case, 0), len(result.attempts))

    cases = {}
    for name, count in repeats.items():
        if name not in run.cases:
            raise BadInput(f"the run {run.id} does not list the files of {name}. {RESTORE}")
        if run.cases[name].is_censored:
            problem = f"this copy of {name} was published without its secrets, and cannot be run"
            raise BadInput(f"{problem}. Run the case itself with `repro run {name}`.")
        own_folder = stored.folder.resolve().parents[2] / "cases" / name  # beside `reports/`
        case = with_private_files(stored.verified_case(name, run.cases[name]), own_folder)
        downloads = (got for result in run.cells if result.case == name for got in result.downloads)
        recorded = tuple(dict.fromkeys(downloads))
        cases[name] = replace(case, repeat=count or case.repeat, recorded=recorded)
    return cases
