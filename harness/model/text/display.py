"""Making any text fit to be shown."""

from __future__ import annotations

import re

# ESC[31m, or ESC]0;title BEL
_TERMINAL_SEQUENCE = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                       # colours and cursor moves (CSI)
    | \x1b \] [^\x07\x1b\n]{0,2000} (?: \x07 | \x1b\\ )  # window titles and links (OSC)
    | \x1b [()] [0-9A-Z]                               # a character set, as `tput sgr0` chooses
    """,
    re.VERBOSE,
)
_UNPRINTABLE = re.compile(
    "["
    "\x00-\x08\x0b-\x1f\x7f-\x9f"  # control characters, but for tab and newline
    "\u202a-\u202e\u2066-\u2069"  # marks that change the direction of text
    "\ud800-\udfff"  # lone surrogates, which UTF-8 cannot hold
    "\ufffe\uffff"  # non-characters, which XML cannot hold
    "]"
)
# git+https://example.org/lib@0123456789abcdef0123456789abcdef01234567
_COMMIT_AT_END = re.compile(r"\b(?P<short>[0-9a-f]{10})[0-9a-f]{30}$")
_ELLIPSIS = "..."
# A huge text is cut before it is split into words, with this much room for its white space.
_CHARACTERS_READ_PER_COLUMN = 20


def plain(text: str) -> str:
    """The text without colour codes, and with any other control character spelt out."""
    return _UNPRINTABLE.sub(_spell_out, without_terminal_codes(text))


def without_terminal_codes(text: str) -> str:
    """The text that a terminal would show. Each state of a progress bar becomes a line."""
    return unify_line_ends(_TERMINAL_SEQUENCE.sub("", text))


def _spell_out(found: re.Match[str]) -> str:
    return ascii(found[0]).strip("'")


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def count(number: int, noun: str) -> str:
    """`1 cell`, or `2,000 cells`."""
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"


def short_value(value: str) -> str:
    """A value with its commit hash, if it ends in one, abbreviated."""
    return _COMMIT_AT_END.sub(r"\g<short>", value)


def one_line(text: str, width: int = 200) -> str:
    """The start of a text, on one line of at most `width` characters."""
    start = text[: width * _CHARACTERS_READ_PER_COLUMN]
    line = " ".join(start.split())
    if len(line) <= width:
        return line
    return line[: width - len(_ELLIPSIS)] + _ELLIPSIS


def describe_seconds(seconds: float) -> str:
    """An estimate, as roughly as it is known: `40 s`, `12 min` or `2.5 h`."""
    if seconds < 90:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
