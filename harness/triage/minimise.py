"""The one minimiser: delta debugging, after Zeller and Hildebrandt. Pure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def minimise(
    items: Sequence[T],
    first: Callable[[Sequence[tuple[T, ...]]], tuple[T, ...] | None],
    *,
    may_be_empty: bool = False,
) -> tuple[T, ...]:
    """A subset that still holds, and from which no single item can go. All of `items` is taken to hold.

    `first` gives the first of some candidates that holds, and is free to try several at once.
    """
    kept, pieces, start = tuple(items), 2, 0
    if may_be_empty and kept and first([()]) is not None:
        return ()
    while len(kept) > 1:
        pieces = min(pieces, len(kept))
        cuts = [len(kept) * number // pieces for number in range(pieces + 1)]
        # Going on from the last success spares a second try of the pieces that have just been refused.
        order = [(start + step) % pieces for step in range(pieces)]
        candidates = [kept[: cuts[piece]] + kept[cuts[piece + 1] :] for piece in order]
        if (smaller := first(candidates)) is not None:
            kept, start, pieces = smaller, order[candidates.index(smaller)], max(2, pieces - 1)
        elif pieces == len(kept):
            break
        else:
            pieces, start = pieces * 2, 0
    return kept
