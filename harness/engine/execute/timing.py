"""Timing a cell against its reference, round after round, until the ratio is clear."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

from harness.engine.events import Doing, Listener
from harness.engine.execute.attempts import Attempts, JudgedAttempts
from harness.engine.judge.verdicts import Judged
from harness.errors import Skipped, Unbuildable
from harness.model.case.symptom import Slower
from harness.model.results.lock import Resolution
from harness.model.results.ratio import LEAST_ROUNDS, Ratio, printed_seconds, ratio_of
from harness.model.results.run import Outcome, Timing
from harness.model.results.verdict import describe
from harness.record import Record, replace
from harness.system.cancellation import Deadline

_MOST_ROUNDS = 40
_LEAST_SECONDS = 0.001  # the interpreter's own start and end can differ by nearly as much
_PRINT_IT = "print a line such as `seconds: 0.25`"


class _Untimed(Exception):
    """Why the two cells cannot be compared."""


class Series(Record):
    """The attempts of one of the two cells."""

    attempts: Attempts
    judged: list[Judged] = []
    seconds: list[float] = []
    prints_its_time: bool = False

    def add(self) -> bool:
        """Makes one more attempt.

        False if it did not run cleanly, so that its time means nothing.
        """
        latest = self.attempts.make()
        self.judged.append(latest)
        if latest.attempt.outcome != "pass":
            return False
        printed = printed_seconds(latest.seen.stdout)
        self.prints_its_time = printed is not None
        seconds = latest.seen.seconds_after_imports if printed is None else printed
        if seconds is None or not math.isfinite(seconds):
            raise _Untimed(f"it did not end as a Python script does; {_PRINT_IT}")
        if seconds <= 0:
            raise _Untimed("it took no time that can be compared; print more digits")
        self.seconds.append(seconds)
        return True


class Comparison(Record, frozen=True):
    """What the timing of a cell against its reference came to."""

    outcome: Outcome
    reason: str
    ratio: Ratio | None = None
    is_transient: bool = False

    def laid_on(self, judged: Judged) -> Judged:
        # With a problem it is not reused: on a quieter machine the answer may be clear.
        problem = self.reason if self.outcome == "error" else None
        attempt = replace(judged.attempt, outcome=self.outcome, problem=problem)
        return Judged(attempt, judged.seen, self.is_transient)


@contextmanager
def as_faults_of_reference(slower: Slower) -> Iterator[None]:
    """Words a fault in the block as the reference cell's.

    Even a conflict becomes a plain fault, since it is none among the cell's own packages.
    """
    subject = f"the reference cell, with {slower.reference}"
    try:
        yield
    except Skipped as error:
        raise Skipped(f"{subject}: {error}") from None
    except Unbuildable as error:
        reason = f"{subject}: {error}"
        raise Unbuildable(reason, transient=error.transient, detail=error.detail) from None


def as_own_reference(own: Attempts, resolution: Resolution) -> JudgedAttempts:
    """Runs a cell that is its own reference.

    A cell cannot be slower than itself. One attempt shows that its script runs.
    """
    own.check_settings()
    judged = own.make()
    reason = "it is the reference" if judged.attempt.outcome == "pass" else ""
    return JudgedAttempts([judged], reason, Timing(own.cell.shown, resolution))


def measure(
    own: Attempts, reference: Attempts, resolution: Resolution, slower: Slower, tell: Listener
) -> JudgedAttempts:
    """Times a cell against its reference.

    `resolution` is the reference's. Each attempt gets the outcome of the whole comparison.
    """
    own.check_settings()
    with as_faults_of_reference(slower):
        reference.check_settings()
    ours, theirs = Series(own), Series(reference)
    comparison = _compare(ours, theirs, slower, tell)
    timing = Timing(reference.cell.shown, resolution, tuple(ours.seconds), tuple(theirs.seconds))
    if comparison is None:
        return JudgedAttempts(ours.judged[-1:], timing=timing)
    if ratio := comparison.ratio:
        timing = replace(timing, ratio=ratio.median, spread=(ratio.low, ratio.high))
    return JudgedAttempts(
        [comparison.laid_on(one) for one in ours.judged], comparison.reason, timing
    )


def _compare(own: Series, reference: Series, slower: Slower, tell: Listener) -> Comparison | None:
    """None if the cell's own last attempt failed in another way, and speaks for itself."""
    deadline = Deadline(slower.budget)
    for number in range(1, _MOST_ROUNDS + 1):
        tell(Doing(own.attempts.cell, f"timing, round {number}"))
        try:
            spoilt = _run_round(own, reference, number)
        except _Untimed as why:
            return Comparison("error", f"the script cannot be timed: {why}")
        if spoilt is own:
            return None
        if spoilt is reference:
            return _without_reference(reference.judged[-1], slower)
        if number < LEAST_ROUNDS:
            continue
        ratio = ratio_of(own.seconds, reference.seconds)
        if ratio.reaches(slower.by) is not None or deadline.has_passed:
            break
    return _conclude(own, ratio, slower)


def _run_round(own: Series, reference: Series, number: int) -> Series | None:
    """The series whose attempt did not run cleanly, if any.

    Each goes first in turn, so that a machine that grows busier or warmer favours neither.
    """
    for series in (own, reference) if number % 2 else (reference, own):
        if not series.add():
            return series
    if own.prints_its_time != reference.prints_its_time:
        raise _Untimed("only one of the two cells prints `seconds:`")
    return None


def _without_reference(spoilt: Judged, slower: Slower) -> Comparison:
    reason = f"nothing to compare with: with {slower.reference}, {describe(spoilt.attempt)}"
    return Comparison("error", reason, is_transient=spoilt.is_transient)


def _conclude(own: Series, ratio: Ratio, slower: Slower) -> Comparison:
    spread = f"{_figure(ratio.low)} to {_figure(ratio.high)}, {len(own.seconds)} rounds"
    text = f"{_figure(ratio.median)} times as long as with {slower.reference} ({spread})"
    is_slower = ratio.reaches(slower.by)
    if is_slower is None:
        return Comparison("error", f"unclear whether it reaches {slower.by:g}: {text}", ratio)
    if is_slower and not own.prints_its_time and min(own.seconds) < _LEAST_SECONDS:
        too_little = "the script does too little after its imports to be timed"
        return Comparison("error", f"{too_little}; give it more work, or {_PRINT_IT}", ratio)
    return Comparison("fail" if is_slower else "pass", text, ratio)


def _figure(ratio: float) -> str:
    return f"{ratio:.0f}" if ratio >= 100 else f"{ratio:.3g}"
