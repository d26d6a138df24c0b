"""What the engine tells whoever is watching. It never prints."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from harness.model.case import Cell
from harness.model.result import CellResult


@dataclass(frozen=True)
class Planned:
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Doing:
    """An empty `what` means that work on the cell has paused or ended."""

    cell: Cell
    what: str


@dataclass(frozen=True)
class Done:
    result: CellResult


@dataclass(frozen=True)
class Note:
    text: str


Event = Planned | Doing | Done | Note
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a caller who does not watch."""
