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
    if attempt.exception and _is_setup_error(attempt.exception):
        return "error"
    return "fail"


def _is_setup_error(raised: Raised) -> bool:
    """Whether the script could not even start, which is no bug unless a symptom says so."""
    return is_a(raised, "ImportError") or is_a(raised, "SyntaxError")


def verdict_of(attempts: Sequence[Attempt]) -> Verdict:
    """A cell's verdict. Errors are ignored, unless every attempt is one."""
    outcomes = {attempt.outcome for attempt in attempts}
    if "pass" in outcomes and "fail" in outcomes:
        return "flaky"
    if "fail" in outcomes:
        return "fail"
    if "pass" in outcomes:
        return "pass"
    return "error"


def _describe_raised(raised: Raised) -> str:
    if not raised.message:
        return one_line(raised.type)
    return one_line(f"{raised.type}: {raised.message}")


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
    """How a failed attempt showed the bug."""
    # The log is not at hand, so every `output` pattern is taken as seen.
    patterns = [symptom.output for symptom in symptoms if symptom.output]
    for symptom in symptoms:
        if not symptom.matches(attempt, seen=patterns):
            continue
        if symptom.exception or symptom.message:
            raised = symptom.raised_in(attempt)
            if raised:
                return _describe_raised(raised)
        if symptom.memory_over and not attempt.out_of_memory:
            return f"memory reached {attempt.peak_memory_mb} MB"
        if attempt.exit_code == 0:
            return one_line(str(symptom))
    return describe(attempt)


def _tidy_messages(attempt: Attempt, tidy: Callable[[str], str]) -> Attempt:
    tidied = []
    for raised in (attempt.exception, *attempt.chain):
        if raised:
            tidied.append(replace(raised, message=tidy(raised.message)))
    if not tidied:
        return attempt
    exception, *chain = tidied
    return replace(attempt, exception=exception, chain=tuple(chain))


def reason_for(
    attempts: Sequence[Attempt], symptoms: Sequence[Symptom], tidy: Callable[[str], str] = str
) -> str:
    """The line that is shown beside a verdict. `tidy` shortens the text of exceptions."""
    attempts = [_tidy_messages(attempt, tidy) for attempt in attempts]
    failures = [attempt for attempt in attempts if attempt.outcome == "fail"]
    errors = [attempt for attempt in attempts if attempt.outcome == "error"]
    counted = len(attempts) - len(errors)
    if not counted:
        return describe(errors[0])

    parts = []
    if failures:
        failure = _describe_failure(failures[0], symptoms)
        if len(failures) < counted:
            failure = f"{len(failures)} of {counted} attempts: {failure}"
        parts.append(failure)
    if errors:
        parts.append(f"{len(errors)} of {len(attempts)} attempts ignored ({describe(errors[0])})")
    return "; ".join(parts)


def is_surprise(verdict: Verdict, expected: Verdict | None, *, strict: bool = False) -> bool:
    """Whether a verdict needs attention. A skipped cell does only if the run is `strict`."""
    if verdict == "skipped":
        return strict and expected != "skipped"
    if expected is None:
        return verdict in ("error", "unbuildable")
    return verdict != expected
