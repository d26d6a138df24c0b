"""A report's text, tidied without moving a line, and the facts that readers find in it."""

from __future__ import annotations

import bisect
import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

from packaging.utils import canonicalize_name

from harness.intake.names import names
from harness.intake.report.markdown import Fence, Rendered, as_rendered
from harness.model.case.axis import Axis, package_key
from harness.model.text.display import unify_line_ends
from harness.record import Record

# The readers build their patterns from NAME, VERSION and PYTHON, so these capture no group.
# They are bounded, and anchored by what comes before them, so that no search goes back over a
# long line.

# scikit-learn
NAME = r"(?<![\w.-])[A-Za-z][A-Za-z0-9._-]{0,60}"

# 2.1.0rc1.dev20230801+cu118
_RELEASE = r"\d{1,4}(?:\.\d{1,8}){1,4}"
_PRE_RELEASE = r"(?:(?:a|b|rc)\d{1,3})?"
_POST_AND_DEV = r"(?:\.(?:post|dev)\d{1,10}){0,2}"
_LOCAL_LABEL = r"(?:\+[A-Za-z0-9.]{0,30}[A-Za-z0-9])?"
VERSION = _RELEASE + _PRE_RELEASE + _POST_AND_DEV + _LOCAL_LABEL

# 3.8, or 3.11.4
PYTHON = r"[23]\.\d{1,2}(?:\.\d{1,2})?(?!\d)"

# Tables for `str.translate`.
STRAIGHT_QUOTES = {
    ord("‘"): "'",
    ord("’"): "'",
    ord("“"): '"',
    ord("”"): '"',
}
_PLAIN_PUNCTUATION = STRAIGHT_QUOTES | {ord("\N{MINUS SIGN}"): "-", ord("\N{ZERO WIDTH SPACE}"): ""}


# - [x] numpy 1.26.4
_CHECK_BOX = re.compile(
    r"^ [ ]{0,8} (?: [-*+] [ ] )? (?: \[ (?P<mark> [ xX] ) \] | (?P<box> [☐☑☒✅] ) ) [ ]",
    re.VERBOSE,
)
# The colon of "KeyError：'x'", which stands for a colon and a blank.
_FULL_WIDTH_COLON = re.compile(r"：[ ]?")

# The first that matches wins, so "WSL on Windows 11" is Linux.
_PLATFORM_WORDS = {
    "linux": r"""
          wsl | linux | ubuntu | debian | centos | fedora | red[ ]?hat | rhel | alpine | suse
        | colab | aistudio  # hosted notebooks
    """,
    "macos": r"mac[ ]?os | os[ ]?x\b | darwin | macbook | \bmac\b",
    "windows": r"""
        (?<! [a-z] ) win
        (?: dows | \s? (?: 7 | 8 | 10 | 11 | 32 | 64 ) | _amd64 )
    """,
}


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


class Weight(IntEnum):
    """How far a fact can be trusted."""

    WORKED = 0  # a version that is named, but not as the failing one
    HINT = 1  # indirect evidence, such as "core dumped" for Linux
    PROSE = 2  # a person's statement
    PATH = 3  # a file's path, or another aside in a tool's output
    TOOL = 4  # the output of a tool such as `pip list`
    BUILD = 5  # what a framework says that it was built with


class Fact(Record, frozen=True):
    """One thing that a report says about the reporter's environment."""

    what: str  # python, platform, cuda, driver, gpu, conda, conda.NAME or packages.NAME
    value: str  # for `conda`, the name of a package that came from there
    line: int  # counted from 1
    weight: Weight
    reader: str = ""  # the name of the reader that found it

    @property
    def package(self) -> str | None:
        """The package's name, if the fact is about one."""
        axis = Axis.parse(self.what)
        return axis.name if axis.is_package else None


