"""One run, from its cells to its folder under `reports/runs/`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

from harness.engine.core import Engine, Finished
from harness.engine.events import Done, Note, Planned
from harness.engine.judge import verdicts
from harness.engine.options import RunOptions
from harness.engine.runs import history
from harness.engine.runs.history import StoredResult
from harness.engine.runs.replay import Plan
from harness.engine.runs.selection import shard
from harness.engine.runs.work import Executor, Task, Work
from harness.errors import Interrupted
from harness.model.case.definition import Cell
from harness.model.results.downloads import contents_of, describe_change
from harness.model.results.lock import digest
from harness.model.results.run import CellResult, Run
from harness.record import replace
from harness.system import machine
from harness.system.cancellation import Deadline
from harness.workspace.stored.runs import Runs, StoredRun


def _carried_over(earlier: StoredResult) -> Finished:
    result = replace(earlier.result, carried_from=earlier.measured_in)
    return Finished(result, earlier.lock(), earlier.logs(), earlier.kept())


def with_outputs(run: Run, stored: StoredRun) -> Run:
    """The run, with the cells that recorded their outputs grouped by them."""
    cells = [
        cell for cell in run.cells if len(cell.attempts) > 1 and cell.attempts[0].output_digest
    ]
    if not cells:
        return run
    from harness.model.outputs.compare import group_outputs

    return replace(run, outputs=tuple(group_outputs(cells, stored.kept, run.tolerance)))


class Session:
    """One run: it has its cells executed, and stores each result as it comes."""

    def __init__(self, engine: Engine, runs: Runs, plan: Plan, options: RunOptions) -> None:
        self._engine = engine
        self._runs = runs
        self._plan = plan
        self._options = options
        self._plan_id = digest(sorted(cell.id for cell in plan.cells))
        self._numbers = {cell.id: number for number, cell in enumerate(plan.cells)}
        self._cells = plan.cells
        if options.shard:
            self._cells = shard(plan.cells, *options.shard)
        # Both by cell id: the results of this run, and the newest of earlier runs.
        self._results: dict[str, CellResult] = {}
        self._earlier: dict[str, StoredResult] = {}
        self._contents: dict[str, str] = {}  # by address, the hash of what was downloaded first

    def run(self, execute: Executor) -> tuple[StoredRun, Run]:
        """Ctrl-C gives the unfinished run, with every cell that was done."""
        deadline = None
        if self._options.budget is not None:
            deadline = Deadline(self._options.budget)
        self._recall_history()
        self._engine.store.open()  # an unusable store stops the run before anything is written

        stored, run = self._resume() or self._runs.create()
        cases = {cell.case.name: cell.case for cell in self._cells}
        run = replace(
            run,
            plan=self._plan_id,
            machine=machine.kind(),
            cases={name: case.summary for name, case in cases.items()},
            shard=self._options.shard,
            nightly=self._options.nightly,
            tolerance=self._options.tolerance,
        )
        finished = False
        try:
            stored.begin(run, cases.values())
            self._engine.tell(Planned(tuple(self._cells)))
            tasks = [self._task(cell) for cell in sorted(self._cells, key=self._priority)]
            execute(self._engine, Work(tasks, partial(self._deliver, stored), deadline))
            finished = True
        except (KeyboardInterrupt, Interrupted):
            pass
        finally:
            done = [self._results[cell.id] for cell in self._cells if cell.id in self._results]
            run = replace(run, finished=finished, cells=tuple(done))
            run = with_outputs(run, stored)
            stored.end(run)
        return stored, run

    def _recall_history(self) -> None:
        depth = history.RECENT_RUNS
        if self._options.changed or self._options.budget is not None:
            depth = history.SEARCHED_RUNS
        self._earlier = history.recall(self._runs, {cell.id for cell in self._cells}, depth)
        for earlier in self._earlier.values():
            self._engine.slots.expect(earlier.result.case, earlier.peak_memory_mb)
            self._contents = contents_of(earlier.result.downloads) | self._contents

    def _resume(self) -> tuple[StoredRun, Run] | None:
        """The latest unfinished run of the same cells that no other harness is writing."""
        if not self._options.resume:
            return None
        for stored, run in self._runs.newest_first():
            is_same_work = run.plan == self._plan_id and run.shard == self._options.shard
            if run.finished or not is_same_work or not stored.claim():
                continue
            run = stored.read()  # its last writer may have added cells before the claim
            self._results = {result.id: result for result in run.cells}
            progress = f"{len(run.cells)} of {len(self._cells)} cells are done"
            self._engine.tell(Note(f"resuming {run.id}: {progress}"))
            return stored, run
        return None

    def _priority(self, cell: Cell) -> tuple[str, float]:
        """New cells first. Then the longest; or, under a budget, the least recently run."""
        earlier = self._earlier.get(cell.id)
        if earlier is None:
            return "", -math.inf
        if self._options.budget is not None:
            return earlier.measured_in, 0
        return "", -round(earlier.seconds)

    def _task(self, cell: Cell) -> Task:
        reusable: dict[str, Callable[[], Finished]] = {}
        earlier = self._earlier.get(cell.id)
        if self._options.changed and earlier and earlier.result.key and earlier.is_whole:
            reusable[earlier.result.key] = partial(_carried_over, earlier)
        resumed = self._results.get(cell.id)
        if resumed and resumed.key:
            reusable[resumed.key] = partial(Finished, resumed)
        return Task(
            cell,
            resolution=self._plan.resolutions.get(cell.id),
            commit=self._plan.commits.get(cell.id),
            reusable=reusable,
        )

    def _changed_downloads(self, result: CellResult) -> Iterator[str]:
        """The store may have lost a file since the last run, and each worker has its own."""
        contents = contents_of(result.downloads)
        targets = {download.location for download in result.downloads}
        for url, sha256 in contents.items():
            earlier = self._contents.setdefault(url, sha256)
            if earlier != sha256 and url not in targets:
                yield describe_change(url, earlier, sha256)

    def _deliver(self, stored: StoredRun, cell: Cell, finished: Finished) -> None:
        result = verdicts.against_expectation(cell, finished.result, strict=self._options.strict)
        result = replace(result, role=cell.role, block=cell.block, number=self._numbers[cell.id])
        is_stored_already = finished.result is self._results.get(cell.id)
        if not is_stored_already:
            result = replace(result, notes=(*result.notes, *self._changed_downloads(result)))
            result = stored.add(result, finished.lock, finished.logs, finished.kept)
        self._results[cell.id] = result
        self._engine.tell(Done(result))
