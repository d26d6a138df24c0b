"""From observed attempts to a verdict and its one-line reason."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from harness.model.result import Attempt, Outcome, Raised, Verdict
from harness.model.status import describe_exit_code
from harness.model.symptom import Symptom, is_a
from harness.model.text import one_line


def judge(attempt: Attempt, symptoms: Sequence[Symptom], seen: Collection[str] = ()) -> Outcome:
    """An attempt fails if the symptom matches, else passes if it exits 0, else is an error."""
    if attempt.problem:
        return "error"
    if any(symptom.matches(attempt, seen) for symptom in symptoms):
        return "fail"
    if attempt.exit_code == 0:
        return "pass"
    if symptoms or attempt.timed_out:
        return "error"
    raised = attempt.exception
    return (
        "error"
        if raised and (is_a(raised, "ImportError") or is_a(raised, "SyntaxError"))
        else "fail"
    )


def verdict_of(attempts: Sequence[Attempt]) -> Verdict:
    outcomes = {attempt.outcome for attempt in attempts} - {"error"}
    if len(outcomes) == 2:
        return "flaky"
    return outcomes.pop() if outcomes else "error"


def _describe_raised(raised: Raised) -> str:
    return one_line(f"{raised.type}: {raised.message}" if raised.message else raised.type)


def describe(attempt: Attempt) -> str:
    """How an attempt ended."""
    if attempt.problem:
        return attempt.problem
    if attempt.out_of_memory:
        return f"killed: out of memory at {attempt.peak_memory_mb} MB"
    if attempt.timed_out:
        return f"still running after {attempt.seconds:.0f} s"
    if attempt.signal:
        return f"killed by {attempt.signal}"
    if attempt.exception and not attempt.status:
        return _describe_raised(attempt.exception)
    return describe_exit_code(attempt.exit_code or 0)


def _describe_failure(attempt: Attempt, symptoms: Sequence[Symptom]) -> str:
    patterns = [symptom.output for symptom in symptoms if symptom.output]
    for symptom in symptoms:
        if not symptom.matches(attempt, patterns):
            continue
        if (symptom.exception or symptom.message) and (raised := symptom.raised_in(attempt)):
            return _describe_raised(raised)
        if symptom.memory_over and not attempt.out_of_memory:
            return f"memory reached {attempt.peak_memory_mb} MB"
        if attempt.exit_code == 0:
            return one_line(str(symptom))
    return describe(attempt)


def _tidied(attempt: Attempt, tidy: Callable[[str], str]) -> Attempt:
    raised = [
        replace(one, message=tidy(one.message))
        for one in (attempt.exception, *attempt.chain)
        if one
    ]
    return replace(attempt, exception=raised[0], chain=tuple(raised[1:])) if raised else attempt


def reason_for(
    attempts: Sequence[Attempt], symptoms: Sequence[Symptom], tidy: Callable[[str], str] = str
) -> str:
    """`tidy` shortens the text of exceptions."""
    attempts = [_tidied(attempt, tidy) for attempt in attempts]
    failed = [attempt for attempt in attempts if attempt.outcome == "fail"]
    errors = [attempt for attempt in attempts if attempt.outcome == "error"]
    counted = len(attempts) - len(errors)
    if not counted:
        return describe(errors[0])
    parts = [_describe_failure(failed[0], symptoms)] if failed else []
    if 0 < len(failed) < counted:
        parts[0] = f"{len(failed)} of {counted} attempts: {parts[0]}"
    if errors:
        parts.append(f"{len(errors)} of {len(attempts)} attempts ignored ({describe(errors[0])})")
    return "; ".join(parts)


def is_surprise(verdict: Verdict, expected: Verdict | None, *, strict: bool = False) -> bool:
    if verdict == "skipped":
        return strict and expected != "skipped"
    if expected is None:
        return verdict in ("error", "unbuildable")
    return verdict != expected
