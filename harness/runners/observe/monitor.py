"""Watching a running attempt: its time, its memory and its number of processes."""

from __future__ import annotations

import time

from harness.model.text.sizes import MB
from harness.record import Record
from harness.runners import warden
from harness.runners.base import MOST_PROCESSES, Job, Running
from harness.system import cancellation
from harness.system.caps import caps_of
from harness.system.trees import disk_used

_START_SECONDS = 180
_FIRST_PAUSE = 0.08
_MOST_POINTS = 120
_WINDOWS_GRACE_SECONDS = 0.5  # for the probe's dump of the stack, which is timed, not asked for
_DEBUGGER_SECONDS = 60  # to read a framework's symbols
_LONGEST_WAIT = 2  # for a core, in timeouts


class Watched(Record):
    """What was measured of an attempt while it ran."""

    seconds: float = 0.0
    peak_bytes: int = 0
    memory: list[tuple[float, int]] = []  # seconds and MB
    timed_out: bool = False
    problem: str | None = None

    def add_memory(self, seconds: float, size: int) -> None:
        self.peak_bytes = max(self.peak_bytes, size)
        self.memory.append((round(seconds, 2), size // MB))
        if len(self.memory) > _MOST_POINTS:  # of each two points, the higher stays
            pairs = zip(self.memory[::2], self.memory[1::2], strict=False)
            self.memory = [max(pair, key=lambda point: point[1]) for pair in pairs]


def _next_pause(job: Job, sampling_seconds: float) -> float:
    """The time until the next sample: least under a cap, and longer where sampling is slow."""
    if job.cell.case.memory:
        return 0.05
    longest = 0.5 if job.cell.case.trusted else 0.2
    return max(0.1, min(longest, 200 * sampling_seconds), 4 * sampling_seconds)


def _time_allowed(job: Job, waited: float) -> float:
    """The clock stands still while the script waits for a core, so that load makes no hang."""
    timeout = job.cell.case.timeout
    allowed = timeout + min(waited, _LONGEST_WAIT * timeout)
    if job.env.is_windows:
        allowed += _WINDOWS_GRACE_SECONDS
    if job.mode.debugger:
        allowed += _DEBUGGER_SECONDS
    return allowed


def watch(job: Job, running: Running) -> Watched:
    """Returns when the attempt has ended, or must be ended."""
    launched = time.monotonic()
    while not running.wait(_FIRST_PAUSE):
        cancellation.check()
        if warden.has_begun(job):
            return _watch_script(job, running, began=time.monotonic() - _FIRST_PAUSE)
        if (seconds := time.monotonic() - launched) > _START_SECONDS:
            return Watched(seconds, problem=f"the script had not started after {_START_SECONDS} s")
    return Watched(seconds=time.monotonic() - launched)


def _watch_script(job: Job, running: Running, began: float) -> Watched:
    watched = Watched()
    cap = job.cell.case.memory
    caps = caps_of(job.cell.case)
    # A cap that the case names stands for the reporter's machine, and kills as that would.
    is_about_memory = cap or any(symptom.memory_over for symptom in job.cell.case.symptoms)
    while True:
        now = time.monotonic()
        sample = running.sample()
        disk = disk_used(job.folder) + sample.unlinked if caps.disk else 0
        pause = _next_pause(job, sampling_seconds=time.monotonic() - now)
        watched.add_memory(now - began, sample.memory)
        watched.timed_out = now - began > _time_allowed(job, sample.waited)
        if sample.processes > MOST_PROCESSES:
            watched.problem = f"the script was ended at over {MOST_PROCESSES} processes"
        is_over_cap = caps.memory and watched.peak_bytes > caps.memory
        watched.problem = watched.problem or caps.exceeded(
            0 if is_about_memory else sample.memory, disk
        )
        if watched.problem or watched.timed_out or is_over_cap or running.wait(pause):
            break
        cancellation.check()
    watched.seconds = time.monotonic() - began
    return watched
