"""The answer to a bug report. These structures are JSON: add fields, and rename none."""

from __future__ import annotations

import enum
from typing import Literal

from harness.model.results.run import CellResult, Culprit, Difference
from harness.model.results.searches import WriterNotes
from harness.record import Record

AnswerOutcome = Literal[
    "reproduced", "unconfirmed", "not_reproduced", "needs_information", "no_answer"
]
ClaimKind = Literal[
    "broke", "fixed", "changed", "still_fails", "fixed_unreleased", "depends_on", "workaround"
]


class Behaviour(enum.Enum):
    """What a cell shows of a bug. A verdict tells less: `pass` only says the symptom is absent."""

    FAILS = "fails"
    RIGHT = "right"
    CHANGED = "changed"  # the script ran and did something else, which may be just as wrong
    UNKNOWN = "unknown"


class Evidence(Record, frozen=True):
    """The reasons to take a failure for a bug of the subject."""

    contrast: bool = False  # the same script is right in another environment
    quoted: bool = False  # the report shows what the run showed
    through_subject: bool = False  # it came from the subject's code, or from below it

    @property
    def is_enough(self) -> bool:
        return self.contrast or (self.quoted and self.through_subject)


class Side(Record, frozen=True):
    """One cell, as an answer cites it."""

    cell: CellResult
    behaviour: Behaviour
    shows: str  # how it ended, in one line
    release: str | None = None  # of the subject


class Claim(Record, frozen=True):
    """One statement about a bug, and the stored cells that it rests on."""

    kind: ClaimKind
    axis: str
    before: str | None
    after: str | None
    commit: str | None = None  # the hash of the commit that made the change
    conditions: dict[str, str] = {}  # the axes in which its cells differ from the case's base
    cells: tuple[str, ...] = ()  # their ids
    outputs: tuple[str, ...] = ()  # how `before` and `after` ended
    attempts: int = 0  # how many clean ones its passing side had
    stand_in: str | None = None  # a runner that only imitates its system, such as Wine
    is_exact: bool = False  # whether `after` is known to be the next value after `before`
    between: tuple[str, ...] = ()  # the values in between, as far as they are known
    culprits: tuple[Culprit, ...] = ()  # what was seen to make the difference
    also_moved: tuple[Culprit, ...] = ()  # what differs too, and was not told apart from it
    days: dict[str, str] = {}  # by value
    yanked: tuple[str, ...] = ()
    lacking: tuple[str, ...] = ()  # for a fix, the last releases of maintained series that fail
    command: str | None = None  # for a workaround
    is_proposed: bool = False  # `after` is a change that was compared, and no release
    differences: tuple[Difference, ...] = ()  # the size of a change that `--on-output` found


class Answer(Record, frozen=True, kw_only=True):
    """All that is known about a bug."""

    case: str
    outcome: AnswerOutcome
    evidence: Evidence = Evidence()
    claims: tuple[Claim, ...] = ()
    headline: Side | None = None  # the cell that the outcome is told of
    base: Side | None = None  # the case's base, if that does not fail and the headline does
    newest: Side | None = None  # the subject's newest release
    failing_line: str | None = None  # of the script
    swapped: dict[str, str] = {}  # by axis, the reported values that the headline does not have
    oldest_failing: str | None = None  # release, if a bisect met no earlier one that differs
    releases_tried: tuple[int, int] | None = None  # so many of so many, if those are not all
    fault: str | None = None  # why there is no answer
    questions: tuple[str, ...] = ()  # for the reporter
    unfinished: tuple[str, ...] = ()  # what the time ran out for
    failed: tuple[str, ...] = ()  # what a search ended in an error for
    left_out: tuple[str, ...] = ()  # as in `CaseRecord`
    writer: WriterNotes | None = None  # if one was asked
    is_of_outputs: bool = False  # the case has no symptom, and its outputs were compared

    def first(self, kind: ClaimKind) -> Claim | None:
        return next((claim for claim in self.claims if claim.kind == kind), None)
