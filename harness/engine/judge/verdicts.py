"""The one place that turns what was observed into outcomes and verdicts.

Runners only observe, and searches only read verdicts. The rules that need nothing but an attempt
and its symptoms are in `model/results/verdict.py`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

import msgspec
import yaml

from harness.engine.execute.capabilities import cuda_of
from harness.engine.judge.interference import disk_is_full, interference
from harness.envs.environment import Environment
from harness.errors import Unbuildable
from harness.model.case.definition import Case, Cell
from harness.model.case.hosts import describe_blocked
from harness.model.case.pythons import is_free_threaded
from harness.model.case.symptom import search
from harness.model.results.run import Attempt, CellResult, Raised
from harness.model.results.verdict import (
    describe,
    describe_raised,
    is_surprise,
    judge,
    reason_for,
    verdict_of,
)
from harness.model.text.display import one_line
from harness.model.text.redaction import redact
from harness.model.text.source import uncalled
from harness.record import Record, replace
from harness.runners.observe.observation import Observation
from harness.system.files import DATA_FOLDER
from harness.workspace.cases.scripts import main_script

_LONGEST_REASON = 500
_MOST_STORED = 100
_TOO_SLOW = "a regular expression of the symptom is too slow to search; simplify it"
_GPU_UNUSED = "the script ended without using its GPU, so this is no CUDA result"

# pytest: error: unrecognized arguments: --cov
_USAGE_ERROR = re.compile(r"(?:: error|^ERROR): (?!usage)(?P<complaint>.+)", re.MULTILINE)
# /env/bin/python: No module named pytest
_NOTHING_TO_RUN = re.compile(
    rb"\A\S*python[\w.]*: "
    rb"(?P<complaint>(?:No module named|can't open file|Error while finding module) .*)"
)


# Python's own warning.
_ENABLED = re.compile(rb"\(GIL\) has been enabled to load module '(?P<module>[\w.]{1,200})'")
_FIX = "PYTHON_GIL=0 keeps it off"


_TABLE = DATA_FOLDER / "signatures.yaml"
_MESSAGE_SEARCHED = 5000  # characters
_LOG_SEARCHED = 8000  # bytes, from its end


class Judged(Record, frozen=True):
    """An attempt with its outcome, and all that was observed of it."""

    attempt: Attempt
    seen: Observation
    is_transient: bool = False


def judge_attempt(cell: Cell, seen: Observation, *, sandboxed: bool) -> Judged:
    """An attempt that is given a `problem` stays an `error`."""
    if seen.served.problem:
        attempt = replace(seen.attempt, problem=seen.served.problem, needs_network=True)
        return Judged(attempt, seen, seen.served.is_transient)
    try:
        attempt = _with_outcome(cell, seen)
        if attempt.problem or (attempt.outcome == "pass" and not disk_is_full(seen)):
            return Judged(attempt, seen, is_transient=disk_is_full(seen))
        if cause := interference(cell, replace(seen, attempt=attempt), sandboxed=sandboxed):
            attempt = replace(
                attempt, outcome="error", problem=cause.reason, needs_network=cause.needs_network
            )
            return Judged(attempt, seen, cause.is_transient)
    except TimeoutError:
        attempt = replace(seen.attempt, problem=_TOO_SLOW)
    return Judged(attempt, seen)


def _with_outcome(cell: Cell, seen: Observation) -> Attempt:
    case = cell.case
    attempt = seen.attempt
    if attempt.exit_code and (found := _NOTHING_TO_RUN.match(seen.log)):
        complaint = found["complaint"].decode("utf-8", "replace")
        return replace(attempt, problem=one_line(complaint))
    if seen.passed_over and not attempt.problem:
        return _as_on_real_system(case, attempt, seen)

    attempt = replace(attempt, missing=_missing_evidence(cell, seen))
    outcome = judge(attempt, case.symptoms, seen.patterns_seen, case.healthy)
    if seen.search_timed_out and outcome != "fail":
        return replace(attempt, problem=_TOO_SLOW)
    if cuda_of(cell) and outcome == "pass" and not seen.used_gpu:
        return replace(attempt, problem=_GPU_UNUSED)
    if outcome != "error":
        return replace(attempt, outcome=outcome, missing=None)
    if case.healthy and not attempt.missing and describe(attempt) == "exit code 0":
        return replace(attempt, missing=_neither(attempt))
    return attempt


def _as_on_real_system(case: Case, attempt: Attempt, seen: Observation) -> Attempt:
    """The runner went on where the system that it imitates would have raised an exception."""
    if judge(attempt, case.symptoms, seen.patterns_seen) == "fail":
        return replace(attempt, outcome="fail")
    exception, *chain = (*seen.passed_over, *attempt.exceptions)
    attempt = replace(attempt, exception=exception, chain=tuple(chain))
    # There, the traceback would have been in the output.
    printed = "\n".join(f"{raised.type}: {raised.message}" for raised in seen.passed_over)
    patterns = [one.output for one in case.symptoms if one.output and search(one.output, printed)]
    if any(symptom.matches(attempt, patterns) for symptom in case.symptoms):
        return replace(attempt, outcome="fail")
    return replace(attempt, missing=one_line(f"Windows would raise {describe_raised(exception)}"))


def _missing_evidence(cell: Cell, seen: Observation) -> str | None:
    """Why the attempt did not really run the script's test, however it ended."""
    attempt = seen.attempt
    has_ended_by_itself = attempt.exit_code is not None and not (attempt.signal or attempt.status)
    if not has_ended_by_itself or attempt.disrupting_exception:
        return None
    if seen.test_runner and not seen.ran_a_test:
        return f"{seen.test_runner} ran no test{_usage_error(seen.log)}"
    if attempt.exit_code != 0:
        return None
    if seen.patterns_echoed:
        return "the pattern matches only a line of source that a traceback quotes"
    script = main_script(cell)
    if script and not seen.test_runner and (name := uncalled(cell.case.contents[script])):
        fix = "call it"
        if "test" in name.lower():
            fix += f", or set command: [python, -m, pytest, {script}]"
        return f"{name} is defined and never called, so nothing was tested; {fix}"
    return None


