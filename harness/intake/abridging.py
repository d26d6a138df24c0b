"""Cutting a huge report down to the parts worth reading, so that any report is read in seconds.

Such a report is mostly a log. Its start and end are kept, and of its middle what lies around the
signs of code, a failure or a version.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_KEPT_AT_EACH_END = 50_000
_KEPT_OF_THE_MIDDLE = 100_000
MOST_CHARACTERS_READ = 2 * _KEPT_AT_EACH_END + _KEPT_OF_THE_MIDDLE

_KEPT_BEFORE_A_SIGN = 300
_KEPT_AFTER_A_SIGN = 3000
_COMPARED_LENGTH = 60
_SIGN = re.compile(
    r"```|>>> |import |Traceback|Error\b|Exception\b|[Vv]ersion|\w==\d|fault|Killed|exit code|版本"
)
_NUMBER = re.compile(r"\d+")


def abridge(text: str) -> str:
    """The text, less what is not read. Every line break stays, so line numbers hold."""
    if len(text) <= MOST_CHARACTERS_READ:
        return text
    parts = []
    done = 0
    for start, end in _kept_spans(text):
        start = max(start, done)
        parts.append("\n" * text.count("\n", done, start))
        parts.append(text[start:end])
        done = max(done, end)
    return "".join(parts)


def _kept_spans(text: str) -> Iterator[tuple[int, int]]:
    tail = len(text) - _KEPT_AT_EACH_END
    yield 0, _KEPT_AT_EACH_END

    room = _KEPT_OF_THE_MIDDLE
    kept_until = _KEPT_AT_EACH_END
    seen = set()
    for sign in _SIGN.finditer(text, _KEPT_AT_EACH_END, tail):
        # A log repeats its lines with other numbers.
        shape = _NUMBER.sub("", text[sign.start() : sign.start() + _COMPARED_LENGTH])
        if shape in seen:
            continue
        seen.add(shape)
        start = max(kept_until, sign.start() - _KEPT_BEFORE_A_SIGN)
        kept_until = sign.start() + _KEPT_AFTER_A_SIGN
        room -= kept_until - start
        if room < 0:
            break
        yield start, kept_until

    yield tail, len(text)
