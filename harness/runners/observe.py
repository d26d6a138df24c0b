"""Watching one attempt to its end, on any runner, and reading what the warden and the probe left."""

from __future__ import annotations

import re
import signal
import time
from dataclasses import dataclass, field

from msgspec.structs import replace

from harness.model.result import Attempt, Raised
from harness.model.sizes import MB
from harness.model.status import SIGNALS, WINDOWS_STATUSES
from harness.model.text import one_line
from harness.model.verdict import judge
from harness.runners.base import MOST_PROCESSES, Ending, Job, Runner, Running
from harness.runners.capture import Capture
from harness.system import machine, stopping
from harness.system.files import read_inside

START_SECONDS = 180
MOST_POINTS = 120
_WINE_STUB = 0x80000100
_NOT_THERE = re.compile(
    rb"\A\S*python[\w.]*: (No module named .*|can't open file .*|Error while finding module .*)"
)
_NOT_IMPLEMENTED = re.compile(rb"(?:WinError |error #?)120\b.{0,3} Call not implemented")


@dataclass(frozen=True)
class Observed:
    """`modules` are those that the script imported; `preloaded` ones came with the interpreter's start."""

    attempt: Attempt
    log: bytes
    modules: frozenset[str] = frozenset()
    preloaded: frozenset[str] = frozenset()
    cuda_runtime: str | None = None


@dataclass
class _Watch:
    seconds: float = 0.0
    peak: int = 0
    memory: list[tuple[float, int]] = field(default_factory=list)
    timed_out: bool = False
    problem: str | None = None


