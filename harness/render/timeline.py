"""The history that the site shows. Of each old run it reads only the verdicts, one run at a time."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import msgspec

from harness.model.lock import digest
from harness.workspace.runs import Runs

log = logging.getLogger(__name__)
CELL_RUNS = 30


class _Cell(msgspec.Struct, gc=False):
    case: str
    axes: msgspec.Raw
    verdict: str
    surprise: bool = False
    role: str | None = None


class _Run(msgspec.Struct):
    id: str
    cells: list[_Cell]


@dataclass(frozen=True)
class Mark:
    run: str
    kind: str
    text: str


@dataclass
class Timeline:
    """Oldest first. `newest` names the last run that had each case."""

    cases: dict[str, list[Mark]] = field(default_factory=lambda: defaultdict(list))
    cells: dict[str, list[Mark]] = field(default_factory=lambda: defaultdict(list))
    newest: dict[str, str] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)


def _mark(run: str, cells: list[_Cell]) -> Mark:
    counts = Counter(cell.verdict for cell in cells if not cell.role)
    surprises = sum(cell.surprise for cell in cells)
    kind = (
        "surprise"
        if surprises
        else next((v for v in ("fail", "flaky", "pass", "error") if counts[v]), "skipped")
    )
    text = ", ".join(f"{number} {verdict}" for verdict, number in counts.items())
    return Mark(run, kind, text + (f"; {surprises} surprising" if surprises else ""))


def read_timeline(runs: Runs, until: str) -> Timeline:
    timeline, decoder = Timeline(), msgspec.json.Decoder(_Run)
    ids = [run_id for run_id in runs.ids() if run_id <= until]
    for place, run_id in enumerate(ids):
        path = runs.folder / run_id / "run.json"
        try:
            run = decoder.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        except (OSError, ValueError, msgspec.MsgspecError) as error:
            log.warning("skipped %s: not a readable run (%s)", path, error)
            timeline.damaged.append(run_id)
            continue
        by_case: dict[str, list[_Cell]] = defaultdict(list)
        for cell in run.cells:
            by_case[cell.case].append(cell)
            if len(ids) - place <= CELL_RUNS:
                cell_id = digest(cell.case, msgspec.json.decode(cell.axes))
                timeline.cells[cell_id].append(Mark(run_id, cell.verdict, cell.verdict))
        for case, cells in by_case.items():
            timeline.cases[case].append(_mark(run_id, cells))
            timeline.newest[case] = run_id
    return timeline
