"""Many cells on this machine's cores.

Environments are built ahead, while scripts run in the ones that are ready.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait

from harness.engine.core import FAULTS, Engine
from harness.engine.events import Doing
from harness.engine.runs.work import Task, Work
from harness.envs.backend import Installation
from harness.model.results.lock import Resolution
from harness.system import cancellation

_BUILDS_AHEAD = 2


def run_here(engine: Engine, work: Work) -> None:
    pools = cancellation.child()
    # A spare thread sets the next attempt up. Under a budget, that one could start too late.
    spare = 1 if work.deadline is None else 0
    with (
        pools.threads(engine.jobs + spare) as runners,
        pools.threads(engine.jobs + _BUILDS_AHEAD) as builders,
    ):
        batch = _Batch(engine, work, runners)
        groups = _by_environment(work.tasks)
        _wait_for([builders.submit(batch.run_group, tasks) for tasks in groups])


def _by_environment(tasks: Iterable[Task]) -> Iterable[list[Task]]:
    groups: dict[Hashable, list[Task]] = {}
    for task in tasks:
        cell = task.cell
        held_lock = task.resolution.lock.id if task.resolution else None
        # A checkout that cannot be fetched must not take the cells of another revision with it.
        checkout = cell.axes.get("checkout")
        python_may_move = (cell.python_may_rise, cell.python_is_default)
        key = (cell.case.name, cell.environment, python_may_move, checkout, held_lock)
        groups.setdefault(key, []).append(task)
    return groups.values()


def _wait_for(futures: Sequence[Future[None]]) -> None:
    """Waits in short steps, so that Ctrl-C gets through on every system."""
    pending = set(futures)
    while pending:
        done, pending = wait(pending, 0.5, FIRST_EXCEPTION)
        for future in done:
            future.result()
        cancellation.check()


class _Batch:
    """The cells of one run on this machine."""

    def __init__(self, engine: Engine, work: Work, runners: ThreadPoolExecutor) -> None:
        self._engine = engine
        self._work = work
        self._runners = runners

    def run_group(self, tasks: list[Task]) -> None:
        """Runs cells of one case that share an environment."""
        resolution = None
        unstarted = tasks
        try:
            resolution = self._resolve(tasks)
            unstarted = [task for task in tasks if not self._reuse(task, resolution)]
            if not unstarted:
                return
            self._work.check_time()
            first = unstarted[0].cell
            with self._engine.install(first, resolution.lock) as installation:
                self._engine.tell(Doing(first, ""))
                futures = []
                for task in unstarted:
                    futures.append(self._runners.submit(self._run, task, resolution, installation))
                unstarted = []
                _wait_for(futures)
        except FAULTS as fault:
            if not unstarted:  # then it came from storing a result, and is no fact about a cell
                raise
            for task in unstarted:
                self._work.deliver(task.cell, self._engine.failed(task.cell, fault, resolution))

    def _resolve(self, tasks: Sequence[Task]) -> Resolution:
        if not any(task.reusable for task in tasks):  # reuse is free, so it outlasts the budget
            self._work.check_time()
        first = tasks[0]
        self._engine.capabilities.require(first.cell)
        return first.resolution or self._engine.resolve(first.cell)

    def _reuse(self, task: Task, resolution: Resolution) -> bool:
        """Delivers an earlier result, if there is one with the same key."""
        if not task.reusable:
            return False
        load = task.reusable.get(self._engine.key(task.cell, resolution))
        if load is None:
            return False
        self._work.deliver(task.cell, load())
        return True

    def _run(self, task: Task, resolution: Resolution, installation: Installation) -> None:
        try:
            self._work.check_time()
            finished = self._engine.run_in(installation, task.cell, resolution, task.commit)
        except FAULTS as fault:
            finished = self._engine.failed(task.cell, fault, resolution)
        self._work.deliver(task.cell, finished)