class Report(Record, dict=True):
    """A bug report's text, in the forms that the readers need. All have the same line numbers."""

    original: str
    title: str | None = None  # an issue's
    source: str | None = None  # an issue's address
    day: str | None = None  # when an issue was opened
    others_from: int | None = None  # from this line on, other people than the reporter wrote
    repository: str | None = None  # an issue's, without its owner; or else the current project
    subject: str | None = None  # the package that it is about, if that is known before reading
    modules: set[str] = set()  # the top-level modules that it uses

    def is_by_others(self, line: int) -> bool:
        """Whether someone other than the reporter wrote a line."""
        if not self.others_from:
            return False
        return line >= self.others_from

    @cached_property
    def _rendered(self) -> Rendered:
        return as_rendered(abridge(unify_line_ends(self.original)))

    @property
    def lines(self) -> list[str]:
        """The lines that a reader sees on GitHub. Scripts are read from these."""
        return self._rendered.lines

    def is_cut(self, first: int, last: int) -> bool:
        """Whether any of these lines was left out of `lines`, wholly or in part, for its length."""
        return bisect.bisect_left(self._cut_lines, first) < bisect.bisect(self._cut_lines, last)

    @cached_property
    def _cut_lines(self) -> list[int]:
        whole = unify_line_ends(self.original)
        pairs = zip(whole.split("\n"), abridge(whole).split("\n"), strict=True)
        return [number for number, (old, new) in enumerate(pairs, start=1) if old != new]

    @cached_property
    def text(self) -> str:
        """The text that facts are read from: `lines`, with plain characters for fancy ones."""
        text = "\n".join(_as_plain_lists(self.lines))
        text = _FULL_WIDTH_COLON.sub(": ", text)
        text = unicodedata.normalize("NFKC", text)  # full-width letters and punctuation
        text = text.replace(r"\_\_", "__")  # Markdown's escapes, as in \_\_version\_\_
        return text.translate(_PLAIN_PUNCTUATION)

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0]
        for line in self.text.split("\n"):
            starts.append(starts[-1] + len(line) + len("\n"))
        return starts

    def line_at(self, offset: int) -> int:
        """The number of the line that holds an offset in `text`."""
        return bisect.bisect(self._line_starts, offset)

    @property
    def fences(self) -> list[Fence]:
        return self._rendered.fences

    @cached_property
    def fenced(self) -> set[int]:
        """The numbers of the lines inside fenced blocks, counted from 1."""
        numbers: set[int] = set()
        for fence in self.fences:
            numbers.update(range(fence.start + 1, fence.end + 1))
        return numbers

    def find(self, pattern: str, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
        """Each match of a verbose pattern in `text`. `^` and `$` match at every line."""
        if end is None:
            end = len(self.text)
        compiled = re.compile(pattern, re.MULTILINE | re.ASCII | re.VERBOSE)
        return compiled.finditer(self.text, start, end)

    def before(self, found: re.Match[str], length: int) -> str:
        """The text just before a match."""
        return self.text[max(0, found.start() - length) : found.start()]

    def fact(self, what: str, value: str, found: re.Match[str], weight: Weight) -> Fact:
        """A fact on the line where a match ends."""
        line = self.line_at(found.end() - 1)
        return Fact(what, value, line, weight)

    def package(self, found: re.Match[str], weight: Weight, name: str | None = None) -> Fact:
        """A fact from a match's groups `name` and `version`. `name` is PyPI's."""
        name = canonicalize_name(name or found["name"])
        if name == "python":  # many lists of packages hold Python itself
            return self.fact("python", found["version"], found, weight)
        return self.fact(package_key(name), found["version"], found, weight)

    @cached_property
    def spoken(self) -> set[str]:
        """The words that name a package in this report: well-known ones, and its modules."""
        modules = {_as_spoken(module) for module in self.modules}
        third_party = modules - names().own
        subject = {self.subject} if self.subject else set()
        return names().spoken | third_party | subject

    def knows(self, word: str) -> bool:
        """Whether a word of the prose names a package."""
        return _as_spoken(word) in self.spoken


def _as_plain_lists(lines: list[str]) -> Iterator[str]:
    """Takes the boxes off check lists. If any is ticked, the others' entries are left out."""
    boxes = [_CHECK_BOX.match(line) for line in lines]
    any_is_ticked = any(box and _is_ticked(box) for box in boxes)
    for line, box in zip(lines, boxes, strict=True):
        if not box:
            yield line
        elif _is_ticked(box) or not any_is_ticked:
            yield f"- {line[box.end() :]}"
        else:
            yield ""


def _is_ticked(box: re.Match[str]) -> bool:
    return box["mark"] != " " and box["box"] != "☐"


def _as_spoken(word: str) -> str:
    return word.lower().replace("_", "-")


def platform_in(text: str) -> str | None:
    """The platform that a text such as "Ubuntu 22.04" names, if any."""
    for platform, pattern in _PLATFORM_WORDS.items():
        if re.search(pattern, text, re.IGNORECASE | re.ASCII | re.VERBOSE):
            return platform
    return None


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
