"""What a run asks of whoever executes its cells: this machine, or a cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from harness.engine.core import Engine, Finished
from harness.errors import Skipped
from harness.model.case.definition import Cell
from harness.model.results.lock import Resolution
from harness.record import Record
from harness.system.cancellation import Deadline

_OUT_OF_TIME = "the time budget ran out; this cell goes first next time"


class Task(Record, frozen=True, eq=False):
    """One cell to run."""

    cell: Cell
    # A replay holds the cell at the lock and the checkout that it had.
    resolution: Resolution | None = None
    commit: str | None = None
    # Earlier results that may stand in for a new one, by result key. Each is loaded on demand.
    reusable: Mapping[str, Callable[[], Finished]] = {}


class Work(Record, frozen=True):
    """The cells that are due, and where their results go."""

    tasks: Sequence[Task]  # in the order to start them
    deliver: Callable[[Cell, Finished], None]
    deadline: Deadline | None  # no cell starts after it

    def check_time(self) -> None:
        if self.deadline and self.deadline.has_passed:
            raise Skipped(_OUT_OF_TIME)


# Delivers one result for each task.
Executor = Callable[[Engine, Work], None]
