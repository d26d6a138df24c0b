"""Many cells on a Dask cluster.

Each cell is sent to one chosen worker, and only when that worker has a free thread. So a cell never waits for a worker
that cannot run it, and one whose worker dies is simply sent again.
"""

from __future__ import annotations

import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness.engine import worker
from harness.engine.batch import Work
from harness.engine.core import Engine
from harness.engine.events import Doing, Note
from harness.errors import BadInput, HarnessError, Skipped, Unbuildable
from harness.model.case import Cell
from harness.model.redaction import redact
from harness.system import stopping

WORKER_SECONDS = 30
MOST_LOSSES = 3


def _kind(cell: Cell) -> tuple[str, str]:
    return cell.case.name, cell.environment


@dataclass(frozen=True)
class Cluster:
    address: str

    def __call__(self, engine: Engine, work: Work) -> None:
        try:
            import distributed
        except ImportError:
            raise BadInput(
                "--scheduler needs Dask. Install it with `pip install 'repro-harness[dask]'`."
            ) from None
        try:
            client = distributed.Client(self.address, timeout=20, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise HarnessError(
                redact(f"no Dask scheduler answers at {self.address}: {error}")
            ) from None
        dispatch = _Dispatch(client, engine, work)
        with client:
            try:
                dispatch.run()
            finally:
                dispatch.close()


class _Dispatch:
    def __init__(self, client: Any, engine: Engine, work: Work) -> None:
        self._client = client
        self._engine = engine
        self._work = work
        self._ticket = worker.Ticket(secrets.token_hex(8), engine.options, engine.cuda)
        self._waiting = list(work.cells)
        self._samples = {_kind(cell): cell for cell in work.cells}
        self._offers: dict[str, dict[tuple[str, str], worker.Offer]] = {}
        self._asking: dict[str, Any] = {}
        self._running: dict[Any, tuple[Cell, str]] = {}
        self._losses: Counter[str] = Counter()

    def _submit(self, address: str, function: Any, *arguments: object) -> Any:
        return self._client.submit(
            function, self._ticket, *arguments, workers=[address], pure=False
        )

    def _workers(self) -> dict[str, int]:
        """Living workers and their threads. A new one is asked what it can run."""
        threads: dict[str, int] = self._client.nthreads()
        if not threads:
            with suppress(TimeoutError):
                self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            threads = self._client.nthreads()
        for address in threads.keys() - self._offers.keys() - self._asking.keys():
            self._asking[address] = self._submit(
                address, worker.offers, tuple(self._samples.values())
            )
        for address, future in list(self._asking.items()):
            if future.status == "finished":
                self._offers[address] = dict(zip(self._samples, future.result(), strict=True))
            elif future.status == "error":
                why = f"the worker fails: {future.exception()!r}; install the same repro-harness on it"
                self._offers[address] = dict.fromkeys(self._samples, worker.Offer(why))
            if address in self._offers or address not in threads:
                del self._asking[address]
        return threads

    def _give_up(self, cell: Cell, error: Exception) -> None:
        self._work.deliver(cell, self._engine.failed(cell, error))

    def _collect(self, threads: dict[str, int]) -> None:
        for future, (cell, address) in list(self._running.items()):
            if address in threads and future.status in ("pending", "lost"):
                continue
            del self._running[future]
            try:
                if address not in threads:
                    raise OSError("the worker is gone")
                answer = future.result(timeout=WORKER_SECONDS)
            except Exception as error:
                future.cancel()
                self._losses[cell.id] += 1
                self._engine.tell(Note(f"{address} lost a cell of {cell.case.name}: {error}"))
                self._engine.tell(Doing(cell, ""))
                if self._losses[cell.id] < MOST_LOSSES:
                    self._waiting.insert(0, cell)
                else:
                    self._give_up(
                        cell,
                        Unbuildable(
                            f"{MOST_LOSSES} workers were lost on it: {error}", transient=True
                        ),
                    )
                continue
            if not isinstance(answer, str):
                self._work.deliver(cell, answer)
            elif not self._work.reuse(cell, answer):
                self._send(cell, address, ())

    def _send(self, cell: Cell, address: str, known: tuple[str, ...]) -> None:
        future = self._submit(
            address,
            worker.evaluate,
            cell,
            self._work.held.get(cell.id),
            self._work.commits.get(cell.id),
            known,
        )
        self._running[future] = cell, address
        self._offers[address][_kind(cell)] = worker.Offer(has_environment=True)
        self._engine.tell(Doing(cell, f"on {address}"))

    def _hand_out(self, threads: dict[str, int]) -> None:
        offers = {address: self._offers[address] for address in threads if address in self._offers}
        for cell in list(self._waiting):
            try:
                self._work.check_time()
                if not self._asking and all(
                    offer[_kind(cell)].refusal for offer in offers.values()
                ):
                    why = next(
                        (offer[_kind(cell)].refusal for offer in offers.values()),
                        "the cluster has none",
                    )
                    raise Skipped(f"no worker can run it: {why}")
            except Skipped as error:
                self._waiting.remove(cell)
                self._give_up(cell, error)
        busy = Counter(address for _, address in self._running.values())
        for address, offer in offers.items():
            built_elsewhere = {
                k for other in offers.values() for k, one in other.items() if one.has_environment
            }
            able = [cell for cell in self._waiting if not offer[_kind(cell)].refusal]
            able.sort(
                key=lambda cell: (
                    not offer[_kind(cell)].has_environment,
                    _kind(cell) in built_elsewhere,
                )
            )
            for cell in able[: max(0, threads[address] - busy[address])]:
                self._waiting.remove(cell)
                self._send(cell, address, tuple(self._work.keys.get(cell.id, ())))

    def run(self) -> None:
        while self._waiting or self._running:
            threads = self._workers()
            self._collect(threads)
            if not self._asking or self._running or len(self._offers) > len(self._asking):
                self._hand_out(threads)
            stopping.sleep(0.05)

    def close(self) -> None:
        with suppress(Exception):
            self._client.cancel(list(self._running))
            self._client.run(worker.close, self._ticket, on_error="ignore")
