"""A warden that runs as a child of the harness."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from harness.runners.base import MOST_PROCESSES, Ending, Job, Sink
from harness.system.tools import kill_tree
from harness.system.watch import Sample, sample_tree

LANGUAGE = {"LANG": "C.UTF-8"}  # all the variables that a warden itself gets


def pump(stream: IO[bytes] | None, sink: Sink) -> threading.Thread:
    def read() -> None:
        if stream:
            with stream, suppress(OSError):
                while data := os.read(stream.fileno(), 2**16):
                    sink(data)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return thread


def has_terminal(job: Job) -> bool:
    return job.terminal and os.name == "posix" and os.isatty(0) and os.isatty(1)


class Child:
    """Its stdout is the script's output. Its stderr carries what the sandbox, the warden or Wine have to say.

    `leftover` is a file outside the job's folder, which goes when the attempt ends.
    """

    def __init__(
        self,
        job: Job,
        command: Sequence[str],
        env: Mapping[str, str],
        output: Sink,
        said: Sink | None = None,
        leftover: Path | None = None,
    ) -> None:
        self._leftover = leftover
        self._said = bytearray()
        self._ended = threading.Event()
        pipe, cwd = subprocess.PIPE, job.folder / "work"
        if has_terminal(job):
            # A terminal of its own, so that nothing in the sandbox can type into the user's.
            relay = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"]
            self._process = subprocess.Popen([*relay, *command], env=env, cwd=cwd)
        elif job.terminal:
            self._process = subprocess.Popen(command, env=env, cwd=cwd, stdout=pipe)
        else:
            self._process = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
                bufsize=0,
            )
        self._pumps = [
            pump(self._process.stdout, output),
            pump(self._process.stderr, said or self._hear),
        ]
        threading.Thread(target=self._await, daemon=True).start()

    def _hear(self, data: bytes) -> None:
        self._said = (self._said + data)[-4096:]

    def _await(self) -> None:
        self._process.wait()
        self._ended.set()

    def wait(self, seconds: float | None) -> bool:
        return self._ended.wait(seconds)

    def sample(self) -> Sample:
        return sample_tree(self._process.pid, MOST_PROCESSES)

    def stop(self, *, dump: bool) -> None:
        with suppress(OSError, ValueError):
            if self._process.stdin:
                self._process.stdin.write(b"s" if dump else b"k")
        if not self.wait(5 if self._process.stdin else 0):
            kill_tree(self._process.pid)
            self.wait(None)

    def finish(self) -> Ending:
        if self._leftover:
            self._leftover.unlink(missing_ok=True)
        if self._process.stdin:
            self._process.stdin.close()
        for thread in self._pumps:
            thread.join(10)  # a process that escaped may hold the pipe open for ever
        return Ending(diagnostics=self._said.decode("utf-8", "replace"))


def gpu_devices(job: Job) -> list[Path]:
    shared = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia-caps", "dxg")
    names = (*shared, f"nvidia{job.gpu.number}") if job.gpu else ()
    return [path for name in names if (path := Path("/dev", name)).exists()]
