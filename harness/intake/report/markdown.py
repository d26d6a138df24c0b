"""A report's Markdown as GitHub renders it: fenced code is untouched, and comments are not there.

No line moves, so that a line's number is the one in the report.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.model.text.source import parse
from harness.record import Record

# What a copy from a web page leaves in prose, and what it stood for.
_WEB_LEFTOVERS = {
    "\N{NO-BREAK SPACE}": " ",
    "\N{ZERO WIDTH SPACE}": "",
    "&gt;": ">",
    "&lt;": "<",
    "&quot;": '"',
    "&#39;": "'",
    "&nbsp;": " ",
}

# ^[[0;31m
_COLOUR_CODE = re.compile(
    r"""
    # any terminal code, after its escape character or what pasting made of that
      (?: \x1b | \^\[ | ␛ | \\x1b | \\u001b | \ufffd ) \[ [0-9;?]{0,30} [A-Za-z]
    # a colour, or a reset, that has lost its escape character
    | \[ (?: [01]; )? [34][0-9] (?: ;[0-9]{1,3} ){0,4} m
    | \[ 0?0 m
    """,
    re.VERBOSE,
)

# The start of "> > a quoted line"
_QUOTE_MARKS = re.compile(
    r"""
    ^ [ ]{0,3}
    (?:
        > (?! >> (?! > ) )  # but not Python's prompt, >>>
        [ ]?
    ){1,8}
    """,
    re.VERBOSE,
)

_PROMPT = re.compile(r"\s*(?:>>>|\.\.\.) ")

# A comment that starts a line may hold blank lines and need not end. One in a paragraph may not.
_COMMENT = re.compile(
    r"""
      (?P<code> (?<!`) (?P<ticks> `{1,3} ) [^`\n]{1,2000} (?P=ticks) )
    | ^ [ ]{0,3} <!-- .*? (?: --> | \Z )
    | <!-- (?: (?! \n\n | <!-- ) . )*? -->
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)

# For the parser only comments are HTML: a fence right after <details> is code to its author.
_OTHER_HTML = re.compile(r"<(?!!--)")
_STAND_IN = "\U0010fffd"  # a character for private use


class Fence(Record, frozen=True):
    """A fenced block of Markdown, whose content is `lines[start:end]` less their indentation."""

    language: str
    start: int
    lines: tuple[str, ...]

    @property
    def end(self) -> int:
        return self.start + len(self.lines)


class Rendered(Record, frozen=True):
    """A report's lines, and the fences among them."""

    lines: list[str]
    fences: list[Fence]


def as_rendered(text: str) -> Rendered:
    fences = list(_fences(text))
    raw = text.split("\n")
    lines: list[str] = []
    for fence in fences:
        lines += _prose(raw[len(lines) : fence.start])
        lines += fence.lines
    lines += _prose(raw[len(lines) :])
    return Rendered(lines, fences)


def _fences(text: str) -> Iterator[Fence]:
    from markdown_it import MarkdownIt  # slow to load, and only an import needs it

    parser = MarkdownIt("zero", {"html": True}).disable("inline")
    parser.enable(["fence", "list", "blockquote", "html_block"])
    for token in parser.parse(_OTHER_HTML.sub(_STAND_IN, text)):
        if token.type == "fence" and token.map and token.content:
            language, *_ = token.info.lower().split() or [""]
            content = token.content.replace(_STAND_IN, "<").removesuffix("\n")
            yield Fence(language, token.map[0] + 1, _fenced_lines(content))


def _fenced_lines(content: str) -> tuple[str, ...]:
    """Code stays as it is. From output, a terminal's colours are taken off."""
    lines = content.split("\n")
    if parse(content):
        return tuple(lines)
    return tuple(one if _PROMPT.match(one) else _COLOUR_CODE.sub("", one).rstrip() for one in lines)


def _prose(lines: list[str]) -> list[str]:
    if not lines:
        return []

    def without_comment(found: re.Match[str]) -> str:
        return found["code"] or "\n" * found[0].count("\n")

    text = _COLOUR_CODE.sub("", _COMMENT.sub(without_comment, "\n".join(lines)))
    for leftover, character in _WEB_LEFTOVERS.items():
        text = text.replace(leftover, character)
    return [_QUOTE_MARKS.sub("", line).rstrip() for line in text.split("\n")]
