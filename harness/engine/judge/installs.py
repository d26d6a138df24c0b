"""Judging an install, for a case whose bug is that its packages do not install."""

from __future__ import annotations

from harness.engine.execute.attempts import JudgedAttempts
from harness.engine.judge.interference import NO_NETWORK
from harness.engine.judge.verdicts import Judged
from harness.errors import BuildFailed, Unbuildable
from harness.model.case.definition import Cell
from harness.model.case.symptom import spans_of
from harness.model.results.lock import Lock
from harness.model.results.run import Attempt, CellResult
from harness.model.text.display import one_line, without_terminal_codes
from harness.model.text.redaction import redact
from harness.runners.observe.observation import Observation
from harness.system import machine


def judge_failure(cell: Cell, fault: Exception) -> CellResult | None:
    """The result of a cell whose failed install shows the symptom. None for any other fault."""
    if not cell.case.tests_install or not isinstance(fault, Unbuildable) or fault.transient:
        return None
    output = without_terminal_codes(redact(f"{fault}\n{fault.detail}"))
    if NO_NETWORK.search(output):  # a build has none, which is the sandbox's doing
        return None
    for symptom in cell.case.symptoms:
        if symptom.install and (line := _last_line_with(symptom.install, output)):
            if isinstance(fault, BuildFailed) and cell.axes["platform"] != machine.PLATFORM:
                there = cell.axes["platform"]
                why = f"the build fails on {machine.PLATFORM}, which says nothing of one on {there}"
                doubtful = Attempt(exit_code=1, missing=why, is_install=True)
                return CellResult(
                    cell.case.name, cell.shown, "error", reason=why, attempts=(doubtful,)
                )
            attempt = Attempt(exit_code=1, outcome="fail", is_install=True)
            reason = f"the install fails: {one_line(line)}"
            return CellResult(
                cell.case.name, cell.shown, "fail", reason=reason, attempts=(attempt,)
            )
    return None


def _last_line_with(pattern: str, output: str) -> str | None:
    """The last, since a traceback's frames come before its message."""
    try:
        spans = spans_of(pattern, output)
    except TimeoutError:
        return None
    if not spans:
        return None
    start, _ = spans[-1]
    return output[output.rfind("\n", 0, start) + 1 :].partition("\n")[0]


def as_attempt(missing: str | None = None) -> JudgedAttempts:
    """A finished install, in the place of an attempt."""
    attempt = Attempt(
        exit_code=0, outcome="error" if missing else "pass", missing=missing, is_install=True
    )
    return JudgedAttempts([Judged(attempt, Observation(attempt, log=b"The install succeeded.\n"))])


def doubt_about_success(cell: Cell, lock: Lock) -> str | None:
    """Why an install that went well here may not on the cell's own system."""
    if not cell.case.tests_install or lock.target.platform == machine.PLATFORM:
        return None
    if built := _built_from_source(lock):
        here, there = machine.PLATFORM, lock.target.platform
        return f"{built[0]} builds on {here}, which says nothing of a build on {there}"
    return None


def notes_on(lock: Lock) -> list[str]:
    """What the reader of a failed install should know of its lock."""
    notes = []
    for name, tools in lock.build_tools.items():
        versions = ", ".join(f"{tool} {version}" for tool, version in tools.items())
        notes.append(f"the build tools of {name}: {versions}")
    if lock.target != machine.host() and _built_from_source(lock):
        notes.append("sources are built on this machine, and not on the cell's own system")
    return notes


def _built_from_source(lock: Lock) -> list[str]:
    return [file.name for file in lock.files if file.is_built]
