"""What a run records. These structures are the JSON format: add fields with defaults, and rename none."""

from __future__ import annotations

from typing import Literal

import msgspec

from harness.model.lock import digest

Verdict = Literal["pass", "fail", "flaky", "error", "unbuildable", "skipped"]
Outcome = Literal["pass", "fail", "error"]
Role = Literal["control", "workaround"]
RUN_FORMAT = 1


class Raised(msgspec.Struct, frozen=True):
    """An exception. `classes` names its class and each base class, with their modules."""

    type: str
    message: str
    classes: tuple[str, ...] = ()


class Attempt(msgspec.Struct, frozen=True):
    """One process, as observed.

    `chain` holds the causes, contexts and group members of `exception`. `memory` holds (seconds, MB) pairs.
    `problem` says why the attempt is no evidence whatever the script did, such as a runner that could not start it.
    """

    exit_code: int | None = None
    raw_exit_code: int | None = None
    signal: str | None = None
    exception: Raised | None = None
    timed_out: bool = False
    seconds: float = 0.0
    peak_memory_mb: int = 0
    log: str | None = None
    outcome: Outcome = "error"
    status: str | None = None
    chain: tuple[Raised, ...] = ()
    stack: str | None = None
    memory: tuple[tuple[float, int], ...] = ()
    out_of_memory: bool = False
    problem: str | None = None

    @property
    def started(self) -> bool:
        return bool(self.memory or self.raw_exit_code is not None or not self.problem)


class Gpu(msgspec.Struct, frozen=True):
    """`max_cuda` is the driver's ceiling; `cuda_runtime` is what the script loaded."""

    name: str
    uuid: str
    driver: str
    max_cuda: str
    capability: str | None = None
    number: int = 0
    cuda_runtime: str | None = None


class PlannedCell(msgspec.Struct, frozen=True):
    case: str
    axes: dict[str, str]

    @property
    def id(self) -> str:
        return digest(self.case, self.axes)


class CellResult(PlannedCell, frozen=True):
    """`key` is the result key. `carried_from` is the run that measured a result which this one reuses.

    `commit` is what the `checkout` axis stood for. `sources` tells apart builds from a folder or git of one version.
    `number` is the cell's place in the whole plan. `forced` names pins that contradict a declared requirement.
    """

    verdict: Verdict
    expected: Verdict | None = None
    reason: str = ""
    role: Role | None = None
    runner: str = "local"
    python: str | None = None
    as_of: str | None = None
    installed: dict[str, str] = {}
    imported: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    surprise: bool = False
    transient: bool = False
    block: str = ""
    notes: tuple[str, ...] = ()
    diagnosis: str | None = None
    lock: str | None = None
    key: str | None = None
    sandboxed: bool | None = None
    gpu: Gpu | None = None
    log: str | None = None
    carried_from: str | None = None
    commit: str | None = None
    sources: dict[str, str] = {}
    number: int = 0
    forced: tuple[str, ...] = ()

    @property
    def says_something(self) -> bool:
        """Whether it is a fact about the cell, and not about this machine or its network."""
        return self.verdict != "skipped" and not self.transient


class CaseSummary(msgspec.Struct, frozen=True):
    """What views show of a case, beside its cells. `files` holds a short hash of each of its files."""

    title: str
    source: str | None = None
    differs_from_report: tuple[str, ...] = ()
    files: dict[str, str] = {}


class Culprit(msgspec.Struct, frozen=True):
    """One axis or package between two cells. None stands for absent."""

    axis: str
    before: str | None
    after: str | None


class PackageChange(msgspec.Struct, frozen=True):
    name: str
    before: str | None
    after: str | None


class Change(PlannedCell, frozen=True):
    """A cell whose verdict differs between two runs, and what changed under it.

    `other` lists the interpreter, the checkout and the case's files, where they differ. Only a night sets `confirmed`.
    """

    before: Verdict
    after: Verdict
    change: str
    packages: tuple[PackageChange, ...] = ()
    other: tuple[Culprit, ...] = ()
    since: str = ""
    confirmed: bool | None = None
    culprits: tuple[Culprit, ...] = ()
    note: str = ""


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """`plan` names the set of cells that were due, so that `--resume` and `merge` can tell their runs."""

    format: int = RUN_FORMAT
    id: str
    started: str = ""
    finished: bool = True
    plan: str = ""
    machine: str = ""
    nightly: bool = False
    shard: tuple[int, int] | None = None
    cases: dict[str, CaseSummary] = {}
    cells: tuple[CellResult, ...] = ()
    changes: tuple[Change, ...] = ()
    missing_shards: tuple[int, ...] = ()

    @property
    def surprises(self) -> tuple[CellResult, ...]:
        return tuple(cell for cell in self.cells if cell.surprise)

    @property
    def exit_code(self) -> int:
        if not self.finished:
            return 130
        if self.cells and not any(
            attempt.started for cell in self.cells for attempt in cell.attempts
        ):
            return 3
        return int(
            bool(
                self.surprises
                or self.missing_shards
                or any(change.confirmed for change in self.changes)
            )
        )
