"""What a run records.

These structures are the JSON format: add fields with defaults, and rename none.
"""

from __future__ import annotations

import re
from typing import Literal

from harness.model.case.axis import Axis, conda_key, package_key
from harness.model.case.package_spec import as_version
from harness.model.results.downloads import Recorded
from harness.model.results.lock import Resolution, digest
from harness.record import Record

MISSING_MODULE = re.compile(r"No module named '(?P<module>[\w.]+)'")

Verdict = Literal["pass", "fail", "flaky", "error", "unbuildable", "skipped"]
Outcome = Literal["pass", "fail", "error"]
Role = Literal["control", "workaround"]
# Where else an exception can go unhandled.
Origin = Literal[
    "thread", "task", "child process", "test", "expected failure", "exit handler", "finaliser"
]
# The script's work is done, or goes on, in spite of an exception there.
HARMLESS_ORIGINS = ("expected failure", "exit handler", "finaliser")
RUN_FORMAT = 1
STDOUT = "<stdout>"  # its name among a cell's outputs

# The exit codes of a run.
_AS_EXPECTED = 0
_NEEDS_ATTENTION = 1
_NOTHING_RAN = 3
_INTERRUPTED = 130


class Raised(Record, frozen=True):
    """An exception, or a warning."""

    type: str
    message: str
    classes: tuple[str, ...] = ()  # its class and each base class, with their modules
    origin: Origin | None = None  # None for the main thread of the script's own process
    modules: tuple[str, ...] = ()  # of a warning: the top-level modules that were on the stack

    @property
    def missing_module(self) -> str | None:
        """The dotted name of the module that an import did not find."""
        found = MISSING_MODULE.search(self.message)
        return found["module"] if found else None


class Frame(Record, frozen=True):
    """One call on a crashed thread's native stack."""

    module: str  # the name of the shared library or program
    function: str | None = None
    package: str | None = None  # that installed the module


class Layout(Record, frozen=True):
    """What a case's folder holds beside the contents of its files. Each is named by its path."""

    empty_folders: tuple[str, ...] = ()
    links: dict[str, str] = {}  # each target is relative to its link
    modes: dict[str, int] = {}  # those that differ from a new file's or folder's


class SavedFile(Record, frozen=True):
    """A file that a script wrote into its working folder, or a figure that it showed."""

    name: str
    sha256: str
    size: int = 0
    is_kept: bool = False  # whether its content is stored with the run


class Attempt(Record, frozen=True):
    """One process, as observed."""

    exit_code: int | None = None
    raw_exit_code: int | None = None
    signal: str | None = None
    exception: Raised | None = None
    timed_out: bool = False
    seconds: float = 0.0
    peak_memory_mb: int = 0
    log: str | None = None  # a path in the run's folder
    outcome: Outcome = "error"
    status: str | None = None
    # The causes, contexts and group members of `exception`, and then other unhandled exceptions.
    chain: tuple[Raised, ...] = ()
    stack: str | None = None
    memory: tuple[tuple[float, int], ...] = ()  # samples of (seconds, MB)
    out_of_memory: bool = False
    # Why it is no evidence whatever the script did, such as a runner that could not start it.
    problem: str | None = None
    # Why it is no evidence although nothing went wrong, such as tests that were never called.
    missing: str | None = None
    warnings: tuple[Raised, ...] = ()  # watched only for a case that names one
    child_crashes: tuple[str, ...] = ()  # the signal or status of each descendant that crashed
    native_stack: tuple[Frame, ...] = ()  # innermost first
    printed: str | None = None  # the start of stdout, for a case that looks at it
    output_digest: str | None = None  # of all of it, less what differs from run to run anyway
    is_install: bool = False  # it stands for the install, and no script ran
    tail: str = ""  # the last lines of its stdout and stderr
    needs_network: bool = False  # its `problem` is that the sandbox has none
    stdout_end: str = ""  # unmasked, for a case that keeps its stdout
    blocked_hosts: tuple[str, ...] = ()  # that it asked for, and did not get
    is_output_cut: bool = False  # then all of it is kept under `output_digest`, up to a size
    saved_files: tuple[SavedFile, ...] = ()

    @property
    def kept_hashes(self) -> list[str]:
        """Those under which its outputs are stored."""
        hashes = [file.sha256 for file in self.saved_files if file.is_kept]
        return hashes + [self.output_digest or ""] * self.is_output_cut

    @property
    def exceptions(self) -> tuple[Raised, ...]:
        if self.exception is None:
            return ()
        return (self.exception, *self.chain)

    @property
    def disrupting_exception(self) -> Raised | None:
        """The first one that kept some of the script's work from being done."""
        disrupting = (one for one in self.exceptions if one.origin not in HARMLESS_ORIGINS)
        return next(disrupting, None)

    @property
    def crash(self) -> str | None:
        """The signal or Windows status that ended it, or else the first of its descendants."""
        return self.signal or self.status or next(iter(self.child_crashes), None)

    @property
    def started(self) -> bool:
        """Whether a process ran at all."""
        if not self.problem:
            return True
        return bool(self.memory) or self.raw_exit_code is not None


