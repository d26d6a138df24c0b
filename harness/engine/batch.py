"""Many cells on this machine's cores. Environments are built ahead, while scripts run in the ones that are ready."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Protocol

from harness.engine.core import FAULTS, Engine, Finished, Ready
from harness.engine.events import Doing
from harness.errors import Skipped
from harness.model.case import Cell
from harness.model.lock import Resolution
from harness.system import stopping

AHEAD = 2
OUT_OF_TIME = "the time budget ran out; this cell goes first next time"


@dataclass(frozen=True)
class Work:
    """`cells` are in the order to start them. No cell starts after `deadline` (monotonic seconds).

    `keys` lists, by cell, the result keys of earlier results. `reuse` takes one over, and says whether it could.
    `held` and `commits` give the locks and checkouts of a replay.
    """

    cells: Sequence[Cell]
    deliver: Callable[[Cell, Finished], None]
    reuse: Callable[[Cell, str], bool]
    keys: Mapping[str, Sequence[str]]
    held: Mapping[str, Resolution]
    commits: Mapping[str, str]
    deadline: float | None

    def check_time(self) -> None:
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise Skipped(OUT_OF_TIME)


class Executor(Protocol):
    def __call__(self, engine: Engine, work: Work) -> None: ...


def wait_for(futures: Sequence[Future[None]]) -> None:
    """In short steps, so that Ctrl-C gets through on every system."""
    pending = set(futures)
    while pending:
        done, pending = wait(pending, 0.5, FIRST_EXCEPTION)
        for future in done:
            future.result()
        stopping.check()


class _Batch:
    def __init__(self, engine: Engine, work: Work, runners: ThreadPoolExecutor) -> None:
        self._engine = engine
        self._work = work
        self._runners = runners

    def group(self, cells: list[Cell]) -> None:
        """Cells of one case that share an environment."""
        engine, work, resolution = self._engine, self._work, None
        try:
            if not any(cell.id in work.keys for cell in cells):
                work.check_time()
            engine.admit(cells[0])
            resolution = work.held.get(cells[0].id) or engine.resolve(cells[0])
            cells = [cell for cell in cells if not self._reused(cell, resolution)]
            if cells:
                work.check_time()
                with engine.environment(cells[0], resolution.lock) as ready:
                    engine.tell(Doing(cells[0], ""))
                    futures = [
                        self._runners.submit(self._run, cell, resolution, ready) for cell in cells
                    ]
                    cells = []
                    wait_for(futures)
        except FAULTS as error:
            if not cells:
                raise
            for cell in cells:
                work.deliver(cell, engine.failed(cell, error, resolution))

    def _reused(self, cell: Cell, resolution: Resolution) -> bool:
        return cell.id in self._work.keys and self._work.reuse(
            cell, self._engine.key(cell, resolution.lock)
        )

    def _run(self, cell: Cell, resolution: Resolution, ready: Ready) -> None:
        try:
            self._work.check_time()
            finished = self._engine.run(
                cell, resolution, ready, commit=self._work.commits.get(cell.id)
            )
        except FAULTS as error:
            finished = self._engine.failed(cell, error, resolution)
        self._work.deliver(cell, finished)


def run_here(engine: Engine, work: Work) -> None:
    groups: dict[object, list[Cell]] = {}
    for cell in work.cells:
        held = work.held.get(cell.id)
        # A checkout that cannot be fetched must not take the cells of another revision with it.
        key = (
            cell.case.name,
            cell.environment,
            cell.python_may_rise,
            cell.axes.get("checkout"),
            held and held.lock.id,
        )
        groups.setdefault(key, []).append(cell)
    with (
        stopping.threads(engine.jobs) as runners,
        stopping.threads(engine.jobs + AHEAD) as builders,
    ):
        batch = _Batch(engine, work, runners)
        wait_for([builders.submit(batch.group, cells) for cells in groups.values()])