def _watch(job: Job, running: Running) -> _Watch:
    """The clock starts with the script, and stands still while it waits for a core, up to 3 times its timeout."""
    watch, case = _Watch(), job.cell.case
    marker, launched, began, pause = (
        job.folder / "probe" / "script.began",
        time.monotonic(),
        None,
        0.08,
    )
    grace = 0.5 if job.env.is_windows else 0.0
    while not running.wait(pause):
        stopping.check()
        now = time.monotonic()
        if began is None:
            if not marker.exists():
                if now - launched > START_SECONDS:
                    watch.problem = f"the script had not started after {START_SECONDS} s"
                    break
                continue
            began = now - pause
        sample = running.sample()
        # Under a cap, often. Else sampling takes at most a two-hundredth of the time.
        pause = 0.05 if case.memory else max(0.1, min(0.5, 200 * (time.monotonic() - now)))
        watch.peak = max(watch.peak, sample.memory)
        watch.memory.append((round(now - began, 2), sample.memory // MB))
        if len(watch.memory) > MOST_POINTS:
            pairs = zip(watch.memory[::2], watch.memory[1::2], strict=False)
            watch.memory = [max(pair, key=lambda point: point[1]) for pair in pairs]
        if sample.processes > MOST_PROCESSES:
            watch.problem = f"the script was ended at over {MOST_PROCESSES} processes"
        watch.timed_out = now - began > case.timeout + grace + min(sample.waited, 2 * case.timeout)
        if watch.problem or watch.timed_out or (case.memory and watch.peak > case.memory):
            break
    watch.seconds = time.monotonic() - (began or launched)
    return watch


def _signal_name(number: int) -> str:
    known = (
        {one.value: one.name for one in signal.Signals} if machine.PLATFORM == "macos" else SIGNALS
    )
    return known.get(number, f"SIG{number}")


def _with_status(attempt: Attempt, job: Job, ending: Ending) -> Attempt:
    text = read_inside(job.folder, "probe/script.end", 1000).decode("utf-8", "replace")
    status = re.match(r"(-?\d+) (\d+)", text)
    if not status:
        why = (
            text.removeprefix("problem ")
            or f"the attempt was cut off from outside. {ending.diagnostics}"
        )
        return replace(attempt, problem=one_line(why))
    raw = int(status[1])
    attempt = replace(attempt, peak_memory_mb=max(attempt.peak_memory_mb, int(status[2]) // MB))
    if raw < 0:
        return replace(attempt, signal=_signal_name(-raw))
    code = ending.first_fault if ending.first_fault and raw >= 0x80000000 else raw
    attempt = replace(attempt, exit_code=code, raw_exit_code=raw, status=WINDOWS_STATUSES.get(code))
    if code == _WINE_STUB or (raw and "unimplemented function" in ending.diagnostics):
        lacking = re.search(r"unimplemented function (\S+?),? ", ending.diagnostics + " ")
        return replace(
            attempt,
            problem=f"Wine lacks {lacking[1] if lacking else 'a function that the script needs'}",
        )
    return attempt


def _with_probe(attempt: Attempt, job: Job) -> Attempt:
    def read(name: str) -> str:
        return (
            read_inside(job.folder, f"probe/{name}", 2**21)
            .decode("utf-8", "replace")
            .replace("\r\n", "\n")
        )

    if problem := read("problem"):
        attempt = replace(attempt, problem=attempt.problem or one_line(problem))
    if attempt.exit_code == 0:
        return attempt
    fields = read("exception").split("\0")
    raised = [
        Raised(fields[at], fields[at + 1], tuple(fields[at + 2].split()))
        for at in range(0, len(fields) - 2, 3)
    ]
    # Windows reports exceptions that the process survives too, so only the last report counts.
    dump = re.split(
        r"(?m)^(?=Windows fatal exception|Fatal Python error|Timeout \()", read("stack")
    )[-1]
    crashed = attempt.signal or attempt.status or attempt.timed_out
    stack = (dump if crashed else "") or (read("traceback") if raised else "")
    return replace(
        attempt,
        exception=raised[0] if raised else None,
        chain=tuple(raised[1:]),
        stack=stack[:20000].strip() or None,
    )


def _judged(attempt: Attempt, job: Job, capture: Capture) -> Attempt:
    slow = "a regular expression of the symptom is too slow to search; simplify it"
    try:
        outcome = judge(attempt, job.cell.case.symptoms, capture.seen)
    except TimeoutError:
        return replace(attempt, problem=slow)
    if capture.too_slow and outcome != "fail":
        return replace(attempt, problem=slow)
    if job.gpu and outcome == "pass" and not read_inside(job.folder, "probe/gpu"):
        return replace(
            attempt, problem="the script ended without using its GPU, so this is no CUDA result"
        )
    return replace(attempt, outcome=outcome)


def observe(runner: Runner, job: Job) -> Observed:
    case = job.cell.case
    capture = Capture(symptom.output for symptom in case.symptoms if symptom.output)
    running, watch = runner.start(job, capture.add), _Watch()
    try:
        watch = _watch(job, running)
    finally:
        stopped = not running.wait(0)
        if stopped:
            running.stop(dump=watch.timed_out)
        ending = running.finish()
    log = capture.close()
    attempt = Attempt(
        seconds=round(watch.seconds, 2), peak_memory_mb=watch.peak // MB, memory=tuple(watch.memory)
    )
    if stopped:
        attempt = replace(attempt, timed_out=watch.timed_out, problem=watch.problem)
    else:
        attempt = _with_status(attempt, job, ending)
    if (ending.out_of_memory and attempt.exit_code != 0) or (
        case.memory and max(watch.peak, attempt.peak_memory_mb * MB) > case.memory
    ):
        attempt = replace(
            attempt,
            out_of_memory=True,
            signal="SIGKILL",
            exit_code=None,
            problem=None,
            timed_out=False,
        )
    if attempt.exit_code and (missing := _NOT_THERE.match(log)):
        attempt = replace(attempt, problem=one_line(missing[1].decode("utf-8", "replace")))
    if attempt.exit_code and runner.name == "wine" and _NOT_IMPLEMENTED.search(log[-500:]):
        attempt = replace(attempt, problem="Wine lacks a function that the script needs")
    if ending.diagnostics and attempt.exit_code != 0:
        log += f"\n[{runner.name}] {ending.diagnostics}\n".encode()
    names = read_inside(job.folder, "probe/imports", 2**23).decode("utf-8", "replace").split()
    return Observed(
        _judged(_with_probe(attempt, job), job, capture),
        log,
        frozenset(name for name in names if name[0] != "-"),
        frozenset(name[1:] for name in names if name[0] == "-"),
        read_inside(job.folder, "probe/gpu", 40).decode("utf-8", "replace").removeprefix("used ")
        or None,
    )
