"""Running one attempt to its end, on any runner, and gathering the facts about it."""

from __future__ import annotations

import re
import signal
from functools import partial

from harness.model.case.pythons import is_python_program, minor_number
from harness.model.results.lock import digest
from harness.model.results.outputs import steady
from harness.model.results.run import HARMLESS_ORIGINS, Attempt, Raised
from harness.model.results.status import ABORT_EXIT_CODE, SIGNALS, WINDOWS_STATUSES
from harness.model.text.display import one_line, without_terminal_codes
from harness.model.text.sizes import MB
from harness.record import Record, replace
from harness.runners import gdb, warden
from harness.runners.base import Crash, Ending, Job, Runner, Served
from harness.runners.launch import PRIVATE
from harness.runners.observe.capture import Capture, as_text
from harness.runners.observe.monitor import Watched, watch
from harness.runners.observe.printed import printed_exceptions
from harness.runners.observe.probe import ProbeFiles, Unhandled, fatal_signal, write_orders
from harness.runners.observe.saved import saved_files
from harness.system import machine
from harness.system.caps import caps_of
from harness.system.files import free_bytes
from harness.system.trees import disk_used

_LONGEST_STACK = 20_000
_LONGEST_PRINTED = 20_000
_LONGEST_COMPARED = 2_000_000
_LONGEST_TAIL = 400
_MOST_HOSTS = 20
_REFUSED = re.compile(r"Connection refused|WinError 10061\b")
_KILLED_BY_SIGNAL = 128  # a shell's exit code is this plus the signal's number
# What a shell says of a command that a signal ended.
_SHELL_WORDS = {
    "SIGSEGV": "Segmentation fault",
    "SIGABRT": "Abort",
    "SIGBUS": "Bus error",
    "SIGILL": "Illegal instruction",
    "SIGFPE": "Floating",
    "SIGTRAP": "Trace/",
    "SIGKILL": "Killed",
    "SIGTERM": "Terminated",
}


class Observation(Record, frozen=True):
    """What happened. `attempt.outcome` is not set: that is for `engine/judge` to say."""

    attempt: Attempt
    log: bytes
    patterns_seen: frozenset[str] = frozenset()
    patterns_echoed: frozenset[str] = frozenset()  # found only in a traceback's source lines
    search_timed_out: bool = False
    stdout: str = ""  # for a case that reads it
    unhandled: tuple[Unhandled, ...] = ()
    passed_over: tuple[Raised, ...] = ()  # see `Ending`
    crashes: tuple[Crash, ...] = ()  # in the debugger's mode, in the order of their deaths
    test_runner: str | None = None
    ran_a_test: bool = False
    seconds_after_imports: float | None = None  # for a case about a slowdown
    free_disk_bytes: int | None = None  # where the attempt's folder lies, as it ended
    modules: frozenset[str] = frozenset()  # that the script imported
    preloaded: frozenset[str] = frozenset()  # that came with the interpreter's start
    own_modules: frozenset[str] = frozenset()  # that came from its own tree, and no package
    used_gpu: bool = False
    cuda_runtime: str | None = None
    enabled_the_gil: bool = False  # in a free-threaded Python
    served: Served = Served()
    kept: dict[str, bytes] = {}  # its outputs, by their hashes


def observe(runner: Runner, job: Job) -> Observation:
    """The output is searched as it streams by, since the log keeps only its ends."""
    signs = job.cell.case.signs
    capture = Capture((sign.output for sign in signs if sign.output), partial(_encoding_of, job))
    write_orders(job, sandboxed=runner.sandboxed)
    attempt, ending = _run_to_its_end(runner, job, capture)
    log = capture.close()
    if ending.diagnostics and attempt.exit_code != 0:
        log += f"\n[{runner.traits.name}] {ending.diagnostics}\n".encode()

    probe = ProbeFiles(job.folder)
    modules, preloaded = probe.modules()
    log_text = without_terminal_codes(log.decode("utf-8", "replace"))
    minor = minor_number(job.env.lock.interpreter.minor)
    unhandled = probe.unhandled()
    unhandled += printed_exceptions(log_text, minor, has_probe=bool(preloaded))
    dumps = probe.dumps()
    attempt = _with_crashes(attempt, job, ending, dumps, log_text)
    attempt = _with_exceptions(attempt, unhandled, dumps)
    tail = job.env.without_paths(log_text[-_LONGEST_TAIL:]).strip()
    attempt = replace(attempt, warnings=tuple(probe.warnings()), tail=tail)
    served = job.gateway.served() if job.gateway else Served()
    attempt = replace(attempt, blocked_hosts=_blocked_hosts(probe, served, log_text))

    files, kept = saved_files(job)
    attempt = replace(attempt, saved_files=files)
    seen = set(capture.seen)
    stdout = ""
    if job.cell.case.reads_stdout:
        stdout = without_terminal_codes(as_text(warden.read_stdout(job), probe.output_encoding()))
        attempt = _with_stdout(attempt, job, stdout, kept)
        patterns = filter(None, (sign.stdout_pattern for sign in signs))
        seen.update(pattern for pattern in patterns if capture.is_in(pattern, stdout))
    cuda_runtime = probe.cuda_runtime()
    return Observation(
        attempt=attempt,
        log=log,
        patterns_seen=frozenset(seen),
        patterns_echoed=frozenset(capture.echoed - seen),
        search_timed_out=capture.too_slow is not None,
        stdout=stdout,
        unhandled=tuple(unhandled),
        passed_over=ending.passed_over,
        crashes=(*ending.crashes, *gdb.read_crashes(job)),
        test_runner=probe.test_runner(),
        ran_a_test=probe.has_run_a_test(),
        seconds_after_imports=probe.seconds_after_imports(),
        free_disk_bytes=free_bytes(job.folder),
        modules=modules,
        preloaded=preloaded,
        own_modules=probe.own_modules(),
        used_gpu=cuda_runtime is not None,
        cuda_runtime=cuda_runtime or None,
        enabled_the_gil=probe.has_enabled_the_gil(),
        served=served,
        kept=kept,
    )


