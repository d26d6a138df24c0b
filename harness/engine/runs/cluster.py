"""Many cells on a Dask cluster.

Each cell is sent to one chosen worker, and only when that worker has a free thread. So a cell never
waits for a worker that cannot run it, and one whose worker dies is simply sent again.
"""

from __future__ import annotations

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from harness.engine.core import FAULTS, Engine, Finished
from harness.engine.events import Doing, Note
from harness.engine.runs import worker
from harness.engine.runs.work import Task, Work
from harness.engine.runs.worker import Offer, Ticket
from harness.errors import BadInput, HarnessError, Skipped, Unbuildable
from harness.model.case.definition import Cell
from harness.model.results.lock import Resolution
from harness.model.text.redaction import redact
from harness.record import Record
from harness.system import cancellation

_CONNECT_SECONDS = 20
_WORKER_SECONDS = 30
_POLL_SECONDS = 0.05
_MOST_LOSSES = 3

# A case's name and an environment. A worker can do the same for all cells of one kind.
Kind = tuple[str, str]
# The living workers, by address, with the number of threads of each.
Workers = Mapping[str, int]


def _kind(task: Task) -> Kind:
    return task.cell.case.name, task.cell.environment


class Cluster(Record, frozen=True):
    """An executor. `make_engine` is pickled, and called on each worker."""

    address: str
    make_engine: Callable[[], Engine]

    def __call__(self, engine: Engine, work: Work) -> None:
        ticket = Ticket(secrets.token_hex(8), self.make_engine)
        with self._connect() as client:
            dispatcher = _Dispatcher(client, ticket, engine, work)
            try:
                dispatcher.run()
            finally:
                dispatcher.close()

    @contextmanager
    def workers(self) -> Iterator[AnyWorker]:
        """For work whose cells are not known beforehand."""
        ticket = Ticket(secrets.token_hex(8), self.make_engine)
        with self._connect() as client:
            try:
                yield AnyWorker(client, ticket)
            finally:
                with suppress(Exception):  # the scheduler may be gone, and that is not the news
                    client.run(worker.close, ticket, on_error="ignore")

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            fix = "Install it with `pip install 'repro-harness[dask]'`."
            raise BadInput(f"--scheduler needs Dask. {fix}") from None
        try:
            return Client(self.address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            problem = f"no Dask scheduler answers at {self.address}: {error}"
            raise HarnessError(redact(problem)) from None


def _living_workers(client: Any) -> Workers:
    workers: Workers = client.nthreads()
    if not workers:
        # Dask raises asyncio's, which is the built-in one only from Python 3.11 on.
        with suppress(TimeoutError, asyncio.TimeoutError):
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        workers = client.nthreads()
    return workers


class AnyWorker:
    """Runs single cells on a cluster, and leaves it to Dask to send again what a worker loses."""

    def __init__(self, client: Any, ticket: Ticket) -> None:
        self._client = client
        self._ticket = ticket
        self._workers = _living_workers(client)
        if not self._workers:
            raise HarnessError("the Dask cluster has no worker. Start one with `dask worker`.")

    @property
    def threads(self) -> int:
        return sum(self._workers.values())

    def run(self, engine: Engine, cell: Cell, resolution: Resolution) -> Finished:
        """A lock prefers one worker, so that few build its environment."""
        if any(file.source for file in resolution.lock.files):  # the clone may be here alone
            return engine.run(cell, resolution)
        addresses = sorted(self._workers)
        future = self._client.submit(
            worker.evaluate,
            *(self._ticket, cell, resolution, None, ()),
            workers=[addresses[int(resolution.lock.id, 16) % len(addresses)]],
            allow_other_workers=True,
            pure=False,
        )
        try:
            while not future.done():
                cancellation.sleep(_POLL_SECONDS)
        finally:
            if not future.done():
                future.cancel()
        try:
            finished: Finished = future.result()
        except Exception as error:  # whatever the worker raised
            raise Unbuildable(f"a worker failed: {error!r}", transient=True) from None
        return finished

    def execute(self, engine: Engine, work: Work) -> None:
        """An executor for a run of a few cells."""
        for task in work.tasks:
            try:
                finished = self.run(engine, task.cell, engine.resolve(task.cell))
            except FAULTS as fault:
                finished = engine.failed(task.cell, fault)
            work.deliver(task.cell, finished)


class _Dispatcher:
    """Hands a run's cells to Dask workers, and collects their results."""

    def __init__(self, client: Any, ticket: Ticket, engine: Engine, work: Work) -> None:
        self._client = client
        self._ticket = ticket
        self._engine = engine
        self._work = work
        self._waiting = list(work.tasks)
        self._samples = {_kind(task): task.cell for task in work.tasks}
        self._offers: dict[str, dict[Kind, Offer]] = {}  # by worker
        self._questions: dict[str, Any] = {}  # the futures of offers to come, by worker
        self._running: dict[Any, tuple[Task, str]] = {}  # a task and its worker, by future
        self._losses: Counter[str] = Counter()  # by cell id

    def run(self) -> None:
        while self._waiting or self._running:
            workers = _living_workers(self._client)
            self._gather_offers(workers)
            self._collect(workers)
            # At the start, most workers get to say which environments they have.
            have_most_answered = len(self._offers) > len(self._questions)
            if not self._questions or self._running or have_most_answered:
                self._hand_out(workers)
            cancellation.sleep(_POLL_SECONDS)

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone, and that is not the news
            self._client.cancel(list(self._running))
            self._client.run(worker.close, self._ticket, on_error="ignore")

    def _submit(self, address: str, function: Callable[..., object], *arguments: object) -> Any:
        return self._client.submit(
            function, self._ticket, *arguments, workers=[address], pure=False
        )

    def _gather_offers(self, workers: Workers) -> None:
        """Asks each new worker what it can run."""
        samples = tuple(self._samples.values())
        for address in workers.keys() - self._offers.keys() - self._questions.keys():
            self._questions[address] = self._submit(address, worker.offers, samples)
        for address, future in list(self._questions.items()):
            if future.status == "finished":
                self._offers[address] = dict(zip(self._samples, future.result(), strict=True))
            elif future.status == "error":
                fix = "install the same repro-harness on it"
                refusal = Offer(f"the worker fails: {future.exception()!r}; {fix}")
                self._offers[address] = dict.fromkeys(self._samples, refusal)
            if address in self._offers or address not in workers:
                del self._questions[address]

    def _collect(self, workers: Workers) -> None:
        for future, (task, address) in list(self._running.items()):
            if address not in workers:
                self._lose(future, "the worker is gone")
                continue
            if future.status in ("pending", "lost"):
                continue
            try:
                answer = future.result(timeout=_WORKER_SECONDS)
            except Exception as error:  # whatever the worker raised
                self._lose(future, str(error))
                continue
            del self._running[future]
            if isinstance(answer, worker.Unchanged):
                answer = task.reusable[answer.key]()
            self._work.deliver(task.cell, answer)

    def _lose(self, future: Any, why: str) -> None:
        task, address = self._running.pop(future)
        cell = task.cell
        future.cancel()
        self._engine.tell(Note(f"{address} lost a cell of {cell.case.name}: {why}"))
        self._engine.tell(Doing(cell, ""))
        self._losses[cell.id] += 1
        if self._losses[cell.id] < _MOST_LOSSES:
            self._waiting.insert(0, task)
        else:
            reason = f"{_MOST_LOSSES} workers were lost on it: {why}"
            self._give_up(task, Unbuildable(reason, transient=True))

    def _give_up(self, task: Task, fault: Exception) -> None:
        self._work.deliver(task.cell, self._engine.failed(task.cell, fault))

    def _hand_out(self, workers: Workers) -> None:
        offering = [address for address in workers if address in self._offers]
        for task in list(self._waiting):
            try:
                self._work.check_time()
                self._check_someone_can_run(task, offering)
            except Skipped as error:
                self._waiting.remove(task)
                self._give_up(task, error)

        busy = Counter(address for _, address in self._running.values())
        for address in offering:
            free_threads = workers[address] - busy[address]
            if free_threads > 0:
                for task in self._best_tasks_for(address, offering)[:free_threads]:
                    self._send(task, address)

    def _check_someone_can_run(self, task: Task, offering: list[str]) -> None:
        if self._questions:  # a worker that has yet to answer may
            return
        refusals = [self._offers[address][_kind(task)].refusal for address in offering]
        if all(refusals):
            why = refusals[0] if refusals else "the cluster has none"
            raise Skipped(f"no worker can run it: {why}")

    def _best_tasks_for(self, address: str, offering: list[str]) -> list[Task]:
        """First those whose environment it has, and last those whose environment another has."""
        own = self._offers[address]
        built_anywhere = set()
        for other in offering:
            for kind, offer in self._offers[other].items():
                if offer.has_environment:
                    built_anywhere.add(kind)

        def cost(task: Task) -> tuple[bool, bool]:
            return not own[_kind(task)].has_environment, _kind(task) in built_anywhere

        able = [task for task in self._waiting if not own[_kind(task)].refusal]
        return sorted(able, key=cost)

    def _send(self, task: Task, address: str) -> None:
        self._waiting.remove(task)
        known_keys = tuple(task.reusable)
        future = self._submit(
            address, worker.evaluate, task.cell, task.resolution, task.commit, known_keys
        )
        self._running[future] = task, address
        self._offers[address][_kind(task)] = Offer(has_environment=True)
        self._engine.tell(Doing(task.cell, f"on {address}"))
