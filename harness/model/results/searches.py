"""What searches find. These structures are the JSON of `bisect`, `explain` and `shrink`."""

from __future__ import annotations

from typing import Literal

from msgspec import field

from harness.model.results.run import CellResult, Culprit
from harness.record import Record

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


class Intake(Record, frozen=True, kw_only=True):
    """What is known of an imported case beside its runs, for the reply."""

    case: str
    bug_id: str = field(name="question")  # as in `Case`
    tried: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()  # for the reporter
    unfinished: tuple[str, ...] = ()  # the steps of `triage` for which the time ran out
