"""An answer as one row of a sweep. People close issues on `fixed`, so doubt counts against it."""

from __future__ import annotations

from harness.model.answer.definition import Answer, Behaviour, Claim
from harness.model.case.axis import Axis
from harness.model.case.symptom import generalise
from harness.model.results.lock import digest
from harness.model.results.sweep import Status, SweptIssue
from harness.model.text.tracebacks import calls_of
from harness.record import replace


def with_answer(row: SweptIssue, answer: Answer, subject: str | None) -> SweptIssue:
    """The row, with all that the answer says of its issue."""
    status, headline = status_of(answer), answer.headline
    fix = lasting_fix(answer) if status == "fixed" else None
    return replace(
        row,
        status=status,
        subject=subject,
        fails_in=headline.release if headline and headline.cell.fails else None,
        fixed_in=_release_of(fix, subject) if fix else None,
        is_exact=bool(fix and fix.is_exact),
        commit=fix.commit if fix else None,
        newest=answer.newest.release if answer.newest else None,
        shows=answer.fault or (headline.shows if headline else ""),
        failure=_failure(answer, status, fix),
    )


def status_of(answer: Answer) -> Status:
    if answer.outcome != "reproduced":
        is_no_bug = answer.writer and answer.writer.outcome == "not_a_bug"
        return "not_a_bug" if is_no_bug else answer.outcome
    newest = answer.newest
    if newest is None or newest.behaviour is Behaviour.UNKNOWN:
        return "reproduced"
    if newest.behaviour is Behaviour.FAILS:
        return "still_fails"
    attempts = newest.cell.attempts
    # A report that only asks for an error does not say whether this is the one that it means.
    is_some_error = any(one.exception for one in attempts) and not answer.evidence.quoted
    if newest.behaviour is Behaviour.CHANGED or is_some_error:
        return "changed"
    # One pass may be luck. A sweep repeats it, unless its time runs out first.
    return "fixed" if len(attempts) > 1 and lasting_fix(answer) else "reproduced"


def lasting_fix(answer: Answer) -> Claim | None:
    """The first released fix after which the bug is not known to have come back."""
    fixes: list[Claim] = []
    for claim in answer.claims:  # those of each axis are in chronological order
        if claim.kind == "broke":
            fixes = [fix for fix in fixes if fix.axis != claim.axis]
        elif claim.kind == "fixed" and not claim.is_proposed:
            fixes.append(claim)
    return min(fixes, key=lambda fix: (not fix.is_exact, bool(fix.also_moved)), default=None)


def _release_of(fix: Claim, subject: str | None) -> str | None:
    """Such as `1.3`; or `numpy 2.0`, where a dependency made the difference."""
    moves = [(Axis.parse(one.axis), one.after) for one in fix.culprits]
    moves = moves or [(Axis.parse(fix.axis), fix.after)]
    own = [after for axis, after in moves if axis.name == subject]
    return (
        own[0] if own else ", ".join(f"{axis.label} {after or 'absent'}" for axis, after in moves)
    )


def _failure(answer: Answer, status: Status, fix: Claim | None) -> str | None:
    """Equal for two issues that fail alike, in the same function of the subject, and end alike."""
    if answer.outcome != "reproduced" or not (answer.headline and answer.headline.cell.attempts):
        return None
    cell = answer.headline.cell
    attempt = cell.first_failure
    raised = attempt.disrupting_exception
    own_calls = [call for call in calls_of(attempt) if call.top_module in cell.subject_modules]
    if not (own_calls and (raised or attempt.crash)):
        return None
    what = (raised.type, generalise(raised.message)) if raised else attempt.crash
    place = own_calls[0].installed or own_calls[0].path, own_calls[0].function
    return digest(what, place, status, fix and fix.after)