class Gpu(Record, frozen=True):
    """A graphics card and its driver."""

    name: str
    uuid: str
    driver: str
    max_cuda: str  # the newest CUDA version that the driver supports
    capability: str | None = None  # the compute capability, such as 8.6
    number: int = 0
    cuda_runtime: str | None = None  # the CUDA version that the script loaded


class Timing(Record, frozen=True):
    """A cell against its reference cell, for a case about a slowdown."""

    reference_axes: dict[str, str]
    reference: Resolution
    seconds: tuple[float, ...] = ()  # one for each round
    reference_seconds: tuple[float, ...] = ()
    ratio: float | None = None  # None if the rounds were cut short
    spread: tuple[float, float] | None = None  # the ratio's confidence interval


class _WithTrueId(Record, frozen=True, kw_only=True):
    """A base, since a field with a default can come first only as a keyword."""

    true_id: str | None = None  # set in a published copy whose axes were censored


class PlannedCell(_WithTrueId, frozen=True):
    """What names a cell in stored results: its case and its axes."""

    case: str
    axes: dict[str, str]

    @property
    def id(self) -> str:
        return self.true_id or digest(self.case, self.axes)


class CellResult(PlannedCell, frozen=True):
    """A cell's verdict, with the evidence and the environment behind it."""

    verdict: Verdict
    expected: Verdict | None = None
    reason: str = ""
    role: Role | None = None
    runner: str = "local"
    python: str | None = None
    as_of: str | None = None
    installed: dict[str, str] = {}  # versions by package name
    imported: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    surprise: bool = False
    transient: bool = False  # a network or disk fault caused the verdict
    block: str = ""
    notes: tuple[str, ...] = ()
    diagnosis: str | None = None
    lock: str | None = None  # the lock's id
    key: str | None = None  # the result key
    sandboxed: bool | None = None
    gpu: Gpu | None = None
    log: str | None = None  # the build's log, if there was no attempt
    carried_from: str | None = None  # the run that measured a result which this one reuses
    commit: str | None = None  # what the `checkout` axis stood for
    sources: dict[str, str] = {}  # tells apart builds of one version from a folder or git
    number: int = 0  # the cell's place in the whole plan
    forced: tuple[str, ...] = ()  # pins that contradict a declared requirement
    timing: Timing | None = None
    conda: dict[str, str] = {}  # `VERSION=BUILD` by name. `installed` has their versions too
    subject_modules: tuple[str, ...] = ()  # the top-level modules of the case's subject
    subject_is_compiled: bool = False
    blocked_hosts: tuple[str, ...] = ()  # of all its attempts
    downloads: tuple[Recorded, ...] = ()
    saved_files: tuple[SavedFile, ...] = ()  # of its first attempt

    @property
    def kept_hashes(self) -> set[str]:
        return {one for attempt in self.attempts for one in attempt.kept_hashes}

    @property
    def by_axis(self) -> dict[str, str]:
        """Each package that it had, under the key of the axis that would pin it."""
        values = {conda_key(name): build for name, build in self.conda.items() if name != "python"}
        for name, version in self.installed.items():
            is_condas = self.conda.get(name, "").startswith(f"{version}=")
            if not is_condas:
                values[package_key(name)] = version
        return values

    @property
    def resolved(self) -> dict[str, str]:
        """What its axes stood for, with every package that it had."""
        settings = {"python": self.python, "as_of": self.as_of}
        return self.by_axis | {key: value for key, value in settings.items() if value}

    @property
    def fails(self) -> bool:
        """Whether any of its attempts showed the symptom."""
        return self.verdict in ("fail", "flaky")

    @property
    def clean_attempts(self) -> int:
        return sum(attempt.outcome == "pass" for attempt in self.attempts)

    def release_of(self, axis: Axis) -> str | None:
        """The release that it had of a package. None for a build from git or a folder."""
        if axis.is_conda:
            version = as_version(self.conda.get(axis.name, "").partition("=")[0])
        elif axis.name in self.sources:
            return None
        else:
            version = as_version(self.installed.get(axis.name, ""))
        return str(version) if version else None

    @property
    def first_failure(self) -> Attempt:
        """The first attempt that showed the symptom. The cell must have one."""
        return next(attempt for attempt in self.attempts if attempt.outcome == "fail")

    @property
    def says_something(self) -> bool:
        """Whether it is a fact about the cell, and not about this machine or its network."""
        return self.verdict != "skipped" and not self.transient


