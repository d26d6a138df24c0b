"""Group testing: looking for a fix among many packages by moving them together.

This module runs nothing: the caller tests each group.

A group that still fails does not clear its members, since one move may fix the bug while another
brings it back. A thorough sweep rules that out: for any two moves, it tests the first without the
second.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence

from harness.record import Record
from harness.search.explain.nearest_fix import FixSearch

# For each package that moves, a place in its `FixSearch`.
Group = Mapping[str, int]

_MOST_WITH_NO_GAIN = 4  # so few need as many separating groups as they are


class GroupResult(Record, frozen=True):
    """What moving some packages together showed."""

    shows_bug: bool | None
    accused: Sequence[str] = ()  # who seems to have made the group untestable, the likeliest first


def separating_groups(names: Sequence[str]) -> list[list[str]]:
    """The fewest groups such that, for any two names, some group has the first and not the second.

    Each name is in another half of the groups, and no such half holds another (Sperner's theorem).
    """
    if len(names) <= _MOST_WITH_NO_GAIN:
        return [[name] for name in names]
    count = next(n for n in itertools.count() if math.comb(n, n // 2) >= len(names))
    halves = dict(zip(names, itertools.combinations(range(count), count // 2), strict=False))
    return [[name for name in names if number in halves[name]] for number in range(count)]


class Sweep:
    """Takes one side of each package until it has a fix or is given up, and fills in `known`.

    A fix is only ever recorded for a move that was tested alone.
    """

    def __init__(
        self,
        sides: Mapping[str, FixSearch],
        test: Callable[[Group], GroupResult],
        *,
        thorough: bool,
    ) -> None:
        self._sides = sides
        self._test = test
        self._thorough = thorough

    def run(self) -> None:
        while group := self._next_group():
            if self._thorough:
                self._separate(group)
            else:
                self._sift(group)

    def _next_group(self) -> Group:
        unfixed = {name: side for name, side in self._sides.items() if side.nearest_fix is None}
        places = {name: side.next() for name, side in unfixed.items()}
        return {name: place for name, place in places.items() if place is not None}

    def _separate(self, group: Group) -> None:
        for names in separating_groups(list(group)):
            undecided = [name for name in names if not self._sides[name].is_sure(group[name])]
            self._sift(_only(undecided, group))
        for name, place in group.items():
            self._sides[name].doubtful.discard(place)

    def _sift(self, group: Group) -> None:
        """Splits a group until each part fails, or is a single move."""
        if not group:
            return
        outcome = self._test(group)
        names = list(group)
        if outcome.shows_bug or len(group) == 1:
            self._record(group, outcome.shows_bug, is_sure=len(group) == 1)
        elif accused := [name for name in outcome.accused if name in group]:
            self._take_out(accused[0], group)
        else:
            middle = len(names) // 2
            self._sift(_only(names[:middle], group))
            self._sift(_only(names[middle:], group))

    def _take_out(self, accused: str, group: Group) -> None:
        move = _only([accused], group)
        if self._thorough:
            self._sift(move)
            self._sift(_only([name for name in group if name != accused], group))
        else:  # the others join the next group
            self._record(move, None, is_sure=False)

    def _record(self, group: Group, evidence: bool | None, *, is_sure: bool) -> None:
        for name, place in group.items():
            side = self._sides[name]
            side.known[place] = evidence
            if is_sure:
                side.doubtful.discard(place)
            else:
                side.doubtful.add(place)


def _only(names: Sequence[str], group: Group) -> Group:
    return {name: group[name] for name in names}
