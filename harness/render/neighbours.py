"""The cell that is most worth comparing with another, for the site's page of a cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from harness.model.axis import Axis
from harness.model.changes import packages_between
from harness.model.result import CellResult, Culprit
from harness.render import words

# How far to look on either side. Comparing all pairs would be quadratic in a large matrix.
_REACH = 60


@dataclass(frozen=True)
class Neighbour:
    cell: CellResult
    differences: list[str]  # such as "numpy 1.19.3 -> 1.19.4"


def find_neighbour(cells: Sequence[CellResult], place: int) -> Neighbour | None:
    """The most alike of the cells near `place`, by preference one with the opposite verdict."""
    own = cells[place]
    start = max(0, place - _REACH)
    nearby = cells[start : place + _REACH]
    candidates = [cell for cell in nearby if cell is not own and cell.lock]
    if not candidates:
        return None

    def distance(other: CellResult) -> tuple[bool, int]:
        is_opposite = {own.verdict, other.verdict} == {"pass", "fail"}
        differing_axes = own.axes.items() ^ other.axes.items()
        return not is_opposite, len(differing_axes)

    nearest = min(candidates, key=distance)
    return Neighbour(nearest, _differences(own, nearest))


def _differences(own: CellResult, other: CellResult) -> list[str]:
    moves = []
    for axis in own.axes | other.axes:
        before = own.axes.get(axis)
        after = other.axes.get(axis)
        # Packages are compared below, by what was installed.
        if before != after and not Axis.parse(axis).is_installable:
            moves.append(Culprit(axis, before, after))
    for package in packages_between(own, other):
        moves.append(Culprit(package.name, package.before, package.after))
    return list(map(words.move, moves))
