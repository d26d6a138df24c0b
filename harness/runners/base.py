"""What every runner is given, and what it must do."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Protocol

from harness.envs.environment import Environment
from harness.model.case.definition import Cell
from harness.model.case.hosts import Host
from harness.model.results.downloads import Recorded
from harness.model.results.lock import Target
from harness.model.results.run import Gpu, Raised
from harness.model.results.runner import RunnerTraits
from harness.record import Record
from harness.system.packages import SystemPackage
from harness.system.process_tree import Sample

MOST_PROCESSES = 1000
Sink = Callable[[bytes], None]
Say = Callable[[str], None]  # tells the user of slow work, such as pulling an image


def at_once() -> None:
    """The `await_turn` of a job that waits for no other."""


class Mode(Record, frozen=True):
    """How an attempt departs from the plain one."""

    console: bool = False  # on Windows, stdout has a console's encoding and not a pipe's
    debugger: bool = False  # each crash's native stack is recorded


class Supplement(Record, frozen=True):
    """Folders of this machine that a cell needs, such as its locale's."""

    # Each variable lists its folders, which the script can read.
    search_paths: Mapping[str, tuple[Path, ...]] = {}

    @property
    def folders(self) -> list[Path]:
        return [folder for folders in self.search_paths.values() for folder in folders]

    @property
    def variables(self) -> dict[str, str]:
        return {name: ":".join(map(str, paths)) for name, paths in self.search_paths.items()}


class Served(Record, frozen=True):
    """What came of an attempt's requests to its proxy."""

    downloads: tuple[Recorded, ...] = ()
    blocked: tuple[Host, ...] = ()
    # Why the attempt is no evidence, even if its script took the refusal for an answer.
    problem: str | None = None
    is_transient: bool = False
    had_to_wait: bool = False  # for something that was not in the store


class Gateway(Record, frozen=True):
    """The proxy that serves an attempt's downloads."""

    port: int  # on the attempt's loopback
    is_inside: bool  # the warden must open that port, and hand it to the harness
    hosts: tuple[Host, ...]
    variables: Mapping[str, str]
    paths: Mapping[str, str]  # more variables, each with a place in the attempt's folder
    served: Callable[[], Served]  # for when the attempt has ended


class Job(Record, frozen=True):
    """One attempt's private folders and command."""

    cell: Cell
    env: Environment
    folder: Path  # holds `work`, `home`, `tmp` and `probe`
    inside: Path  # holds the warden and the probe
    command: tuple[str, ...]
    files: Mapping[str, Path]  # files of the store, by their place below `folder`
    etc: Path  # what a sandbox shows as /etc
    supplement: Supplement
    made_ns: int = 0  # when `folder` was made, by the clock of its file system
    gpu: Gpu | None = None
    terminal: bool = False  # whether it takes over the user's stdin and stdout
    mode: Mode = Mode()
    gateway: Gateway | None = None
    # Returns once a core is free. A runner calls it as late as it can, so that it sets this
    # attempt up while another one runs.
    await_turn: Callable[[], None] = at_once


class Call(Record, frozen=True):
    """One frame of a native stack."""

    path: str  # of its library or program, with forward slashes; empty if it has none
    function: str | None = None


class Crash(Record, frozen=True):
    """How one process died, as a debugger saw it."""

    kind: str  # the name of a signal or a Windows status
    calls: tuple[Call, ...]  # innermost first


class Ending(Record, frozen=True):
    """What a runner knows of the end, beyond the warden's status."""

    exit_code: int | None = None  # the true one, if the runner has blurred it
    out_of_memory: bool = False
    problem: str | None = None  # how the runner itself let the script down
    diagnostics: str = ""  # the runner's own last messages
    child_crashes: tuple[str, ...] = ()  # as in an attempt, where only the runner sees them
    # What the system that the runner imitates would have raised, where the runner went on.
    passed_over: tuple[Raised, ...] = ()
    crashes: tuple[Crash, ...] = ()  # in the debugger's mode, where only the runner sees them


class Check(Record, frozen=True):
    """One line of `repro doctor`."""

    name: str
    problem: str | None
    detail: str = ""


class Running(Protocol):
    """An attempt that has been started."""

    def wait(self, seconds: float | None) -> bool:
        """Whether the attempt has ended."""

    def sample(self) -> Sample: ...

    def stop(self, *, dump: bool) -> None:
        """Ends the whole tree, after asking for its Python stack if `dump` is set."""

    def finish(self) -> Ending:
        """Waits for the last output, and leaves nothing behind."""


class Runner(Protocol):
    """A way to start attempts: on this machine, under Wine or in Docker."""

    traits: RunnerTraits

    @property
    def sandboxed(self) -> bool: ...

    def takes(self, cell: Cell) -> bool:
        """Whether the cell is of this runner's kind. The first runner that says so gets it."""

    def target(self, cell: Cell, say: Say) -> Target:
        """What to choose wheels for. Raises Skipped if this machine cannot run the cell."""

    def fingerprint(self, cell: Cell) -> str:
        """What a result depends on, besides the machine and the lock. It is part of its key."""

    def spell(self, path: PurePath) -> str:
        """A path of this machine as a script sees it."""

    def start(self, job: Job, output: Sink) -> Running: ...

    def missing_debugger(self) -> str | None:
        """Why it cannot start a job in the debugger's mode, and what the user can do."""

    def check(self) -> Check:
        """Whether it works on this machine."""

    def missing_packages(self) -> list[SystemPackage]:
        """What `repro doctor --install` should add for it."""
