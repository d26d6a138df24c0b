"""What a Dask worker runs.

It needs no disk in common with the client: the case's files come with the cell.
"""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable, Collection, Sequence

from harness.engine.core import FAULTS, Engine, Finished
from harness.errors import Skipped
from harness.model.case.definition import Cell
from harness.model.results.lock import Resolution
from harness.record import Record, replace
from harness.workspace.cases.folder import write_folder

_guard = threading.Lock()
_engines: dict[str, Engine] = {}  # by `Ticket.run`


class Ticket(Record, frozen=True):
    """Names one run. Each gets its own engine, whose idea of today and of a branch ends with it."""

    run: str
    make_engine: Callable[[], Engine]


class Offer(Record, frozen=True):
    """What a worker can do for a cell."""

    refusal: str | None = None  # why it cannot run it
    has_environment: bool = False


class Unchanged(Record, frozen=True):
    """The cell was not run, since the client has a result with this key."""

    key: str


def _engine(ticket: Ticket) -> Engine:
    with _guard:
        if ticket.run not in _engines:
            engine = ticket.make_engine()
            atexit.register(engine.close)
            _engines[ticket.run] = engine
        return _engines[ticket.run]


def offers(ticket: Ticket, cells: Sequence[Cell]) -> list[Offer]:
    engine = _engine(ticket)
    with engine.cancellation.applied():
        return [_offer(engine, cell) for cell in cells]


def _offer(engine: Engine, cell: Cell) -> Offer:
    try:
        engine.capabilities.require(cell)
    except Skipped as error:
        return Offer(refusal=str(error))
    except FAULTS:
        return Offer()  # running it will record the reason
    lock_id = engine.store.recall("built", cell.environment, str)
    return Offer(has_environment=lock_id is not None and engine.backend.is_installed(lock_id))


def evaluate(
    ticket: Ticket,
    cell: Cell,
    resolution: Resolution | None,
    commit: str | None,
    known_keys: Collection[str],
) -> Finished | Unchanged:
    engine = _engine(ticket)
    cell = _with_local_files(engine, cell)
    with engine.cancellation.applied():
        if known_keys:
            try:
                resolution = resolution or engine.resolve(cell)
                key = engine.key(cell, resolution)
            except FAULTS as fault:
                return engine.failed(cell, fault)
            if key in known_keys:
                return Unchanged(key)
        finished = engine.evaluate(cell, resolution, commit)
    if finished.lock:
        engine.store.remember("built", cell.environment, finished.lock.id)
    return finished


def _with_local_files(engine: Engine, cell: Cell) -> Cell:
    """A wheel or a source folder among the case's files must be on disk to be installed."""
    case = cell.case
    folder = engine.store.session / "cases" / case.digest
    with _guard:
        if not folder.exists():
            write_folder(folder, case.contents, case.executables, case.layout)
    return replace(cell, case=replace(case, folder=folder))


def close(ticket: Ticket) -> None:
    with _guard:
        if engine := _engines.pop(ticket.run, None):
            atexit.unregister(engine.close)
            engine.close()
