"""What earlier runs know of some cells."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection

from harness.errors import BadInput
from harness.model.results.lock import Lock, Resolution
from harness.model.results.run import CellResult, Run
from harness.record import Record, replace
from harness.workspace.stored.runs import Runs, StoredRun

RECENT_RUNS = 5
SEARCHED_RUNS = 100


class StoredResult(Record, frozen=True):
    """A cell's result, and the run that holds its lock and logs."""

    stored: StoredRun
    run: Run  # may be without its cells
    result: CellResult

    @property
    def measured_in(self) -> str:
        """The id of the run in which its attempts took place."""
        return self.result.carried_from or self.run.id

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.result.attempts)

    @property
    def peak_memory_mb(self) -> int:
        return max((attempt.peak_memory_mb for attempt in self.result.attempts), default=0)

    @property
    def is_whole(self) -> bool:
        """Whether its lock is at hand. A run.json may have travelled without its folder."""
        try:
            self.lock()
        except BadInput:
            return False
        return True

    def lock(self) -> Lock | None:
        """The cell's lock. Raises BadInput if its file is gone."""
        if self.result.lock is None:
            return None
        return self.stored.lock(self.result.lock)

    def resolution(self) -> Resolution | None:
        lock = self.lock()
        if lock is None:
            return None
        result = self.result
        reference = result.timing.reference if result.timing else None
        return Resolution(lock, result.as_of or "", result.notes, result.forced, reference)

    def kept(self) -> dict[str, bytes]:
        found = {name: self.stored.kept(name) for name in self.result.kept_hashes}
        return {name: data for name, data in found.items() if data is not None}

    def logs(self) -> tuple[bytes, ...]:
        if self.result.attempts:
            return tuple(self.stored.log(attempt.log) for attempt in self.result.attempts)
        if self.result.log:
            return (self.stored.log(self.result.log),)
        return ()


def recall(
    runs: Runs, ids: Collection[str], depth: int, wanted: Callable[[Run], bool] = lambda _: True
) -> dict[str, StoredResult]:
    """The newest result that says something of each cell, from `depth` of the `wanted` runs."""
    found: dict[str, StoredResult] = {}
    candidates = ((stored, run) for stored, run in runs.newest_first() if wanted(run))
    for stored, run in itertools.islice(candidates, depth):
        without_cells = replace(run, cells=())  # or every run would stay in memory
        flukes = run.flukes
        for result in run.cells:
            cell_id = result.id
            if cell_id in ids and result.says_something and cell_id not in flukes:
                found.setdefault(cell_id, StoredResult(stored, without_cells, result))
        if len(found) == len(ids):
            break
    return found
