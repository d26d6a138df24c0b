"""A stored run as cells to run again, from its own copies of the cases and its own locks."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from harness.engine.history import StoredResult
from harness.model.case import Case, Cell
from harness.model.lock import Resolution
from harness.model.result import Run
from harness.workspace.runs import StoredRun


@dataclass(frozen=True)
class Plan:
    """The cells of a run. A replay also holds them, by cell id, at their locks and commits."""

    cells: list[Cell]
    resolutions: dict[str, Resolution] = field(default_factory=dict)
    commits: dict[str, str] = field(default_factory=dict)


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
    """Each case, with as many repeats as the run had: `--repeat` may have raised them."""
    cases: dict[str, Case] = {}
    for result in run.cells:
        case = cases.get(result.case) or stored.case(result.case)
        if len(result.attempts) > case.repeat:
            case = replace(case, repeat=len(result.attempts))
        cases[result.case] = case
    return cases
