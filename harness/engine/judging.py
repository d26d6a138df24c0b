"""The one place that turns what was observed into outcomes and verdicts.

Runners only observe, and searches only read verdicts. The rules that need nothing but an attempt
and its symptoms are in `model/verdict.py`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from harness.engine.admission import cuda_of
from harness.engine.diagnosis import diagnose
from harness.envs.environment import Environment
from harness.errors import Unbuildable
from harness.model.case import Cell
from harness.model.redaction import redact
from harness.model.result import Attempt, CellResult
from harness.model.text import one_line
from harness.model.verdict import is_surprise, judge, reason_for, verdict_of
from harness.runners.observe import Observation

_LONGEST_REASON = 500
_TOO_SLOW = "a regular expression of the symptom is too slow to search; simplify it"
_GPU_UNUSED = "the script ended without using its GPU, so this is no CUDA result"

# /env/bin/python: No module named pytest
_NOTHING_TO_RUN = re.compile(
    rb"\A\S*python[\w.]*: "
    rb"(?P<complaint>(?:No module named|can't open file|Error while finding module) .*)"
)


def judge_attempt(cell: Cell, seen: Observation) -> Attempt:
    """The attempt with its outcome. One that is given a `problem` stays an `error`."""
    attempt = seen.attempt
    if attempt.exit_code and (found := _NOTHING_TO_RUN.match(seen.log)):
        complaint = found["complaint"].decode("utf-8", "replace")
        return replace(attempt, problem=one_line(complaint))
    try:
        outcome = judge(attempt, cell.case.symptoms, seen.patterns_seen)
    except TimeoutError:
        return replace(attempt, problem=_TOO_SLOW)
    if seen.search_timed_out and outcome != "fail":
        return replace(attempt, problem=_TOO_SLOW)
    if cuda_of(cell) and outcome == "pass" and not seen.used_gpu:
        return replace(attempt, problem=_GPU_UNUSED)
    return replace(attempt, outcome=outcome)


def judge_cell(
    cell: Cell, observations: Sequence[Observation], env: Environment, runner: str
) -> CellResult:
    """The verdict of a cell that ran."""
    attempts = tuple(judge_attempt(cell, seen) for seen in observations)
    verdict = verdict_of(attempts)
    diagnosis = None
    if verdict == "error":
        diagnosis = diagnose(attempts[0], observations[0].log, runner)
    return CellResult(
        cell.case.name,
        cell.shown,
        verdict,
        reason=reason_for(attempts, cell.case.symptoms, env.without_paths),
        attempts=attempts,
        diagnosis=diagnosis,
    )


def may_be_reused(result: CellResult) -> bool:
    """An error that the machine or the runner caused may be gone next time."""
    return not (result.verdict == "error" and result.attempts[0].problem)


def judge_fault(cell: Cell, fault: Exception) -> CellResult:
    """The verdict of a cell that never ran."""
    if isinstance(fault, OSError):
        fault = _as_unbuildable(fault)
    reason = one_line(redact(str(fault)), _LONGEST_REASON)
    if isinstance(fault, Unbuildable):
        return CellResult(
            cell.case.name, cell.shown, "unbuildable", reason=reason, transient=fault.transient
        )
    return CellResult(cell.case.name, cell.shown, "skipped", reason=reason)


def _as_unbuildable(error: OSError) -> Unbuildable:
    problem = error.strerror or str(error)
    if error.filename:
        problem += f" ({error.filename})"
    cure = "Check the store's disk and rights, or set REPRO_CACHE"
    return Unbuildable(f"{problem}. {cure}", transient=True)


def against_expectation(cell: Cell, result: CellResult, *, strict: bool) -> CellResult:
    """The result, with what its case expects of it and whether it is a surprise."""
    expected = cell.case.expected(result)
    surprise = is_surprise(result.verdict, expected, strict=strict)
    return replace(result, expected=expected, surprise=surprise)