def _usage_error(log: bytes) -> str:
    found = _USAGE_ERROR.search(log.decode("utf-8", "replace"))
    return f": {one_line(found['complaint'])}" if found else ""


def _neither(attempt: Attempt) -> str:
    text = "it shows neither the symptom nor what `healthy` asks for"
    if attempt.printed and attempt.printed.strip():
        last_line = attempt.printed.strip().rpartition("\n")[2]
        text += f'; it printed "{one_line(last_line, 80)}"'
    return text


def judge_cell(cell: Cell, judged: Sequence[Judged], env: Environment, runner: str) -> CellResult:
    """The verdict of a cell that ran."""
    attempts = tuple(_trimmed(one.attempt, cell.case) for one in judged)
    verdict = verdict_of(attempts)
    errors = [one for one in judged if one.attempt.outcome == "error"]
    subjects = env.modules_of(cell.case.subject) if cell.case.subject else {}
    diagnosis = None
    if verdict == "error" and not errors[0].attempt.blocked_hosts:  # whose reason says it all
        diagnosis = diagnose(errors[0].attempt, errors[0].seen.log, runner)
    return CellResult(
        cell.case.name,
        cell.shown,
        verdict,
        reason=env.without_paths(reason_for(attempts, cell.case.symptoms, env.without_paths)),
        attempts=attempts,
        diagnosis=diagnosis,
        saved_files=attempts[0].saved_files,
        transient=verdict == "error" and any(one.is_transient for one in errors),
        notes=(*_unrelated_exceptions(attempts, env), *_unheeded_blocks(attempts)),
        downloads=tuple(dict.fromkeys(got for one in judged for got in one.seen.served.downloads)),
        subject_modules=tuple(sorted({name.partition(".")[0] for name in subjects})),
        subject_is_compiled=any(not path.endswith(".py") for path in subjects.values()),
        blocked_hosts=tuple(dict.fromkeys(host for one in attempts for host in one.blocked_hosts)),
    )


