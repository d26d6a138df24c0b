"""What `repro compare` finds. These structures are JSON: add fields, and rename none."""

from __future__ import annotations

from typing import Literal

from harness.model.results.run import Culprit, Verdict
from harness.record import Record

PairOutcome = Literal["regressed", "still_fails", "changed", "no_evidence", "fixed", "unchanged"]
Ending = Literal["passed", "failed", "skipped", "not run"]  # of one of the change's own tests

_ACCEPTED = 0
_REFUSED = 1
_NO_EVIDENCE = 3


class Change(Record, frozen=True):
    """One side of a comparison."""

    value: str  # of the subject's axis
    label: str  # for people: a version, a file's name, a revision
    commit: str | None = None


class Pair(Record, frozen=True, kw_only=True):
    """One case in one environment, before and after the change."""

    case: str
    axes: dict[str, str]  # that both sides share
    before: Verdict
    after: Verdict
    outcome: PairOutcome
    shows: tuple[str, str]  # how each side ended, in one line
    cells: tuple[str, str]  # their ids
    attempts: int = 0  # how many clean ones the passing side of a fix or a regression had
    differences: tuple[Culprit, ...] = ()  # the other packages that the sides do not share
    notes: tuple[str, ...] = ()  # how both depart from the case
    stand_in: str | None = None  # a runner that only imitates its system, such as Wine


class OwnTest(Record, frozen=True, kw_only=True):
    """A test that the change adds or edits, before and after the change."""

    name: str  # as pytest names it
    axes: dict[str, str]
    before: Ending
    after: Ending
    shows: tuple[str, str]  # why each side did not pass
    outcome: PairOutcome


class Review(Record, frozen=True, kw_only=True):
    """Whether a change fixes the cases, and whether it breaks any."""

    subject: str
    before: Change
    after: Change
    pairs: tuple[Pair, ...] = ()
    named: tuple[str, ...] = ()  # the cases that the change is meant to fix
    tests: tuple[OwnTest, ...] | None = None  # None if they were not asked for
    run: str | None = None  # the id of the stored run

    def count(self, outcome: PairOutcome) -> int:
        return sum(pair.outcome == outcome for pair in self.pairs)

    def fixes(self, case: str) -> bool:
        outcomes = {pair.outcome for pair in self.pairs if pair.case == case}
        return "fixed" in outcomes and not outcomes & {"still_fails", "changed", "regressed"}

    @property
    def exit_code(self) -> int:
        tests = self.tests or ()
        has_failing_test = any(test.after == "failed" for test in tests)
        if self.count("regressed") or has_failing_test or not all(map(self.fixes, self.named)):
            return _REFUSED
        outcomes = {pair.outcome for pair in self.pairs} | {test.outcome for test in tests}
        return _NO_EVIDENCE if outcomes == {"no_evidence"} else _ACCEPTED


_OF_ENDINGS: dict[tuple[Ending, Ending], PairOutcome] = {
    ("failed", "passed"): "fixed",
    ("failed", "failed"): "still_fails",
    ("passed", "failed"): "regressed",
    ("passed", "passed"): "unchanged",
}


def outcome_of_test(before: Ending, after: Ending) -> PairOutcome:
    return _OF_ENDINGS.get((before, after), "no_evidence")
