"""The native stack of a crash, from a further run that has no bearing on the verdict."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from msgspec import structs

from harness.engine.execute.attempts import Attempts
from harness.engine.judge.verdicts import Judged
from harness.envs.environment import Environment
from harness.errors import Unbuildable
from harness.model.results.run import Attempt, Frame
from harness.model.text.display import one_line
from harness.record import replace
from harness.runners.base import Call, Crash

log = logging.getLogger(__name__)

_FAULT_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE")
_TRIES_IF_FLAKY = 3
_NO_MODULE = "?"  # code that was made at run time, or a wild address


def first_crashed(judged: Sequence[Judged]) -> int | None:
    """The place of the attempt whose stack is wanted: one that shows the bug, if any does."""
    crashed = [place for place, one in enumerate(judged) if has_crashed(one.attempt)]
    return min(crashed, key=lambda place: judged[place].attempt.outcome != "fail", default=None)


def has_crashed(attempt: Attempt) -> bool:
    if attempt.crash is None or attempt.problem:
        return False
    is_windows_status = not attempt.crash.startswith("SIG")
    return is_windows_status or attempt.crash in _FAULT_SIGNALS


def with_native_stack(crashed: Judged, attempts: Attempts, *, is_flaky: bool) -> Judged:
    """Adds the native stack to a crashed attempt.

    Where there is none to be had, `attempts` gets a note that says why.
    """
    stack = frames_of(crashed.attempt, attempts, _TRIES_IF_FLAKY if is_flaky else 1)
    return replace(crashed, attempt=structs.replace(crashed.attempt, native_stack=stack))


def frames_of(crashed: Attempt, attempts: Attempts, tries: int = 1) -> tuple[Frame, ...]:
    if why := attempts.runner.missing_debugger():
        attempts.notes.append(f"no native stack: {why}")
        return ()
    for _ in range(tries):
        if crash := _same_crash(crashed, attempts):
            return tuple(_as_frame(call, attempts.installation.env) for call in crash.calls)
    attempts.notes.append("no native stack: a further run under the debugger did not show one")
    return ()


def _same_crash(attempt: Attempt, attempts: Attempts) -> Crash | None:
    try:
        seen = attempts.under_debugger()
    except (Unbuildable, OSError) as error:
        log.debug("the debugger did not start: %s", error)
        return None
    alike = [crash for crash in seen.crashes if crash.kind == attempt.crash and crash.calls]
    if not alike:
        return None
    script_itself_died = attempt.signal or attempt.status
    return alike[-1] if script_itself_died else alike[0]


def _as_frame(call: Call, env: Environment) -> Frame:
    return Frame(
        module=one_line(call.path.rpartition("/")[2]) or _NO_MODULE,
        function=one_line(call.function or "") or None,
        package=env.owner_of_file(call.path),
    )
