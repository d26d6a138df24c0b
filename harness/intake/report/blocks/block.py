"""The typed pieces that a report is cut into."""

from __future__ import annotations

from enum import Enum

from harness.record import Record


class Kind(Enum):
    """What a block holds."""

    CODE = "code"  # Python that parses
    SESSION = "session"  # Python at a prompt, with what the prompt showed
    FRAGMENT = "fragment"  # Python that does not parse
    SHELL = "shell"  # commands, with what they printed
    FILE = "file"  # text in another language, such as a tool's settings
    OUTPUT = "output"  # anything else in a fence, and a traceback
    PROSE = "prose"


class Label(Enum):
    """What the words before a block say of it."""

    NONE = "none"
    BAD = "bad"  # it shows the bug
    GOOD = "good"  # it works, or is what the reporter expects
    WORKAROUND = "workaround"


class Step(Record, frozen=True):
    """One statement or command, and what the report shows as its result."""

    source: str
    line: int
    shown: str = ""
    is_timed: bool = False  # whether it stood after IPython's %timeit


class Block(Record, frozen=True):
    """A run of a report's lines that are of one kind."""

    kind: Kind
    text: str
    line: int  # its first, counted from 1
    end: int  # its last
    steps: tuple[Step, ...] = ()
    label: Label = Label.NONE
    lead: str = ""  # the sentence that introduces it
    filename: str | None = None  # the name that the report gives it
    is_inline: bool = False  # whether it stood in backticks, within a sentence
    is_cut: bool = False  # whether a part of it was not read, since the report is so long
    repairs: tuple[str, ...] = ()  # what was changed to make it parse
    echo_of: str | None = None  # the failing test whose source pytest printed here

    @property
    def is_python(self) -> bool:
        return self.kind in (Kind.CODE, Kind.SESSION)
