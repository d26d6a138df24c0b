"""A report's text, tidied without moving a line, and the facts that readers find in it."""

from __future__ import annotations

import bisect
import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from packaging.utils import canonicalize_name

from harness.intake.names import names
from harness.model.axis import Axis, package_key

# Bounded, and anchored by what comes before them, so that no search goes back over a long line.
NAME = r"(?<![\w.-])[A-Za-z][A-Za-z0-9._-]{0,60}"
VERSION = r"\d{1,4}(?:\.\d{1,8}){1,4}(?:(?:a|b|rc)\d{1,3})?(?:\.(?:post|dev)\d{1,10}){0,2}"
VERSION += r"(?:\+[A-Za-z0-9.]{0,30}[A-Za-z0-9])?"
PYTHON = r"[23]\.\d{1,2}(?:\.\d{1,2})?(?!\d)"
STRAIGHT_QUOTES = {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'}
_COLOURS = re.compile(
    r"(?:\x1b|\^\[|␛|\\x1b|\\u001b|\ufffd)\[[0-9;?]{0,30}[A-Za-z]"
    r"|\[(?:[01];)?[34][0-9](?:;[0-9]{1,3}){0,4}m|\[0?0m"
)
_QUOTE = re.compile(r"^ {0,3}(?:>(?!>>(?: |$)) ?){1,8}")
_FENCE = re.compile(r"\s{0,20}(?:[-*] )?(`{3,20}|~{3,20})\s{0,5}([\w+-]{0,20})\s{0,20}$")


class Weight(IntEnum):
    """How far a fact can be trusted.

    `WORKED` is a version that is named, but not as the failing one.
    """

    WORKED = 0
    HINT = 1
    PROSE = 2
    PATH = 3
    TOOL = 4
    BUILD = 5


@dataclass(frozen=True)
class Fact:
    """`what` is `python`, `platform`, `cuda`, `driver`, `gpu`, `conda` or `packages.NAME`.

    Lines count from 1.
    """

    what: str
    value: str
    line: int
    weight: Weight
    reader: str = ""

    @property
    def package(self) -> str | None:
        axis = Axis.parse(self.what)
        return axis.name if axis.is_package else None


@dataclass(frozen=True)
class Block:
    """A fenced block: its lines are `lines[start:end]`."""

    language: str
    start: int
    end: int


@dataclass
class Report:
    """Other people than the reporter wrote the lines from `others_from` on.

    `modules` are those that it imports.
    """

    original: str
    title: str | None = None
    source: str | None = None
    day: str | None = None
    others_from: int | None = None
    modules: set[str] = field(default_factory=set)

    @cached_property
    def lines(self) -> list[str]:
        """Without colour codes and quote marks: what scripts are read from."""
        text = _COLOURS.sub("", self.original).replace("\xa0", " ").replace("\u200b", "")
        for entity, character in (
            ("&gt;", ">"),
            ("&lt;", "<"),
            ("&quot;", '"'),
            ("&#39;", "'"),
            ("&nbsp;", " "),
        ):
            text = text.replace(entity, character)
        return [_QUOTE.sub("", line).rstrip() for line in re.split(r"\r\n?|\n", text)]

    @cached_property
    def text(self) -> str:
        """Also with plain characters for full-width ones, and without Markdown's escapes: what
        facts are read from.
        """
        text = unicodedata.normalize("NFKC", "\n".join(self.lines)).replace("\\_\\_", "__")
        return text.translate(STRAIGHT_QUOTES | {0x2212: "-"})

    @cached_property
    def _starts(self) -> list[int]:
        return list(
            itertools.accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0)
        )

    def line_at(self, offset: int) -> int:
        return bisect.bisect(self._starts, offset)

    @cached_property
    def blocks(self) -> list[Block]:
        found, opened = [], None
        for number, line in enumerate(self.lines):
            if fence := _FENCE.match(line):
                if opened is None:
                    opened = (fence[2].lower(), number + 1)
                else:
                    found.append(Block(*opened, number))
                    opened = None
        return [*found, Block(*opened, len(self.lines))] if opened else found

    @cached_property
    def fenced(self) -> set[int]:
        return {number + 1 for block in self.blocks for number in range(block.start, block.end)}

    def find(self, pattern: str, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
        return re.compile(pattern, re.MULTILINE | re.ASCII).finditer(
            self.text, start, len(self.text) if end is None else end
        )

    def fact(self, what: str, value: str, found: re.Match[str], weight: Weight) -> Fact:
        return Fact(what, value, self.line_at(found.end() - 1), weight)

    def package(self, name: str, version: str, found: re.Match[str], weight: Weight) -> Fact:
        """`name` is PyPI's. Python itself is in many lists of packages."""
        name = canonicalize_name(name)
        what = "python" if name == "python" else package_key(name)
        return self.fact(what, version, found, weight)

    @cached_property
    def spoken(self) -> set[str]:
        return (
            names().spoken
            | {module.lower().replace("_", "-") for module in self.modules} - names().own
        )

    def knows(self, word: str) -> bool:
        return word.lower().replace("_", "-") in self.spoken


def platform_in(text: str) -> str | None:
    for platform, pattern in (
        (
            "linux",
            r"wsl|linux|ubuntu|debian|centos|fedora|red ?hat|rhel|colab|aistudio|alpine|suse",
        ),
        ("macos", r"mac ?os|os ?x\b|darwin|macbook|\bmac\b"),
        ("windows", r"(?<![a-z])win(?:dows|\s?(?:7|8|10|11|32|64)|_amd64)"),
    ):
        if re.search(pattern, text, re.IGNORECASE | re.ASCII):
            return platform
    return None
