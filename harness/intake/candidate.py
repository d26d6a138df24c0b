"""An experiment in an environment, and what is known of it."""

from __future__ import annotations

from dataclasses import dataclass

from harness.intake.proposing.base import Base
from harness.intake.proposing.experiment import Experiment


@dataclass(frozen=True)
class Candidate:
    experiment: Experiment
    base: Base
    timeout: int | None = None  # seconds for an attempt, where the default is too long
    repeat: int = 1


@dataclass(frozen=True)
class Tried:
    """How one candidate ended. It is a part of `repro import --json`."""

    script_line: int  # 0 for a writer's
    environment: str
    verdict: str
    reason: str

    def __str__(self) -> str:
        origin = f"line {self.script_line}" if self.script_line else "a script"
        ending = f"{self.verdict}: {self.reason}" if self.reason else self.verdict
        return f"{origin} with {self.environment}: {ending}"


@dataclass(frozen=True)
class Choice:
    """The candidate to write, and how it was found."""

    candidate: Candidate
    reproduced: bool | None = None  # None if nothing was run
    tried: tuple[Tried, ...] = ()
    stopped: str | None = None  # `budget` or `interrupted`
