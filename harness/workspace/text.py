"""Text files as people save them."""

from __future__ import annotations

import importlib.util
import io
import re
import tokenize

import chardet

from harness.model.text.display import unify_line_ends

_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
    "gb18030",  # a superset of GBK
    "cp1252",
)
_NOT_TEXT = "this is not a text file. Save it as UTF-8."
_CHARACTERS_PER_STRAY = 10
_DOS_END_OF_FILE = "\x1a"

# chardet rules GBK out where under 5% of a file is Chinese, as in a case with a Chinese title.
# It also calls ASCII binary if it has colour codes, or starts like an image ("BM = 1").
# So it is shown the file without its runs of ASCII, which say nothing of the encoding.
_ASCII_RUN = re.compile(
    rb"""
    (?<! [^\x01-\x7f] )  # the byte on each side of other text stays: it may be half a character
    (?:
        [\x01-\x7f]+ \Z
      | (?: [\x01-\x7f]{4} )+ (?! [^\x01-\x7f] )  # in fours, so that UTF-16 stays aligned
    )
    """,
    re.VERBOSE,
)


class StrayBytes(ValueError):
    """A file is UTF-8, but for a few bytes. `text` has U+FFFD in their place."""

    def __init__(self, text: str) -> None:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        super().__init__(
            f"line {line} holds bytes that are not UTF-8, unlike the rest of the file."
        )
        self.text = text


def decode(data: bytes) -> str:
    """Reads UTF-8, UTF-16, UTF-32, GBK or Windows-1252, with any line ends.

    Raises ValueError for a binary file, and StrayBytes for one that mixes encodings.
    """
    sample = _ASCII_RUN.sub(b"", data)
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    text = data.decode(encoding or "utf-8", "replace")
    if "\0" in text or encoding is None:
        raise ValueError(_NOT_TEXT)

    as_utf8 = data.decode("utf-8-sig", "replace")
    strays = as_utf8.count("\ufffd") - data.count("\ufffd".encode())
    valid = sum(not character.isascii() for character in as_utf8) - strays
    # Windows-1252 never makes valid UTF-8 by chance. GBK does, now and then.
    is_mostly_utf8 = valid > (strays if encoding == "gb18030" else 0)
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    if not is_wide and strays * _CHARACTERS_PER_STRAY > len(as_utf8) and "\ufffd" in text:
        raise ValueError(_NOT_TEXT)
    if strays and not is_wide and (is_mostly_utf8 or "\ufffd" in text):
        raise StrayBytes(unify_line_ends(as_utf8))
    return unify_line_ends(text).lstrip("\ufeff").rstrip(_DOS_END_OF_FILE)


def runnable(source: bytes) -> bytes:
    """A script in an encoding that Python reads. One that it reads already is left as it is."""
    if _python_can_read(source):
        return source
    try:
        return _without_declaration(decode(source)).encode()
    except ValueError:
        return source


def source_text(source: bytes) -> str:
    """A script as Python reads it, fit to be saved as UTF-8. Raises ValueError if Python cannot."""
    if not _python_can_read(source):
        raise ValueError(_NOT_TEXT)
    return _without_declaration(importlib.util.decode_source(source))


def _without_declaration(text: str) -> str:
    """For a script that becomes UTF-8, whatever its first two lines declare (PEP 263)."""
    lines = text.split("\n")
    for number, line in enumerate(lines[:2]):
        if tokenize.cookie_re.match(line):
            lines[number] = "#"
    return "\n".join(lines)


def _python_can_read(source: bytes) -> bool:
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
        return "\0" not in source.decode(encoding)
    except (SyntaxError, UnicodeDecodeError):
        return False
