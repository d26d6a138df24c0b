"""What every runner is given, and what it must do."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from harness.envs.environment import Environment
from harness.model.case import Cell
from harness.model.lock import Target
from harness.model.result import Gpu
from harness.system.watch import Sample

MOST_PROCESSES = 1000
Sink = Callable[[bytes], None]
Say = Callable[[str], None]


@dataclass(frozen=True)
class Job:
    """`folder` holds `work`, `home`, `tmp` and `probe`. `files` maps a place below it to a file of the store.

    `inside` holds the warden and the probe. With `terminal`, the job takes over the user's stdin and stdout.
    """

    cell: Cell
    env: Environment
    folder: Path
    inside: Path
    command: tuple[str, ...]
    files: Mapping[str, Path]
    gpu: Gpu | None = None
    terminal: bool = False


@dataclass(frozen=True)
class Ending:
    """What a runner knows of the end, beyond the warden's status."""

    first_fault: int | None = None
    out_of_memory: bool = False
    diagnostics: str = ""


class Running(Protocol):
    def wait(self, seconds: float | None) -> bool:
        """Whether the attempt has ended."""

    def sample(self) -> Sample: ...

    def stop(self, *, dump: bool) -> None:
        """Ends the whole tree, after asking for its Python stack if `dump` is set."""

    def finish(self) -> Ending:
        """Waits for the last output, and leaves nothing behind."""


class Runner(Protocol):
    name: str

    @property
    def sandboxed(self) -> bool: ...

    def target(self, cell: Cell, say: Say) -> Target:
        """What to choose wheels for. Raises Skipped if this machine cannot run the cell."""

    def kind(self, cell: Cell) -> str:
        """What a result depends on, besides the machine and the lock."""

    def start(self, job: Job, output: Sink) -> Running: ...