def _blocked_hosts(probe: ProbeFiles, served: Served, log: str) -> tuple[str, ...]:
    """A server that is no Python may answer on the sandbox's loopback, unseen by the probe."""
    was_refused = _REFUSED.search(log)
    hosts = [host for host in probe.hosts_asked_for() if was_refused or not host.is_loopback]
    return tuple(dict.fromkeys(host.label for host in (*served.blocked, *hosts)))[:_MOST_HOSTS]


def _with_stdout(attempt: Attempt, job: Job, stdout: str, kept: dict[str, bytes]) -> Attempt:
    """An output that is too long for the attempt itself is added to `kept`."""
    if not job.cell.case.keeps_stdout:
        return replace(attempt, printed=stdout[:_LONGEST_PRINTED])
    # With no sandbox, each attempt sees its own folder under another name.
    for folder in (job.env.spell(job.folder), str(job.folder)):
        stdout = stdout.replace(folder, str(PRIVATE))
    stdout = job.env.without_paths(stdout)
    text = steady(stdout)
    attempt = replace(attempt, stdout_end=stdout[-_LONGEST_TAIL:])
    if job.cell.case.compares_outputs and len(text) > _LONGEST_PRINTED:
        attempt = replace(attempt, is_output_cut=True)
        if len(text) <= _LONGEST_COMPARED:
            kept[digest(text)] = text.encode()
    return replace(attempt, printed=text[:_LONGEST_PRINTED], output_digest=digest(text))


def _encoding_of(job: Job) -> str:
    return ProbeFiles(job.folder).output_encoding()


def _run_to_its_end(runner: Runner, job: Job, capture: Capture) -> tuple[Attempt, Ending]:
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
    caps = caps_of(job.cell.case)
    if caps.disk and not attempt.problem:  # a quick script ends between two samples
        attempt = replace(attempt, problem=caps.exceeded(memory=0, disk=disk_used(job.folder)))
    if _ran_out_of_memory(attempt, job, watched, ending):
        attempt = _as_killed_for_memory(attempt)
    return attempt, ending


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


def _with_crashes(
    attempt: Attempt, job: Job, ending: Ending, dumps: list[str], log: str
) -> Attempt:
    """Adds the crashes of processes below the first one, which its own status does not show."""
    crashes = list(filter(None, map(fatal_signal, dumps)))
    if attempt.signal in crashes:
        crashes.remove(attempt.signal)
    if job.env.is_windows and attempt.exit_code == ABORT_EXIT_CODE and "SIGABRT" in crashes:
        attempt = replace(attempt, signal="SIGABRT")
        crashes.remove("SIGABRT")
    relayed = SIGNALS.get((attempt.exit_code or 0) - _KILLED_BY_SIGNAL)
    if relayed and not is_python_program(job.command[0]):
        # The code alone proves nothing: a program may exit with 139 of its own will.
        shell_says_so = relayed in _SHELL_WORDS and _SHELL_WORDS[relayed] in log
        if shell_says_so or relayed in crashes:
            attempt = replace(attempt, signal=relayed)
            crashes = [name for name in crashes if name != relayed]
    return replace(attempt, child_crashes=tuple(dict.fromkeys([*crashes, *ending.child_crashes])))


def _with_exceptions(attempt: Attempt, unhandled: list[Unhandled], dumps: list[str]) -> Attempt:
    """The script's own exception comes first, and those that did no harm last."""
    stack = ""
    if attempt.timed_out:
        stack = "\n".join(dumps)
    elif attempt.signal or attempt.status or attempt.child_crashes:
        stack = next(filter(fatal_signal, dumps), dumps[0] if dumps else "")

    def rank(one: Unhandled) -> tuple[bool, bool]:
        return one.origin is not None, one.origin in HARMLESS_ORIGINS

    if in_order := sorted(unhandled, key=rank):
        exception, *chain = dict.fromkeys(raised for one in in_order for raised in one.chain)
        attempt = replace(attempt, exception=exception, chain=tuple(chain))
        stack = stack or in_order[0].traceback
    return replace(attempt, stack=stack[:_LONGEST_STACK].strip() or None)
