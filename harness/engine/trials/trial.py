"""A cell's result, as a search reads it."""

from __future__ import annotations

from typing import Literal

from harness.model.case.definition import Cell
from harness.model.results.lock import Resolution
from harness.model.results.run import CellResult, Verdict
from harness.record import Record

FAILING = ("fail", "flaky")
QUICK_SECONDS = 5
QUICK_ATTEMPTS = 6
_SLOW_ATTEMPTS = 2
_LEAST_SECONDS = 0.01


class Patience(Record, frozen=True):
    """How often a pass is repeated at most, and for how long, to see that it was not luck."""

    attempts: int
    seconds: float


USUAL = Patience(QUICK_ATTEMPTS, 0)
FOR_A_REPLY = Patience(20, 10)  # 20 miss a bug that shows in 30% of runs once in 1,250 times
FOR_A_FLAKY_REPORT = Patience(100, 40)


class Inconclusive(Record, frozen=True):
    """Why a search cannot take a cell's verdict as evidence. The cell's own result stands."""

    reason: str
    stored_as: Literal["error", "unbuildable"] = "error"  # its name in a stored search


class Trial(Record, frozen=True):
    """A cell as it was tried. With no `resolution` it could not be resolved."""

    cell: Cell
    resolution: Resolution | None
    result: CellResult
    inconclusive: Inconclusive | None = None

    @property
    def verdict(self) -> Verdict:
        """What a search reports of it. One failure shows the bug, so a flaky cell fails."""
        if self.inconclusive:
            return self.inconclusive.stored_as
        if self.result.verdict in FAILING:
            return "fail"
        return self.result.verdict

    @property
    def reason(self) -> str:
        if self.inconclusive:
            return self.inconclusive.reason
        return self.result.reason

    @property
    def shows_bug(self) -> bool | None:
        """Whether the bug is there. None if this trial does not tell."""
        return {"fail": True, "pass": False}.get(self.verdict)

    @property
    def passes(self) -> bool:
        return self.shows_bug is False

    @property
    def is_broken_off(self) -> bool:
        """Whether the script ended in an exception that is not the symptom."""
        has_raised = any(attempt.disrupting_exception for attempt in self.result.attempts)
        return self.verdict == "error" and has_raised and not self.met_a_fault

    @property
    def met_a_fault(self) -> bool:
        """Whether the machine or the network, and not the cell, kept it from giving evidence."""
        if self.shows_bug is not None:
            return False
        is_one_off = bool(self.result.attempts) and not self.result.key
        return self.result.transient or is_one_off

    @property
    def resolved(self) -> Resolution:
        """The resolution of a trial that is known to have run."""
        assert self.resolution
        return self.resolution

    @property
    def failed_to_install(self) -> bool:
        """Whether it shows an `install` symptom. If nothing could be solved, it has no lock."""
        return any(one.is_install and one.outcome == "fail" for one in self.result.attempts)

    @property
    def is_quick(self) -> bool:
        if self.result.timing:
            return False
        return all(attempt.seconds < QUICK_SECONDS for attempt in self.result.attempts)

    @property
    def worth_repeating(self) -> int:
        """How many attempts to spend on seeing whether its verdict is steady."""
        if self.result.timing:  # its rounds were repeats already
            return 1
        return QUICK_ATTEMPTS if self.is_quick else _SLOW_ATTEMPTS

    def repeats_within(self, patience: Patience) -> int:
        """How many attempts to spend on a pass. An install or a timing is not repeated."""
        attempts = self.result.attempts
        if self.result.timing or any(attempt.is_install for attempt in attempts):
            return 1
        affordable = patience.seconds / max(_LEAST_SECONDS, *(one.seconds for one in attempts))
        return max(self.worth_repeating, min(patience.attempts, int(affordable)))
