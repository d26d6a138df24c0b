"""What differs between two runs of one cell. It is found by running, and never by its looks."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from harness.model.outputs.content import NUMBER, Content, Line, Numbers
from harness.record import Record

# The last digits of a result may depend on the order of threads. Beside such jitter, a far larger
# difference still counts. Any other noisy number, such as a clock's, may have any value.
MARGIN = 1000
_JITTER_RELATIVE = 1e-5
_JITTER_AT_MOST = 1e-3
_JITTER_NEAR_ZERO = 1e-12
# Among so many noisy numbers of one line or column, the others may have repeated by chance.
_ENOUGH_TO_DOUBT_THE_REST = 3
_MOST_LINES_ALIGNED = 5000
_MARK = "<noise>"
_NUMBER = re.compile(NUMBER, re.VERBOSE | re.ASCII)


class Noisy(Record, frozen=True):
    """An output of a cell's first attempt, with how far each part of it moved in the others."""

    content: Content
    spreads: list[Numbers | None]  # for each line; None if even its words differed

    def lines(self) -> Iterator[tuple[Line, Numbers | None]]:
        return zip(self.content.lines, self.spreads, strict=True)

    @property
    def masked(self) -> str:
        """Its text, with a mark in place of what is mere noise."""
        return "\n".join(_masked(line, spread) for line, spread in self.lines())


def with_noise(first: Content, others: Sequence[Content]) -> Noisy:
    spreads: list[Numbers | None] = [np.zeros_like(line.numbers) for line in first.lines]
    for other in others:
        twins = _twins(first.lines, other.lines)
        for place, (line, spread) in enumerate(zip(first.lines, spreads, strict=True)):
            if spread is None or place not in twins:
                spreads[place] = None
            else:
                spreads[place] = np.maximum(spread, _spread(line.numbers, twins[place].numbers))
    _spread_further(first.lines, spreads)
    return Noisy(first, spreads)


def distance(one: Numbers, other: Numbers) -> Numbers:
    """Two NaNs are equal, and a NaN is infinitely far from any number."""
    with np.errstate(all="ignore"):
        apart = np.where(np.isnan(one - other), np.inf, np.abs(one - other))
    return np.where((one == other) | (np.isnan(one) & np.isnan(other)), 0, apart)


def _spread(one: Numbers, other: Numbers) -> Numbers:
    apart = distance(one, other)
    jitter = np.clip(_JITTER_RELATIVE * np.abs(one), _JITTER_NEAR_ZERO, _JITTER_AT_MOST)
    return np.where((apart == 0) | (apart <= jitter), apart, np.inf)


def _twins(lines: Sequence[Line], others: Sequence[Line]) -> dict[int, Line]:
    """By a line's place, the other run's line that has the same words."""
    if len(lines) == len(others) or len(lines) + len(others) > _MOST_LINES_ALIGNED:
        pairs = enumerate(zip(lines, others, strict=False))
        return {place: other for place, (line, other) in pairs if line.words == other.words}
    own_words, other_words = ([line.words for line in some] for some in (lines, others))
    blocks = difflib.SequenceMatcher(
        None, own_words, other_words, autojunk=False
    ).get_matching_blocks()
    return {own + step: others[their + step] for own, their, size in blocks for step in range(size)}


def _spread_further(lines: Sequence[Line], spreads: Sequence[Numbers | None]) -> None:
    """Gives a whole line or column its largest spread, where much of it is noisy."""
    alike: dict[Hashable, list[Numbers]] = defaultdict(list)
    for line, spread in zip(lines, spreads, strict=True):
        if spread is not None and spread.size:
            if np.count_nonzero(spread) >= _ENOUGH_TO_DOUBT_THE_REST:
                spread[:] = spread.max()
            alike[line.words].append(spread)
    for rows in alike.values():
        table = np.stack(rows)
        is_doubted = np.count_nonzero(table, axis=0) >= _ENOUGH_TO_DOUBT_THE_REST
        for row in rows if is_doubted.any() else ():
            row[is_doubted] = table[:, is_doubted].max(axis=0)


def _masked(line: Line, spread: Numbers | None) -> str:
    if spread is None:
        return _MARK
    is_lost = iter(np.isinf(spread))
    return _NUMBER.sub(lambda found: _MARK if next(is_lost, False) else found[0], line.text or "")
