"""Where a verdict changes along an ordered axis. Pure: it only says which point to try next.

Evidence is True (the bug shows), False (it does not), or None (the point says nothing).
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

Known = Mapping[int, bool | None]


@dataclass(frozen=True)
class Gap:
    """Two neighbouring points of evidence that disagree. Every point between them was tried and said nothing."""

    before: int
    after: int
    broke: bool


def _middle(low: int, high: int, known: Known) -> int | None:
    """The middle of the longest untried stretch strictly between two points."""
    marks = [low, *sorted(point for point in known if low < point < high), high]
    first, last = max(itertools.pairwise(marks), key=lambda pair: pair[1] - pair[0])
    return (first + last) // 2 if last - first > 1 else None


def _coarse_to_fine(size: int, known: Known) -> int | None:
    return (
        next((end for end in (size - 1, 0) if end not in known), None)
        if {0, size - 1} - known.keys()
        else _middle(0, size - 1, known)
    )


def _outward(size: int, known: Known, points: list[int]) -> Iterator[int | None]:
    """Looks for a pass beyond the outermost failures.

    One try at the end settles a side that fails all the way. But once the short side is settled so, the edge is on the
    long side if anywhere, and halving towards its end saves that try.
    """
    origin = next(point for point, fails in known.items() if fails)
    sides = [(origin, points[0], -1), (size - 1 - origin, points[-1], size)]
    short_side_fails = False
    for _, outermost, beyond in sorted(sides):
        if known[outermost]:
            end = 0 if beyond < 0 else size - 1
            if end not in known and not short_side_fails:
                yield end
            yield _middle(min(outermost, beyond), max(outermost, beyond), known)
            short_side_fails = origin not in (0, size - 1)


def next_point(
    size: int, known: Known, *, start: int | None = None, everything: bool = False
) -> int | None:
    """None when the search is over. `start` is a point that is believed to fail. `known` is in the order of trying."""
    if start is not None and start not in known:
        return start
    if everything or not any(known.values()):
        return _coarse_to_fine(size, known) if size else None
    points = sorted(point for point, fails in known.items() if fails is not None)
    inner = (_middle(a, b, known) for a, b in itertools.pairwise(points) if known[a] != known[b])
    return next(
        (
            point
            for point in itertools.chain(inner, _outward(size, known, points))
            if point is not None
        ),
        None,
    )


def gaps(known: Known) -> list[Gap]:
    points = sorted(point for point, fails in known.items() if fails is not None)
    return [
        Gap(a, b, bool(known[b])) for a, b in itertools.pairwise(points) if known[a] != known[b]
    ]


def steps_left(size: int, known: Known) -> int:
    """About how many more tries it will take."""
    points = [-1, *sorted(point for point, fails in known.items() if fails is not None), size]
    pairs = itertools.pairwise(points)
    return (
        sum((b - a - 1).bit_length() for a, b in pairs if bool(known.get(a)) != bool(known.get(b)))
        or size.bit_length()
    )
