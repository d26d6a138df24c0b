"""A warden that runs as a child of the harness."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO

from harness.runners import warden
from harness.runners.base import MOST_PROCESSES, Ending, Job, Sink
from harness.system.process_tree import Sample, sample_tree
from harness.system.tools import kill_tree, log_command

WARDEN_VARIABLES = {"LANG": "C.UTF-8"}
_IN_A_NEW_TERMINAL = "import pty, sys; pty.spawn(sys.argv[1:])"
_STOP_SECONDS = 5
_DRAIN_SECONDS = 10  # a process that escaped may hold a pipe open for ever


class Tail:
    """The last bytes of a stream."""

    def __init__(self, size: int = 4096) -> None:
        self.data = b""
        self._size = size

    def add(self, data: bytes) -> None:
        self.data = (self.data + data)[-self._size :]

    @property
    def text(self) -> str:
        return self.data.decode("utf-8", "replace")


def _pump(stream: IO[bytes], sink: Sink) -> threading.Thread:
    def read() -> None:
        with stream, suppress(OSError):
            while data := os.read(stream.fileno(), 2**16):
                sink(data)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return thread


def has_terminal(job: Job) -> bool:
    return job.terminal and os.name == "posix" and os.isatty(0) and os.isatty(1)


def _start(job: Job, command: Sequence[str], env: Mapping[str, str]) -> subprocess.Popen[bytes]:
    log_command(command)
    cwd = job.folder / "work"
    if has_terminal(job):
        # A terminal of its own, so that nothing in the sandbox can type into the user's.
        # With -I, a `pty.py` among the case's files is not imported outside the sandbox.
        relay = [sys.executable, "-I", "-c", _IN_A_NEW_TERMINAL]
        return subprocess.Popen([*relay, *command], env=env, cwd=cwd)
    if job.terminal:
        return subprocess.Popen(command, env=env, cwd=cwd, stdout=subprocess.PIPE)
    return subprocess.Popen(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        bufsize=0,
    )


class Child:
    """One attempt, running as a child process.

    Its stdout is the script's output. Its stderr carries what the runner's own programs say.
    """

    scaffolding: re.Pattern[str] = warden.SCAFFOLDING

    def __init__(
        self, job: Job, command: Sequence[str], env: Mapping[str, str], output: Sink
    ) -> None:
        self._diagnostics = Tail()
        self._ended = threading.Event()
        self._process = _start(job, command, env)
        self._pumps = []
        if self._process.stdout:
            self._pumps.append(_pump(self._process.stdout, output))
        if self._process.stderr:
            self._pumps.append(_pump(self._process.stderr, self._on_stderr))
        # A thread, since Popen.wait with a timeout polls, and so sees the end late.
        threading.Thread(target=self._await_end, daemon=True).start()

    def _on_stderr(self, data: bytes) -> None:
        self._diagnostics.add(data)

    def _await_end(self) -> None:
        self._process.wait()
        self._ended.set()

    def begin_after(self, await_turn: Callable[[], None]) -> None:
        """Lets a waiting warden start the script, once its turn has come."""
        try:
            await_turn()
        except BaseException:
            self.stop(dump=False)
            self.finish()
            raise
        self._send(warden.BEGIN)

    def _send(self, order: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # it has ended, and its status will say how
            self._process.stdin.write(order)

    def wait(self, seconds: float | None) -> bool:
        return self._ended.wait(seconds)

    def sample(self) -> Sample:
        return sample_tree(self._process.pid, most=MOST_PROCESSES, scaffolding=self.scaffolding)

    def stop(self, *, dump: bool) -> None:
        if self._process.stdin:
            self._send(warden.DUMP_AND_KILL if dump else warden.KILL)
            self.wait(_STOP_SECONDS)
        if not self.wait(0):
            kill_tree(self._process.pid)
            self.wait(None)

    def finish(self) -> Ending:
        if self._process.stdin:
            self._process.stdin.close()
        for thread in self._pumps:
            thread.join(_DRAIN_SECONDS)
        return Ending(diagnostics=self._diagnostics.text)
