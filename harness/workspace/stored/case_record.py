"""All that is stored about one case as it was last run: its cells, and its searches."""

from __future__ import annotations

import itertools
from contextlib import suppress

from harness.errors import BadInput
from harness.model.case.definition import Case
from harness.model.results.run import CellResult
from harness.model.results.searches import Bisection, Explanation, Intake, Shrunk
from harness.record import Record
from harness.workspace.root import Workspace
from harness.workspace.stored.searches import Found

_RUNS_SEARCHED = 100


class CaseRecord(Record, frozen=True):
    case: Case
    cells: list[CellResult]  # the newest result of each
    bisections: list[Bisection]
    explanation: Explanation | None = None
    shrunk: Shrunk | None = None
    intake: Intake | None = None


def read_case_record(workspace: Workspace, name: str) -> CaseRecord | None:
    """None if the case was never run. What was found for another script or symptom is left out."""
    case = None
    cells: dict[str, CellResult] = {}
    for stored, run in itertools.islice(workspace.runs.newest_first(), _RUNS_SEARCHED):
        if name not in run.cases:
            continue
        with suppress(BadInput):  # its copy of the case is gone
            copy = stored.case(name)
            case = case or copy
            if copy.bug_id != case.bug_id:
                continue
            for cell in run.cells:
                is_better = cell.id not in cells or not cells[cell.id].says_something
                if cell.case == name and is_better and cell.id not in run.flukes:
                    cells[cell.id] = cell
    if case is None:
        return None

    question = case.bug_id

    def current(kind: type[Found]) -> list[Found]:
        # A search that does not say what it was about, as in format 1, is left out too.
        return [one for one in workspace.searches.read(name, kind) if one.bug_id == question]

    return CaseRecord(
        case,
        list(cells.values()),
        bisections=[found for found in current(Bisection) if not found.on_output],
        explanation=next(iter(current(Explanation)), None),
        shrunk=next(iter(current(Shrunk)), None),
        intake=next(iter(current(Intake)), None),
    )
