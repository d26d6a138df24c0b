"""What two cells that differ only in a change say of that change."""

from __future__ import annotations

from harness.model.answer.definition import Behaviour
from harness.model.answer.results import behaviour_of
from harness.model.case.definition import Case
from harness.model.results.review import PairOutcome
from harness.model.results.run import CellResult

_AFTER_A_FAILURE: dict[Behaviour, PairOutcome] = {
    Behaviour.RIGHT: "fixed",
    Behaviour.FAILS: "still_fails",
    Behaviour.CHANGED: "changed",
    Behaviour.UNKNOWN: "no_evidence",
}


def outcome_of_pair(case: Case, before: CellResult, after: CellResult) -> PairOutcome:
    if before.fails:
        return _AFTER_A_FAILURE[behaviour_of(case, after, before)]
    if before.verdict != "pass":
        return "no_evidence"
    if after.verdict == "pass":
        return "unchanged"
    # A script that ran well is broken by any failure of its own, and not only by the symptom.
    has_ended_badly = behaviour_of(case, after, None) is not Behaviour.UNKNOWN
    return "regressed" if has_ended_badly else "no_evidence"
