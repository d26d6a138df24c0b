"""Looking for the nearest cure among the releases on one side of a failing one. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.triage import search

MOST_TRIES = 4


@dataclass
class Probing:
    """`values` lead away from the failing release, nearest first. `known` holds evidence as in `search`."""

    values: Sequence[str | None]
    known: dict[int, bool | None] = field(default_factory=dict)

    @property
    def nearest_cure(self) -> int | None:
        return min((place for place, fails in self.known.items() if fails is False), default=None)

    def next(self) -> int | None:
        """The farthest release, then the neighbour; halfway where the far ones say nothing. A cure is narrowed down."""
        if (cure := self.nearest_cure) is not None:
            nearer = {0: True} | {
                place + 1: fails for place, fails in self.known.items() if place <= cure
            }
            point = search.next_point(cure + 2, nearer)
            return None if point is None else point - 1
        far = len(self.values) - 1
        while far and far in self.known and self.known[far] is None:
            far //= 2
        wanted = (far, 0) if len(self.known) < MOST_TRIES - 1 else (0,)
        return next((place for place in wanted if place not in self.known), None)
