"""The history that the site shows.

A year of nightly runs is too much to hold, so they are read one at a time, and only for their
verdicts.
"""

from __future__ import annotations

import codecs
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec
from msgspec import field

from harness.model.results.lock import digest
from harness.record import Record
from harness.workspace.stored.runs import Runs

log = logging.getLogger(__name__)

# A cell's history covers this many runs. A case's covers them all.
CELL_RUNS = 30

# The first of these that a case's cells have is the one that stands for the case.
_VERDICT_PRECEDENCE = ("fail", "flaky", "pass", "error")


class _Cell(Record, gc=False):  # it holds no cycle, so the collector need not track it
    """The fields of a stored `CellResult` that the history needs."""

    case: str
    axes: msgspec.Raw  # decoded only in the newest runs
    verdict: str
    surprise: bool = False
    role: str | None = None
    true_id: str | None = None


class _Run(Record):
    """The fields of a stored `Run` that the history needs."""

    id: str
    cells: list[_Cell]


class Mark(Record, frozen=True):
    """How a case or a cell did in one run."""

    run: str
    kind: str  # a verdict, or "surprise"
    text: str  # shown on hovering


class Timeline(Record):
    """Marks, oldest first, for each case by its name and for each cell by its id."""

    cases: dict[str, list[Mark]] = field(default_factory=lambda: defaultdict(list))
    cells: dict[str, list[Mark]] = field(default_factory=lambda: defaultdict(list))
    newest: dict[str, str] = {}  # the last run that had each case
    damaged: list[str] = []  # the runs that could not be read


def read_timeline(runs: Runs, until: str) -> Timeline:
    """The history up to the run with the id `until`, and including it."""
    timeline = Timeline()
    run_ids = [run_id for run_id in runs.ids() if run_id <= until]
    recent = set(run_ids[-CELL_RUNS:])
    for run_id in run_ids:
        run = _read_run(runs, run_id)
        if run is None:
            timeline.damaged.append(run_id)
            continue
        _add_case_marks(timeline, run_id, run.cells)
        if run_id in recent:
            _add_cell_marks(timeline, run_id, run.cells)
    return timeline


def _read_run(runs: Runs, run_id: str) -> _Run | None:
    path = runs.folder / run_id / "run.json"
    try:
        # An editor on Windows may have added a byte order mark, which msgspec refuses.
        data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        return msgspec.json.decode(data, type=_Run)
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        log.warning("skipped %s: not a readable run (%s)", path, error)
        return None


def _add_cell_marks(timeline: Timeline, run_id: str, cells: Sequence[_Cell]) -> None:
    for cell in cells:
        cell_id = cell.true_id or digest(cell.case, msgspec.json.decode(cell.axes))
        mark = Mark(run_id, kind=cell.verdict, text=cell.verdict)
        timeline.cells[cell_id].append(mark)


def _add_case_marks(timeline: Timeline, run_id: str, cells: Sequence[_Cell]) -> None:
    by_case = defaultdict(list)
    for cell in cells:
        by_case[cell.case].append(cell)
    for case, its_cells in by_case.items():
        timeline.cases[case].append(_case_mark(run_id, its_cells))
        timeline.newest[case] = run_id


def _case_mark(run_id: str, cells: Sequence[_Cell]) -> Mark:
    counts = Counter(cell.verdict for cell in cells if not cell.role)
    text = ", ".join(f"{number} {verdict}" for verdict, number in counts.items())

    if surprises := sum(cell.surprise for cell in cells):
        return Mark(run_id, "surprise", f"{text}; {surprises} surprising")
    for verdict in _VERDICT_PRECEDENCE:
        if verdict in counts:
            return Mark(run_id, verdict, text)
    return Mark(run_id, "skipped", text)
