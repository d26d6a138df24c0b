"""Running helper programs, such as uv and git, so that none outlives the harness."""

from __future__ import annotations

import itertools
import logging
import os
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from harness.model.text.redaction import redact
from harness.record import Record
from harness.system import cancellation
from harness.system.cancellation import Deadline

log = logging.getLogger(__name__)
Words = Sequence[str | Path]
_NOT_FOUND = 127  # a shell's exit code for a program that cannot be started
_STEP_SECONDS = 0.05
_STEPS_TO_AN_OBJECTION = 4  # which takes longer to ask for than a cancellation


class Output(Record, frozen=True):
    """How a program ended, and what it printed."""

    code: int | None  # None if it had to be ended
    text: str
    errors: str  # free of credentials

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def last_error(self) -> str:
        return self.errors.strip().rpartition("\n")[2]


def log_command(command: Words, where: str = "") -> None:
    """Every command that the harness starts goes through here. Its variables are never logged."""
    if log.isEnabledFor(logging.DEBUG):
        words = [redact(os.fspath(word)) for word in command]
        log.debug("%s$ %s", where, shlex.join(words))


@cache
def _dies_with_harness() -> list[str]:
    """The words that make Linux kill a program when its parent dies, where setpriv can do so."""
    setpriv = shutil.which("setpriv")
    if sys.platform != "linux" or not setpriv:
        return []
    prefix = [setpriv, "--pdeathsig", "KILL", "--"]
    log_command([*prefix, "true"])
    trial = subprocess.run([*prefix, "true"], capture_output=True, check=False)
    if trial.returncode:  # util-linux before 2.33 lacks the option
        return []
    return prefix


def kill_tree(pid: int) -> None:
    import psutil  # slow to load, and most commands kill nothing

    with suppress(psutil.Error, OSError):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error, OSError):
                process.kill()


def run_tool(
    command: Words,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    given: bytes = b"",
    timeout: float = 3600,
    objection: Callable[[int], str | None] = lambda _: None,
) -> Output:
    """Runs a program to its end, with `given` on its stdin.

    `objection` is asked now and then, with the process's id. An answer ends the program.
    """
    cancellation.check()
    log_command(command)
    try:
        process = _start(command, env, cwd, given)
    except OSError as error:
        return Output(_NOT_FOUND, "", f"{command[0]}: {error.strerror}")
    with process:
        try:
            return _collect(process, timeout, objection)
        finally:
            if process.poll() is None:
                kill_tree(process.pid)


def _start(
    command: Words, env: Mapping[str, str] | None, cwd: Path | None, given: bytes
) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [*_dies_with_harness(), *command],
        env=env,
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    # `communicate` sends input in its first call alone, and a cancellation must not wait for that.
    stdin, process.stdin = process.stdin, None
    threading.Thread(target=_send, args=(given, stdin), daemon=True).start()
    return process


def _send(data: bytes, pipe: IO[bytes]) -> None:
    with suppress(OSError), pipe:  # a program need not read it all
        pipe.write(data)


def _collect(
    process: subprocess.Popen[bytes], timeout: float, objection: Callable[[int], str | None]
) -> Output:
    """Waits in short steps, so that a cancellation gets through."""
    deadline = Deadline(timeout)
    for step in itertools.count(1):
        with suppress(subprocess.TimeoutExpired):
            text, errors = process.communicate(timeout=_STEP_SECONDS)
            return Output(process.returncode, _decoded(text), redact(_decoded(errors)))
        cancellation.check()
        if deadline.has_passed:
            break
        if step % _STEPS_TO_AN_OBJECTION == 0 and (why := objection(process.pid)):
            return Output(None, "", why)
    return Output(None, "", f"timed out after {timeout:.0f} s")


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "replace").replace("\r\n", "\n")
