"""What searches find. These structures are stored, and are the JSON of their commands."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Literal

from msgspec import field

from harness.model.results.history import ReleaseHistory
from harness.model.results.run import CellResult, Culprit, Difference
from harness.record import Record

if TYPE_CHECKING:
    from harness.model.case.definition import Case

WriterOutcome = Literal["needs_information", "not_a_bug"]

DEFAULT_MAX_RUNS = 100  # of `repro explain`

# The exit codes of a search.
_FOUND = 0
_NOT_FOUND = 1
_NOTHING_RAN = 3


class Edge(Record, frozen=True):
    """Two neighbouring values of an axis, between which the verdict changes."""

    change: Literal["broke", "fixed"]
    before: str
    after: str
    untested: tuple[str, ...] = ()
    culprits: tuple[Culprit, ...] = ()
    companions: tuple[Culprit, ...] = ()  # what had to move with the culprits
    days: dict[str, str] = {}  # by value, the day of its upload or commit
    links: tuple[str, ...] = ()
    yanked: tuple[str, ...] = ()  # among `before`, `after` and `untested`
    pre_releases: tuple[str, ...] = ()  # those in between, which only `--pre` tries
    outputs: tuple[str, str] | None = None  # with `--on-output`, those of `before` and `after`
    next_command: str = ""  # that goes on from these two releases to the guilty commit
    commits: tuple[str, ...] = ()  # the two on either side of the guilty commit's change
    instead: str | None = None  # what the passing side shows, if it is not known to be right
    differences: tuple[Difference, ...] = ()  # with `--on-output`


class Bisection(Record, frozen=True, kw_only=True):
    """Where along one axis a bug appears or goes away."""

    axis: str
    probes: int  # how many distinct cells the search asked for
    untested: tuple[str, ...] = ()
    edges: tuple[Edge, ...] = ()
    case: str = ""
    verdicts: dict[str, str] = {}  # by value
    reasons: dict[str, str] = {}  # by value, why it is `untested`
    values: int = 0
    runner: str = "local"
    learnt_symptom: str | None = None
    failure_rate: float | None = None
    repeats: int = 1
    confidence: float | None = None  # for a flaky bug, the chance that no pass was luck
    notes: tuple[str, ...] = ()
    command: str = ""
    on_output: bool = False  # then `fail` stands for the base cell's output, and `pass` for another
    bug_id: str = field(default="", name="question")  # as in `Case`
    is_cut_short: bool = False  # the time ran out, so an edge may be wide and have no culprit
    cells: dict[str, CellResult] = {}  # by value, and by commit for the edges' `commits`
    history: ReleaseHistory | None = None  # if the values are releases
    branch: str | None = None  # the default branch, if the values are its unreleased commits

    @property
    def exit_code(self) -> int:
        if self.edges:
            return _FOUND
        if any(verdict in ("pass", "fail", "error") for verdict in self.verdicts.values()):
            return _NOT_FOUND
        return _NOTHING_RAN


class Factor(Record, frozen=True):
    """An axis on which another value fixes the bug."""

    axis: str
    failing: str | None
    passing: str | None
    # The changes without which this one is no fix, or cannot be installed.
    together_with: tuple[Culprit, ...] = ()
    builds: str | None = None  # as in `Culprit`
    cell: CellResult | None = None  # the one that passes
    instead: str | None = None  # as in `Edge`


class Workaround(Record, frozen=True):
    """An install that was tried as it is typed, in a new environment, and was right."""

    requirements: tuple[str, ...]  # the words after `pip install`
    axis: str  # of the package that it moves
    cell: CellResult

    @property
    def command(self) -> str:
        return shlex.join(["pip", "install", *self.requirements])


class Explanation(Record, frozen=True, kw_only=True):
    """Which axes a bug depends on."""

    factors: tuple[Factor, ...] = ()
    cleared: tuple[str, ...] = ()  # axes that made no difference
    case: str = ""
    tried: dict[str, dict[str, str]] = {}  # each axis's values, with their verdicts
    undecided: dict[str, str] = {}  # axes that gave no evidence, each with the reason
    untried: dict[str, tuple[str, ...]] = {}  # what `--max-runs` cut off
    pin: str | None = None  # a requirement that fixes the bug today
    runs: int = 0
    runner: str = "local"
    learnt_symptom: str | None = None
    command: str = ""
    bug_id: str = field(default="", name="question")  # as in `Case`
    # Not cleared: it fails with their other values, but one move may have hidden another's fix.
    together: tuple[str, ...] = ()
    fails_in: CellResult | None = None
    workaround: Workaround | None = None  # `pin`, as it was tried

    @property
    def exit_code(self) -> int:
        return _FOUND if self.factors else _NOT_FOUND


class Shrunk(Record, frozen=True, kw_only=True):
    """The smallest script and set of packages that were found to show a bug."""

    case: str
    script: str
    lines_before: int
    lines_after: int
    packages: dict[str, str]
    dropped: tuple[str, ...] = ()
    passes_in: dict[str, str] | None = None
    runs: int = 0
    stopped: str | None = None  # `budget` or `interrupted`, if the search ended early
    bug_id: str = field(default="", name="question")  # as in `Case`
    fails_in: CellResult | None = None  # the cell in which each cut was checked


class WriterNotes(Record, frozen=True):
    """What came of asking a writer, beside its scripts. None of it is evidence."""

    refusals: tuple[str, ...] = ()  # why each of its unusable answers was not run
    outcome: WriterOutcome | None = None  # if it sees no bug to run
    has_failed: bool = False  # its command ended in an error


class Need(Record, frozen=True):
    """What a report's script lacks to show its bug here."""

    what: str  # completes "It needs ..."
    stops_it: bool = False  # on any release, so that no other is worth a try


class Intake(Record, frozen=True, kw_only=True):
    """What the import knew of a case, and the case's files do not say."""

    case: str
    bug_id: str = field(name="question")  # as in `Case`
    tried: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()  # for the reporter
    unfinished: tuple[str, ...] = ()  # what the time ran out for
    is_quoted: bool = True  # whether the report shows the symptom
    reported: dict[str, str] = {}  # by axis, what the report says that the reporter had
    cell: CellResult | None = None  # how the case ended when the import tried it
    right_cell: CellResult | None = None  # another environment, in which the import saw it right
    writer: WriterNotes | None = None
    fault: str | None = None  # of this machine or the network, which kept candidates from running
    need: Need | None = None  # as a sweep saw it
    # Hashes, by which a second `triage` knows its own report and whether the case was edited.
    report: str = ""
    submission: str = ""  # of what `--script` gave
    files: dict[str, str] = {}

    def is_edited(self, case: Case) -> bool:
        """Whether the case's files are no longer those that the import wrote."""
        return case.summary.files != self.files


class FollowUp(Record, frozen=True, kw_only=True):
    """What a triage found out beside its run and its searches."""

    case: str
    bug_id: str  # as in `Case`
    cells: tuple[CellResult, ...] = ()  # the failing one, the newest release and a pre-release
    workarounds: tuple[Workaround, ...] = ()
    unfinished: tuple[str, ...] = ()  # the steps for which the time ran out
    failed: tuple[str, ...] = ()  # those that ended in an error


class Proposal(Record, frozen=True, kw_only=True):
    """How a case fared before and after a change that is no release."""

    case: str
    bug_id: str  # as in `Case`
    axis: str
    before: str  # both for people
    after: str
    commit: str | None = None  # of `after`
    pairs: tuple[tuple[CellResult, CellResult], ...] = ()


Finding = Bisection | Explanation | Shrunk | Intake | FollowUp | Proposal