class CaseSummary(Record, frozen=True):
    """What views show of a case, beside its cells."""

    title: str
    source: str | None = None
    differs_from_report: tuple[str, ...] = ()
    files: dict[str, str] = {}  # a short hash of each of its files
    layout: Layout = Layout()
    is_censored: bool = False  # whether the run's copy lost a secret when it was published


class Commit(Record, frozen=True):
    """A git commit, as a reply names it."""

    sha: str
    subject: str
    author: str
    date: str  # the day on which it was committed
    pull_request: int | None = None  # from its subject, or from that of the merge that brought it
    is_foreign: bool = False  # whether it is of another repository than the current one


class Culprit(Record, frozen=True, omit_defaults=True):
    """One axis or package between two cells. None stands for absent."""

    axis: str
    before: str | None
    after: str | None
    builds: str | None = None  # for a build tool, the package that is built with it
    commit: Commit | None = None  # the one that made the difference, where a bisect found it


class PackageChange(Record, frozen=True):
    """One package's version in two runs. None stands for absent."""

    name: str
    before: str | None
    after: str | None


class Change(PlannedCell, frozen=True):
    """A cell whose verdict differs between two runs, and what changed under it."""

    before: Verdict
    after: Verdict
    change: str  # in words, such as "fixed" or "turned flaky"
    packages: tuple[PackageChange, ...] = ()
    # The interpreter, the checkout and the case's files, where they differ.
    other: tuple[Culprit, ...] = ()
    since: str = ""  # the id of the earlier run
    confirmed: bool | None = None  # only a nightly run sets it
    culprits: tuple[Culprit, ...] = ()
    note: str = ""


class Tolerance(Record, frozen=True):
    """Two numbers are alike if they are at most `atol + rtol * abs(the earlier one)` apart."""

    rtol: float = 0
    atol: float = 0


class Difference(Record, frozen=True):
    """How one output differs between two cells, or between two runs of one."""

    name: str  # a file's, or STDOUT
    kind: Literal["numbers", "text", "values", "picture", "size", "bytes", "added", "removed"]
    # The largest of each. None if there are no numbers to compare, or if it is infinite.
    absolute: float | None = None
    relative: float | None = None
    count: int = 0  # so many numbers or pixels differ,
    total: int = 0  # of so many


class Output(Record, frozen=True):
    """What some cells of a case printed and saved alike, in a run with `--outputs`."""

    case: str
    text: str  # with addresses, temporary paths and noise masked
    cells: tuple[dict[str, str], ...]  # the axes of each
    unstable: bool = False  # two runs of its first cell differ in more than a timing
    other_text: str | None = None  # of the second such run
    files: tuple[SavedFile, ...] = ()
    differences: tuple[Difference, ...] = ()  # from the case's first group
    noise: tuple[Difference, ...] = ()  # between two runs of its first cell


class Run(Record, frozen=True, kw_only=True):
    """The results of one command."""

    format: int = RUN_FORMAT
    id: str
    started: str = ""
    finished: bool = True
    # Names the set of cells that were due, so that `--resume` and `merge` can tell their runs.
    plan: str = ""
    machine: str = ""
    nightly: bool = False
    shard: tuple[int, int] | None = None
    cases: dict[str, CaseSummary] = {}
    cells: tuple[CellResult, ...] = ()
    changes: tuple[Change, ...] = ()
    missing_shards: tuple[int, ...] = ()
    outputs: tuple[Output, ...] = ()
    tolerance: Tolerance | None = None  # with which they were grouped

    @property
    def surprises(self) -> tuple[CellResult, ...]:
        return tuple(cell for cell in self.cells if cell.surprise)

    @property
    def flukes(self) -> set[str]:
        """The ids of the cells whose change its night could not confirm. They say nothing."""
        return {change.id for change in self.changes if change.confirmed is False}

    @property
    def exit_code(self) -> int:
        if not self.finished:
            return _INTERRUPTED
        if self.cells and not any(map(_has_started, self.cells)):
            return _NOTHING_RAN
        has_confirmed_change = any(change.confirmed for change in self.changes)
        if self.surprises or self.missing_shards or has_confirmed_change:
            return _NEEDS_ATTENTION
        return _AS_EXPECTED


def _has_started(cell: CellResult) -> bool:
    return any(attempt.started for attempt in cell.attempts)
