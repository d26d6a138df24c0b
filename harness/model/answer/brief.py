"""The brief answer of `repro try`: how one script ended in one environment, and what to do next."""

from __future__ import annotations

from collections.abc import Callable

from harness.model.answer.definition import Behaviour, Evidence
from harness.model.answer.evidence import Failure, failing_line, grade, stops_at_a_gap
from harness.model.answer.record import CaseRecord
from harness.model.answer.results import Results
from harness.model.results.run import Attempt, CellResult, Verdict
from harness.record import Record

_EXIT_CODES = {"pass": 0, "fail": 1, "flaky": 1}
_NO_EVIDENCE = 125  # `git bisect run` skips such a commit


class Subject(Record, frozen=True):
    """The package under test."""

    name: str
    version: str | None


class Brief(Record, frozen=True, kw_only=True):
    """How a script ended. This structure is JSON: add fields, and rename none."""

    verdict: Verdict
    reason: str
    python: str | None
    subject: Subject | None
    failing_line: str | None
    stdout: str  # its end
    evidence: Evidence  # of this script's failure, here or in an earlier try
    diagnosis: str | None
    cell: str  # its id, for `repro log --cell`
    runner: str
    next: str  # what to do, in a sentence or two

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES.get(self.verdict, _NO_EVIDENCE)


def brief_of(
    record: CaseRecord, cell: CellResult, is_in_report: Callable[[CellResult], bool]
) -> Brief:
    """`record` holds this script's earlier tries too, which may give a contrast."""
    results = Results(record)
    failing = cell if cell.fails else results.failing
    evidence = Evidence()
    if failing:
        evidence = grade(results, Failure(record.case, failing), is_in_report(failing))
    shown = cell.first_failure if cell.fails else next(iter(cell.attempts), Attempt())
    name = record.case.subject
    return Brief(
        verdict=cell.verdict,
        reason=cell.reason or ("the symptom did not show" if cell.verdict == "pass" else ""),
        python=cell.python,
        subject=Subject(name, cell.installed.get(name)) if name else None,
        failing_line=failing_line(record.case, cell, shown),
        stdout=shown.stdout_end,
        evidence=evidence,
        diagnosis=cell.diagnosis,
        cell=cell.id,
        runner=cell.runner,
        next=_next_step(cell, shown, evidence, results.behaviour(cell)),
    )


def _next_step(cell: CellResult, attempt: Attempt, evidence: Evidence, behaviour: Behaviour) -> str:
    raised = attempt.disrupting_exception
    if not cell.attempts:
        return "Nothing ran. Choose other versions, or another python."
    if raised and stops_at_a_gap(attempt):
        if (module := raised.missing_module) and "." not in module:
            return f"Name the package that gives {module} as an axis: NAME=VERSION."
        return "The script stops before it reaches a bug. Mend it."
    if cell.verdict == "error":
        return "This is neither the symptom nor a clean run. Mend the script, or the symptom."
    if evidence.is_enough:
        where = "these axes" if cell.fails else "the axes on which it failed"
        return f"The evidence is enough. Give this script and {where} to triage."
    if cell.fails:
        return "The evidence is not enough yet. Give it to triage, which seeks a right release."
    if behaviour is Behaviour.CHANGED:
        return "The symptom is absent, but only `healthy` can say that this output is right."
    return "No symptom here. If the bug should show, try another version, or mend the script."
