"""Bisection along an ordered axis whose verdict may change more than once.

This module runs nothing: it says which point to try next, given the evidence so far. Points are
numbered from 0. Evidence is True (the bug shows), False (it does not) or None (the point is
untestable, as with `git bisect skip`).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from harness.record import Record

# The evidence at each point that was tried, in the order of trying.
Known = Mapping[int, bool | None]

_BEFORE_FIRST = -1
_FEWEST_HOPELESS = 3  # fewer are cheap to try


class Gap(Record, frozen=True):
    """A change of verdict: two points that disagree, with no evidence between them.

    Once the search is over, every point in between was tried and is untestable.
    """

    before: int
    after: int
    broke: bool

    @property
    def passing(self) -> int:
        return self.before if self.broke else self.after


class _Side(Record, frozen=True, order=True):
    """The part of the axis on one side of the first failure that was found."""

    length: int
    outermost: int  # the farthest point that has evidence
    beyond: int  # one step past `end`
    end: int


def next_point(
    size: int,
    known: Known,
    *,
    first: Sequence[int] = (),
    leaps: Sequence[int] = (),
    everything: bool = False,
) -> int | None:
    """The point to try next, or None when the search is over.

    `first` are the points that are likeliest to tell, from one that is believed to fail. `leaps`,
    in order, are those at which a verdict most often changes. With `everything`, no point is left
    out.
    """
    for hint in first:
        if hint not in known:
            return hint

    has_failure = any(known.values())
    if everything or not has_failure:
        return _coarse_to_fine(size, known)

    point = next_in_a_gap(known, leaps)
    return _outward(size, known) if point is None else point


def next_in_a_gap(known: Known, leaps: Sequence[int] = ()) -> int | None:
    """The point that narrows a change of verdict down, or None if each is as narrow as can be."""
    points = (_inside(gap, known, leaps) for gap in gaps(known))
    return next((point for point in points if point is not None), None)


def with_hopeless(known: Known, reasons: Mapping[int, str]) -> Known:
    """Adds, as untestable, the outer points between two that are untestable for the same reason.

    Before a feature came, or on too new a dependency, dozens of releases may give one error.
    """
    evidence = _points_with_evidence(known)
    hopeless: dict[int, bool | None] = {}
    for low, high in pairwise(sorted(known)):
        is_outer = any(known.values()) and not evidence[0] < low < evidence[-1]
        is_alike = low in reasons and reasons[low] == reasons.get(high)
        if is_outer and is_alike and len(stretch := range(low + 1, high)) >= _FEWEST_HOPELESS:
            hopeless |= dict.fromkeys(stretch)
    return {**known, **hopeless}


def short_of_the_end(point: int, size: int, known: Known) -> int:
    """In place of an untried end, the middle on the way to it, as if that end had passed.

    A far commit has the most to compile, and is needed only if all before it fail.
    """
    tried = sorted(known)
    if not any(known.values()) or point not in (0, size - 1) or tried[0] < point < tried[-1]:
        return point
    low, high = (_BEFORE_FIRST, tried[0]) if point == 0 else (tried[-1], size)
    return (low + high) // 2


def cheapest(point: int, known: Known, work: Sequence[int]) -> int:
    """Of the points that narrow a gap in as few steps as `point` does, the cheapest to try.

    `work` adds up along the axis: a try costs its distance from the nearest earlier try in that.
    """
    low = max((other for other in known if other < point), default=None)
    high = min((other for other in known if other > point), default=None)
    if low is None or high is None:
        return point
    most = 2 ** _halvings(max(point - low, high - point) - 1)  # from either end
    as_good = range(max(low + 1, high - most), min(high - 1, low + most) + 1)

    def cost(one: int) -> tuple[int, int]:
        return min(work[one] - work[low], work[high] - work[one]), abs(one - point)

    return min(as_good, key=cost)


def next_among_failures(known: Known) -> int | None:
    """The middle of the longest untried stretch between two failures, where a fix could hide."""
    stretches = [
        pair for pair in pairwise(_points_with_evidence(known)) if all(map(known.get, pair))
    ]
    longest_first = sorted(stretches, key=lambda pair: pair[0] - pair[1])
    points = (_middle(low, high, known) for low, high in longest_first)
    return next((point for point in points if point is not None), None)


def likelier_first(point: int, known: Known, leaps: Sequence[int]) -> list[Known]:
    """What will be known once a point has passed, and once it has failed."""

    def leaps_left(future: Known) -> int:
        return sum(gap.before < leap <= gap.after for gap in gaps(future) for leap in leaps)

    futures: list[Known] = [{**known, point: False}, {**known, point: True}]
    return sorted(futures, key=leaps_left, reverse=True)


def gaps(known: Known) -> list[Gap]:
    """The changes of verdict that the evidence shows, in order."""
    found = []
    for before, after in pairwise(_points_with_evidence(known)):
        if known[before] != known[after]:
            found.append(Gap(before, after, broke=bool(known[after])))
    return found


def closed_gaps(known: Known) -> list[Gap]:
    """Those with no untried point between their ends."""
    return [gap for gap in gaps(known) if _middle(gap.before, gap.after, known) is None]


def steps_left(size: int, known: Known) -> int:
    """An estimate of how many more tries the search will take."""
    # What lies past either end counts as a pass, so a side that still fails counts as a gap.
    points = [_BEFORE_FIRST, *_points_with_evidence(known), size]
    steps = 0
    for low, high in pairwise(points):
        low_fails = bool(known.get(low))
        high_fails = bool(known.get(high))
        if low_fails != high_fails:
            steps += _halvings(high - low - 1)
    return steps or _halvings(size)


def _halvings(count: int) -> int:
    """How many tries a binary search of so many points takes."""
    return count.bit_length()


def _points_with_evidence(known: Known) -> list[int]:
    return sorted(point for point in known if known[point] is not None)


def _inside(gap: Gap, known: Known, leaps: Sequence[int]) -> int | None:
    """Halves the leaps; tries the point before the one that is left; then halves the points."""
    within = [leap for leap in leaps if gap.before < leap < gap.after]
    tried = {place: None for place, leap in enumerate(within) if leap in known}
    place = _middle(_BEFORE_FIRST, len(within), tried)
    if place is not None:
        return within[place]
    if gap.after in leaps and gap.after - 1 not in known:
        return gap.after - 1
    return _middle(gap.before, gap.after, known)


def _middle(low: int, high: int, known: Known) -> int | None:
    """The middle of the longest untried stretch strictly between two points, if there is one."""
    tried = sorted(point for point in known if low < point < high)
    middle = None
    longest = 0
    for left, right in pairwise([low, *tried, high]):
        untried = right - left - 1
        if untried > longest:
            longest = untried
            middle = (left + right) // 2
    return middle


def _coarse_to_fine(size: int, known: Known) -> int | None:
    """The last point, then the first, then the middle of the longest untried stretch."""
    if size == 0:
        return None
    last = size - 1
    if last not in known:
        return last
    if 0 not in known:
        return 0
    return _middle(0, last, known)


def _outward(size: int, known: Known) -> int | None:
    """The next point in the search for a pass beyond the outermost failures.

    One try at the end settles a side that fails all the way. But once the short side is settled
    so, any change is on the long side, and halving towards its end saves that try.
    """
    origin = next(point for point in known if known[point])
    points = _points_with_evidence(known)
    last = size - 1
    below = _Side(length=origin, outermost=points[0], beyond=_BEFORE_FIRST, end=0)
    above = _Side(length=last - origin, outermost=points[-1], beyond=size, end=last)

    short_side_fails = False
    for side in sorted([below, above]):  # the shorter one first
        if not known[side.outermost]:
            continue
        if side.end not in known and not short_side_fails:
            return side.end
        low, high = sorted([side.outermost, side.beyond])
        point = _middle(low, high, known)
        if point is not None:
            return point
        # An origin at an end has an empty side, which says nothing of the other.
        short_side_fails = origin not in (0, last)
    return None
