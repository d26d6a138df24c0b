"""An experiment in an environment, and what is known of it."""

from __future__ import annotations

from harness.intake.environments.base import Base
from harness.intake.scripts.experiment import Experiment
from harness.model.answer.definition import Evidence
from harness.model.results.run import CellResult
from harness.model.results.searches import WriterNotes
from harness.record import Record


class Candidate(Record, frozen=True):
    """An experiment in one environment: all that a case is written from."""

    experiment: Experiment
    base: Base
    timeout: int | None = None  # seconds for an attempt, where the default is too long
    repeat: int = 1


class Tried(Record, frozen=True):
    """How one candidate ended. It is a part of `repro import --json`."""

    script_line: int  # 0 for a writer's
    environment: str
    verdict: str
    reason: str

    def __str__(self) -> str:
        origin = f"line {self.script_line}" if self.script_line else "a script"
        ending = f"{self.verdict}: {self.reason}" if self.reason else self.verdict
        return f"{origin} with {self.environment}: {ending}"


class Choice(Record, frozen=True):
    """The candidate to write, and how it was found."""

    candidate: Candidate
    reproduced: bool | None = None  # whether it showed the symptom; None if nothing was run
    tried: tuple[Tried, ...] = ()
    stopped: str | None = None  # `budget` or `interrupted`
    cell: CellResult | None = None  # how the candidate ended
    fault: str | None = None  # of this machine or the network, which leaves the question open
    evidence: Evidence | None = None  # if it showed the symptom
    right_cell: CellResult | None = None  # the one that gives `evidence.contrast`
    writer: WriterNotes | None = None
    blocked_hosts: tuple[str, ...] | None = None  # not None if a script needed the network
    lacks_a_file: bool = False  # a script stopped for want of one
    platforms: tuple[str, ...] = ()  # on which a script ran

    @property
    def strength(self) -> tuple[bool, bool, int]:
        """A key by which the better evidence is the greater."""
        evidence = self.evidence or Evidence()
        return evidence.is_enough, evidence.contrast, evidence.quoted + evidence.through_subject

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether no better candidate is worth seeking. A printed result may be a right one."""
        evidence, symptom = self.evidence or Evidence(), self.candidate.experiment.symptom
        return evidence.contrast or (evidence.is_enough and not (symptom and symptom.is_text))
