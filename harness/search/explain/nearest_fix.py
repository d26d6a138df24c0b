"""The search for the nearest release that fixes a failure, among the older or the newer ones.

This module runs nothing: it says which release to try next.
"""

from __future__ import annotations

from collections.abc import Sequence

from harness.record import Record
from harness.search.bisect import algorithm

# How many releases are tried before a side with no fix is given up.
MOST_TRIES = 4

_NEIGHBOUR = 0


class FixSearch(Record):
    """The values on one side of a failing one, and what is known of them.

    `values` lead away from the failing release, nearest first. The caller records each result in
    `known`, by its place in `values`: True (fails), False (passes) or None (untestable).
    """

    values: Sequence[str | None]
    known: dict[int, bool | None] = {}
    doubtful: set[int] = set()  # known only from a move among others

    def is_sure(self, place: int) -> bool:
        return place in self.known and place not in self.doubtful

    @property
    def nearest_fix(self) -> int | None:
        """The place of the nearest value that is known to pass."""
        for place in sorted(self.known):
            if self.known[place] is False:
                return place
        return None

    def next(self) -> int | None:
        """The place to try next, or None when the search is over."""
        fix = self.nearest_fix
        if fix is None:
            return self._look_for_a_fix()
        return self._narrow_down(fix)

    def _look_for_a_fix(self) -> int | None:
        """The neighbour, which would need no narrowing; then the farthest that can be tested."""
        if _NEIGHBOUR not in self.known:
            return _NEIGHBOUR
        far = len(self.values) - 1
        while far != _NEIGHBOUR and self._is_untestable(far):
            far //= 2
        if far in self.known or len(self.known) >= MOST_TRIES:
            return None
        return far

    def _narrow_down(self, fix: int) -> int | None:
        """Bisect between the failing release and a fix."""
        # The failing release is point 0 of the bisection, so each place moves up by one.
        evidence: dict[int, bool | None] = {0: True}
        for place, fails in self.known.items():
            if place <= fix:
                evidence[place + 1] = fails
        last_point = fix + 1

        point = algorithm.next_point(last_point + 1, evidence)
        if point is None:
            return None
        return point - 1

    def _is_untestable(self, place: int) -> bool:
        return place in self.known and self.known[place] is None
