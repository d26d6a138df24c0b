"""What earlier runs know of some cells."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass

from msgspec.structs import replace

from harness.engine.core import Finished
from harness.model.result import CellResult, Run
from harness.workspace.runs import Runs, StoredRun


@dataclass(frozen=True)
class Earlier:
    """`run` is without its cells."""

    stored: StoredRun
    run: Run
    result: CellResult

    @property
    def measured_in(self) -> str:
        return self.result.carried_from or self.run.id

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.result.attempts)

    def finished(self) -> Finished:
        names = [attempt.log for attempt in self.result.attempts] or [
            name for name in [self.result.log] if name
        ]
        lock = self.stored.lock(self.result.lock) if self.result.lock else None
        return Finished(self.result, lock, tuple(map(self.stored.log, names)))


def recall(
    runs: Runs, ids: Collection[str], depth: int, wanted: Callable[[Run], bool] = bool
) -> dict[str, Earlier]:
    """The newest result that says something of each cell, from at most `depth` of the `wanted` runs.

    A result that its night could not confirm says nothing.
    """
    found: dict[str, Earlier] = {}
    for stored, run in itertools.islice(
        (pair for pair in runs.newest_first() if wanted(pair[1])), depth
    ):
        head = replace(run, cells=())
        flukes = {change.id for change in run.changes if change.confirmed is False}
        for result in run.cells:
            if (
                result.says_something
                and (cell := result.id) in ids
                and cell not in found
                and cell not in flukes
            ):
                found[cell] = Earlier(stored, head, result)
        if len(found) == len(ids):
            break
    return found
