"""Running one attempt to its end, on any runner, and gathering the facts about it."""

from __future__ import annotations

import signal
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from harness.model.result import Attempt
from harness.model.sizes import MB
from harness.model.status import SIGNALS, WINDOWS_STATUSES
from harness.model.text import one_line
from harness.runners import warden
from harness.runners.base import Ending, Job, Runner
from harness.runners.capture import Capture
from harness.runners.probe import ProbeFiles
from harness.runners.watching import Watched, watch
from harness.system import machine

_LONGEST_STACK = 20_000


@dataclass(frozen=True)
class Observation:
    """What happened. `attempt.outcome` is not set: that is for `engine/judging.py` to say."""

    attempt: Attempt
    log: bytes
    patterns_seen: frozenset[str] = frozenset()
    search_timed_out: bool = False
    modules: frozenset[str] = frozenset()  # that the script imported
    preloaded: frozenset[str] = frozenset()  # that came with the interpreter's start
    used_gpu: bool = False
    cuda_runtime: str | None = None


def observe(runner: Runner, job: Job, patterns: Iterable[str]) -> Observation:
    """`patterns` are searched in the output as it streams by, since the log keeps only its ends."""
    capture = Capture(patterns)
    watched = Watched()
    running = runner.start(job, capture.add)
    try:
        watched = watch(job, running)
    finally:
        was_stopped = not running.wait(0)
        if was_stopped:
            running.stop(dump=watched.timed_out)
        ending = running.finish()

    attempt = Attempt(
        seconds=round(watched.seconds, 2),
        peak_memory_mb=watched.peak_bytes // MB,
        memory=tuple(watched.memory),
    )
    if was_stopped:
        attempt = replace(attempt, timed_out=watched.timed_out, problem=watched.problem)
    else:
        attempt = _with_status(attempt, job, ending)
    if _ran_out_of_memory(attempt, job, watched, ending):
        attempt = _as_killed_for_memory(attempt)

    log = capture.close()
    if ending.diagnostics and attempt.exit_code != 0:
        log += f"\n[{runner.traits.name}] {ending.diagnostics}\n".encode()
    probe = ProbeFiles(job.folder)
    modules, preloaded = probe.modules()
    cuda_runtime = probe.cuda_runtime()
    return Observation(
        attempt=_with_probe(attempt, probe),
        log=log,
        patterns_seen=frozenset(capture.seen),
        search_timed_out=capture.too_slow is not None,
        modules=modules,
        preloaded=preloaded,
        used_gpu=cuda_runtime is not None,
        cuda_runtime=cuda_runtime or None,
    )


def _signal_name(number: int) -> str:
    names = SIGNALS
    if machine.PLATFORM == "macos":  # which numbers them otherwise than Linux
        names = {known.value: known.name for known in signal.Signals}
    return names.get(number, f"SIG{number}")


def _with_status(attempt: Attempt, job: Job, ending: Ending) -> Attempt:
    status = warden.read_status(job)
    if status is None:
        cut_off = f"the attempt was cut off from outside. {ending.diagnostics}"
        return replace(attempt, problem=one_line(warden.why_not_started(job) or cut_off))
    peak = max(attempt.peak_memory_mb, status.peak_bytes // MB)
    if status.code < 0:
        return replace(attempt, peak_memory_mb=peak, signal=_signal_name(-status.code))
    exit_code = ending.exit_code or status.code
    return replace(
        attempt,
        peak_memory_mb=peak,
        exit_code=exit_code,
        raw_exit_code=status.code,
        status=WINDOWS_STATUSES.get(exit_code),
        problem=ending.problem,
    )


def _ran_out_of_memory(attempt: Attempt, job: Job, watched: Watched, ending: Ending) -> bool:
    if ending.out_of_memory and attempt.exit_code != 0:
        return True
    cap = job.cell.case.memory
    peak = max(watched.peak_bytes, attempt.peak_memory_mb * MB)
    return bool(cap and peak > cap)


def _as_killed_for_memory(attempt: Attempt) -> Attempt:
    """The same on every runner, and also for a script that ended between two samples."""
    return replace(
        attempt, out_of_memory=True, signal="SIGKILL", exit_code=None, problem=None, timed_out=False
    )


def _with_probe(attempt: Attempt, probe: ProbeFiles) -> Attempt:
    if not attempt.problem and (problem := probe.problem()):
        attempt = replace(attempt, problem=one_line(problem))
    if attempt.exit_code == 0:
        return attempt
    stack = ""
    if attempt.signal or attempt.status or attempt.timed_out:
        stack = probe.last_dump()
    if raised := probe.exceptions():
        attempt = replace(attempt, exception=raised[0], chain=tuple(raised[1:]))
        stack = stack or probe.traceback()
    return replace(attempt, stack=stack[:_LONGEST_STACK].strip() or None)
