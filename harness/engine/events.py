"""What the engine tells whoever is watching. It never prints."""

from __future__ import annotations

from collections.abc import Callable

from harness.model.case.definition import Cell
from harness.model.results.run import CellResult
from harness.record import Record


class Planned(Record, frozen=True):
    """A run begins."""

    cells: tuple[Cell, ...]


class Doing(Record, frozen=True):
    """A step of the work on a cell. An empty `what` means that the work has paused or ended."""

    cell: Cell
    what: str
    is_slow: bool = False  # an install or a download


class Done(Record, frozen=True):
    """A cell has its verdict."""

    result: CellResult
    no_evidence: str = ""  # why a search cannot use that verdict, if it cannot
    word: str = ""  # for the verdict, where `pass` and `fail` would mislead


class Note(Record, frozen=True):
    """Something that the user should know."""

    text: str


Event = Planned | Doing | Done | Note
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a caller who does not watch."""


def slow_steps(listener: Listener, cell: Cell) -> Callable[[str], None]:
    """How a runner or a back end tells of a cell's installs and downloads."""
    return lambda what: listener(Doing(cell, what, is_slow=True))
