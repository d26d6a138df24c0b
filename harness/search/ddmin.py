"""Delta debugging: the `ddmin` algorithm of Zeller and Hildebrandt, trying complements only.

This module runs nothing: the caller tests the candidates.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

_FEWEST_CHUNKS = 2


def ddmin(
    items: Sequence[T],
    first: Callable[[Sequence[tuple[T, ...]]], tuple[T, ...] | None],
    *,
    may_be_empty: bool = False,
) -> tuple[T, ...]:
    """A subset of `items` that is still interesting, and from which no single item can go.

    `first` defines "interesting": it returns the first such candidate, or None, and is free to
    try several at once. The whole of `items` is taken to be interesting.
    """
    kept = tuple(items)
    if may_be_empty and kept and first([()]) is not None:
        return ()

    chunks = _FEWEST_CHUNKS
    start = 0
    while len(kept) > 1:
        chunks = min(chunks, len(kept))
        # Going on from the last success spares a second try of the chunks just found necessary.
        order = [(start + step) % chunks for step in range(chunks)]
        candidates = [_without_chunk(kept, number, chunks) for number in order]

        smaller = first(candidates)
        if smaller is not None:
            kept = smaller
            start = order[candidates.index(smaller)]
            chunks = max(_FEWEST_CHUNKS, chunks - 1)
        elif chunks == len(kept):
            break  # each chunk was one item, and none could go
        else:
            chunks *= 2
            start = 0
    return kept


def _without_chunk(items: tuple[T, ...], number: int, chunks: int) -> tuple[T, ...]:
    """What remains when `items` is cut into nearly equal chunks and one of them is removed."""
    begin = len(items) * number // chunks
    end = len(items) * (number + 1) // chunks
    return items[:begin] + items[end:]
