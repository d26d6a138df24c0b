"""From observed attempts to a verdict and its one-line reason."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from harness.model.case.symptom import Symptom, is_a
from harness.model.results.run import Attempt, Outcome, Raised, Verdict
from harness.model.results.status import describe_exit_code
from harness.model.text.display import one_line, without_terminal_codes
from harness.record import replace

Tidy = Callable[[str], str]  # shortens the text of an exception
# A cell passes in spite of one attempt that is an error, or of up to this share of them.
TOLERATED_ERRORS = 1 / 4


def judge(
    attempt: Attempt,
    symptoms: Sequence[Symptom],
    seen: Collection[str] = (),
    healthy: Sequence[Symptom] = (),
) -> Outcome:
    """The outcome of one attempt.

    `pass` and `fail` both need evidence. `seen` holds the patterns that the output matched.
    """
    if attempt.problem:
        return "error"
    if any(symptom.matches(attempt, seen) for symptom in symptoms):
        return "fail"
    if any(sign.matches(attempt, seen) for sign in healthy):
        return "pass"
    if attempt.missing:
        return "error"
    if attempt.exit_code == 0:
        return "error" if healthy or _was_disrupted(attempt, symptoms) else "pass"
    if symptoms or attempt.timed_out or attempt.out_of_memory:
        return "error"
    raised = attempt.disrupting_exception
    return "error" if raised and _is_setup_error(raised) else "fail"


def _was_disrupted(attempt: Attempt, symptoms: Sequence[Symptom]) -> bool:
    """Whether a part of the script died in another way, perhaps before it could show the bug."""
    if symptoms:
        return bool(attempt.disrupting_exception or attempt.child_crashes)
    # With no symptom the exit code decides, unless a test runner's was thrown away.
    return any(raised.origin == "test" for raised in attempt.exceptions)


def _is_setup_error(raised: Raised) -> bool:
    """Whether the script could not even start, which is no bug unless a symptom says so."""
    return any(is_a(raised, name) for name in ("ImportError", "SyntaxError", "FixtureLookupError"))


def verdict_of(attempts: Sequence[Attempt]) -> Verdict:
    """A cell's verdict. One failure shows the bug, but a few clean attempts do not clear it."""
    outcomes = Counter(attempt.outcome for attempt in attempts)
    if outcomes["fail"]:
        return "flaky" if outcomes["pass"] else "fail"
    tolerated = max(1, TOLERATED_ERRORS * len(attempts))
    if outcomes["pass"] and outcomes["error"] <= tolerated:
        return "pass"
    return "error"


def describe_raised(raised: Raised) -> str:
    text = raised.type
    if raised.message:
        text += f": {without_terminal_codes(raised.message)}"
    if raised.origin in (None, "test"):
        return one_line(text)
    article = "an" if raised.origin[0] in "aeiou" else "a"
    return f"{one_line(text)} (in {article} {raised.origin})"


def describe(attempt: Attempt) -> str:
    """How an attempt ended."""
    if why := attempt.problem or attempt.missing:
        return why
    if attempt.out_of_memory:
        return f"killed: out of memory at {attempt.peak_memory_mb} MB"
    if attempt.timed_out:
        return f"still running after {attempt.seconds:.0f} s"
    if attempt.signal:
        return f"killed by {attempt.signal}{_crash_site(attempt)}"
    if attempt.status:
        return describe_exit_code(attempt.exit_code or 0) + _crash_site(attempt)
    if raised := attempt.disrupting_exception:
        return describe_raised(raised)
    if attempt.child_crashes:
        return _describe_child_crash(attempt)
    return describe_exit_code(attempt.exit_code or 0) + _crash_site(attempt)


def _describe_child_crash(attempt: Attempt) -> str:
    return f"a child process was killed by {attempt.child_crashes[0]}{_crash_site(attempt)}"


def _crash_site(attempt: Attempt) -> str:
    """The innermost frame that belongs to a package, such as " in pandas (precise_xstrtod)"."""
    for frame in attempt.native_stack:
        if frame.package:
            return f" in {frame.package} ({one_line(frame.function or frame.module, 60)})"
    return ""


def _describe_failure(attempt: Attempt, symptoms: Sequence[Symptom], tidy: Tidy) -> str:
    """How a failed attempt showed the bug."""
    # The output is not at hand, so every pattern is taken as seen.
    patterns = [each for one in symptoms for each in (one.output, one.stdout_pattern) if each]
    for symptom in symptoms:
        if not symptom.matches(attempt, seen=patterns):
            continue
        if symptom.is_raised and (raised := symptom.raised_in(attempt)):
            return describe_raised(replace(raised, message=tidy(raised.message)))
        if symptom.memory_over and not attempt.out_of_memory:
            return f"memory reached {attempt.peak_memory_mb} MB"
        if attempt.child_crashes and not attempt.signal and (symptom.signal or symptom.exit_code):
            return _describe_child_crash(attempt)
        if attempt.exit_code == 0 or symptom.prints:
            return one_line(str(symptom))
    return describe(_tidy_messages(attempt, tidy))


def _tidy_messages(attempt: Attempt, tidy: Tidy) -> Attempt:
    if attempt.exception is None:
        return attempt
    exception, *chain = (replace(one, message=tidy(one.message)) for one in attempt.exceptions)
    return replace(attempt, exception=exception, chain=tuple(chain))


def reason_for(attempts: Sequence[Attempt], symptoms: Sequence[Symptom], tidy: Tidy = str) -> str:
    """The line that is shown beside a verdict."""
    failures = [attempt for attempt in attempts if attempt.outcome == "fail"]
    errors = [attempt for attempt in attempts if attempt.outcome == "error"]
    counted = len(attempts) - len(errors)
    first_error = describe(_tidy_messages(errors[0], tidy)) if errors else ""
    if not counted:
        return first_error
    if verdict_of(attempts) == "error":
        return f"only {counted} of {len(attempts)} attempts ran cleanly: {first_error}"

    parts = []
    if failures:
        failure = _describe_failure(failures[0], symptoms, tidy)
        if len(failures) < counted:
            failure = f"{len(failures)} of {counted} attempts: {failure}"
        parts.append(failure)
    if errors:
        parts.append(f"{len(errors)} of {len(attempts)} attempts ignored ({first_error})")
    return "; ".join(parts)


def is_surprise(verdict: Verdict, expected: Verdict | None, *, strict: bool = False) -> bool:
    """Whether a verdict needs attention. A skipped cell does only if the run is `strict`."""
    if verdict == "skipped":
        return strict and expected != "skipped"
    if expected is None:
        return verdict in ("error", "unbuildable")
    return verdict != expected
