"""What a Dask worker runs. It needs no disk in common with the client: the case's files come with the cell."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.engine.core import FAULTS, Engine, Finished, Options
from harness.errors import Skipped
from harness.model.case import Cell
from harness.model.cuda import CudaTable
from harness.model.lock import Resolution
from harness.system.files import write_tree

_guard = threading.Lock()
_engines: dict[str, Engine] = {}


@dataclass(frozen=True)
class Ticket:
    """Names one run, so that a worker's idea of "today" and of a branch lasts no longer than that."""

    run: str
    options: Options
    cuda: CudaTable


@dataclass(frozen=True)
class Offer:
    """`refusal` says why the worker cannot run a cell."""

    refusal: str | None = None
    has_environment: bool = False


def _engine(ticket: Ticket) -> Engine:
    with _guard:
        if ticket.run not in _engines:
            engine = _engines[ticket.run] = Engine(replace(ticket.options, root=None, jobs=None))
            engine.cuda = ticket.cuda
            atexit.register(engine.store.close)
        return _engines[ticket.run]


def offer(ticket: Ticket, cell: Cell) -> Offer:
    engine = _engine(ticket)
    try:
        engine.admit(cell)
    except Skipped as error:
        return Offer(str(error))
    except FAULTS:
        return Offer()  # running it will record the reason
    lock = engine.store.recall("built", cell.environment, str)
    return Offer(has_environment=bool(lock and engine.store.has("envs", lock)))


def offers(ticket: Ticket, cells: Sequence[Cell]) -> list[Offer]:
    return [offer(ticket, cell) for cell in cells]


def evaluate(
    ticket: Ticket, cell: Cell, held: Resolution | None, commit: str | None, known: Sequence[str]
) -> Finished | str:
    """The finished cell; or its result key, if that is among the `known` ones."""
    engine = _engine(ticket)
    folder = engine.store.session / "cases" / cell.case.digest
    with _guard:
        if not folder.exists():
            write_tree(folder, cell.case.contents, cell.case.executables)
    cell = replace(cell, case=replace(cell.case, folder=folder))
    try:
        if (
            known
            and (key := engine.key(cell, (held := held or engine.resolve(cell)).lock)) in known
        ):
            return key
    except FAULTS as error:
        return engine.failed(cell, error)
    finished = engine.evaluate(cell, held, commit)
    if finished.lock:
        engine.store.remember("built", cell.environment, finished.lock.id)
    return finished


def close(ticket: Ticket) -> None:
    with _guard:
        if engine := _engines.pop(ticket.run, None):
            atexit.unregister(engine.store.close)
            engine.store.close()
