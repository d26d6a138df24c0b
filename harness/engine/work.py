"""What a run asks of whoever executes its cells: this machine, or a cluster."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from harness.engine.core import Engine, Finished
from harness.errors import Skipped
from harness.model.case import Cell
from harness.model.lock import Resolution

_OUT_OF_TIME = "the time budget ran out; this cell goes first next time"


@dataclass(frozen=True, eq=False)
class Task:
    """One cell to run."""

    cell: Cell
    # A replay holds the cell at the lock and the checkout that it had.
    resolution: Resolution | None = None
    commit: str | None = None
    # Earlier results that may stand in for a new one, by result key. Each is loaded on demand.
    reusable: Mapping[str, Callable[[], Finished]] = field(default_factory=dict)


@dataclass(frozen=True)
class Work:
    tasks: Sequence[Task]  # in the order to start them
    deliver: Callable[[Cell, Finished], None]
    deadline: float | None  # in monotonic seconds; no cell starts after it

    def check_time(self) -> None:
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise Skipped(_OUT_OF_TIME)


# Delivers one result for each task.
Executor = Callable[[Engine, Work], None]
