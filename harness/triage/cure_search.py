"""The search for the nearest release that cures a failure, among the older or the newer ones.

This module runs nothing: it says which release to try next.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.triage import search

# How many releases are tried before a side with no cure is given up.
MOST_TRIES = 4

_NEIGHBOUR = 0


@dataclass
class CureSearch:
    """The values on one side of a failing one, and what is known of them.

    `values` lead away from the failing release, nearest first. The caller records each result in
    `known`, by its place in `values`: True (fails), False (passes) or None (untestable).
    """

    values: Sequence[str | None]
    known: dict[int, bool | None] = field(default_factory=dict)
    doubtful: set[int] = field(default_factory=set)  # known only from a move among others

    def is_sure(self, place: int) -> bool:
        return place in self.known and place not in self.doubtful

    @property
    def nearest_cure(self) -> int | None:
        """The place of the nearest value that is known to pass."""
        for place in sorted(self.known):
            if self.known[place] is False:
                return place
        return None

    def next(self) -> int | None:
        """The place to try next, or None when the search is over."""
        cure = self.nearest_cure
        if cure is None:
            return self._look_for_a_cure()
        return self._narrow_down(cure)

    def _look_for_a_cure(self) -> int | None:
        """The neighbour, which would need no narrowing; then the farthest that can be tested."""
        if _NEIGHBOUR not in self.known:
            return _NEIGHBOUR
        far = len(self.values) - 1
        while far != _NEIGHBOUR and self._is_untestable(far):
            far //= 2
        if far in self.known or len(self.known) >= MOST_TRIES:
            return None
        return far

    def _narrow_down(self, cure: int) -> int | None:
        """Bisect between the failing release and a cure."""
        # The failing release is point 0 of the bisection, so each place moves up by one.
        evidence: dict[int, bool | None] = {0: True}
        for place, fails in self.known.items():
            if place <= cure:
                evidence[place + 1] = fails
        last_point = cure + 1

        point = search.next_point(last_point + 1, evidence)
        if point is None:
            return None
        return point - 1

    def _is_untestable(self, place: int) -> bool:
        return place in self.known and self.known[place] is None