def _trimmed(attempt: Attempt, case: Case) -> Attempt:
    """Of a flood of exceptions or warnings, the first and those that the case names are stored."""
    if max(len(attempt.chain), len(attempt.warnings)) <= _MOST_STORED:
        return attempt
    named = {sign.raised_in(attempt) for sign in case.signs if sign.is_raised}

    def trim(many: tuple[Raised, ...]) -> tuple[Raised, ...]:
        return many[:_MOST_STORED] + tuple(one for one in many[_MOST_STORED:] if one in named)

    return replace(attempt, chain=trim(attempt.chain), warnings=trim(attempt.warnings))


def _unrelated_exceptions(attempts: Sequence[Attempt], env: Environment) -> tuple[str, ...]:
    """A note on an exception that a passing attempt had, which its reader should know of."""
    for attempt in attempts:
        if attempt.outcome != "pass" or attempt.exit_code != 0:
            continue
        raised = attempt.exception
        if raised and raised.origin != "expected failure":
            return (f"it passes in spite of {env.without_paths(describe_raised(raised))}",)
    return ()


def _unheeded_blocks(attempts: Sequence[Attempt]) -> Iterator[str]:
    for attempt in attempts:
        if attempt.blocked_hosts and not attempt.problem:
            yield f"it went on, although {describe_blocked(attempt.blocked_hosts)}"


def may_be_reused(result: CellResult) -> bool:
    """An error that the machine or the runner caused may be gone next time."""
    return not (result.verdict == "error" and any(one.problem for one in result.attempts))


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
    fix = "Check the store's disk and rights, or set REPRO_CACHE"
    return Unbuildable(f"{problem}. {fix}", transient=True)


def against_expectation(cell: Cell, result: CellResult, *, strict: bool) -> CellResult:
    """The result, with what its case expects of it and whether it is a surprise."""
    expected = cell.case.expected(result)
    surprise = is_surprise(result.verdict, expected, strict=strict)
    return replace(result, expected=expected, surprise=surprise)


def notes_on_the_gil(observations: Sequence[Observation], env: Environment) -> Iterator[str]:
    if not is_free_threaded(env.lock.interpreter.version):
        return
    for seen in observations:
        if found := _ENABLED.search(seen.log):
            module = found["module"].decode()
            owner = next(iter(env.owners([module])), "a package")
            yield f"{owner} turns the GIL back on, as it loads {module}; {_FIX}"
        elif seen.enabled_the_gil:
            yield f"an extension module turns the GIL back on; {_FIX}"


class Signature(Record, frozen=True, forbid_unknown_fields=True):
    """An entry of `signatures.yaml`: a known error, and its likely cause."""

    pattern: str
    says: str  # may refer to the pattern's groups
    runner: str | None = None  # the only runner on which it applies


@cache
def signatures() -> list[Signature]:
    return msgspec.convert(yaml.safe_load(_TABLE.read_bytes()), list[Signature])


def diagnose(attempt: Attempt, log: bytes, runner: str) -> str | None:
    ending = [describe(attempt)]
    for raised in (attempt.exception, *attempt.chain):
        if raised:
            ending.append(f"{raised.type}: {raised.message[:_MESSAGE_SEARCHED]}")
    output = log[-_LOG_SEARCHED:].decode("utf-8", "replace")
    # The ending is asked first, since the output may hold warnings that did no harm.
    return _first_match("\n".join(ending), runner) or _first_match(output, runner)


def _first_match(text: str, runner: str) -> str | None:
    for signature in signatures():
        if signature.runner not in (None, runner):
            continue
        if found := re.search(signature.pattern, text):
            return found.expand(signature.says)
    return None
