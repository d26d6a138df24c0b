"""Running helper programs, such as uv and git, so that none outlives the harness."""

from __future__ import annotations

import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from harness.model.redaction import redact
from harness.system import stopping


@dataclass(frozen=True)
class Output:
    """`errors` is free of credentials. `code` is None if the program had to be ended."""

    code: int | None
    text: str
    errors: str

    @property
    def ok(self) -> bool:
        return self.code == 0


@cache
def _tied_to_harness() -> list[str]:
    setpriv = shutil.which("setpriv") if sys.platform == "linux" else None
    prefix = [setpriv, "--pdeathsig", "KILL", "--"] if setpriv else []
    return (
        prefix
        if prefix and subprocess.run([*prefix, "true"], capture_output=True).returncode == 0
        else []
    )


def kill_tree(pid: int) -> None:
    with suppress(psutil.Error, OSError):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error, OSError):
                process.kill()


def run_tool(
    command: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    given: bytes = b"",
    timeout: float = 3600,
) -> Output:
    stopping.check()
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            [*_tied_to_harness(), *command],
            env=env,
            cwd=cwd,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
    except OSError as error:
        return Output(127, "", f"{command[0]}: {error.strerror}")
    deadline = time.monotonic() + timeout
    with process:
        try:
            unsent: bytes | None = given
            while time.monotonic() < deadline:
                try:
                    text, errors = process.communicate(unsent, timeout=0.2 if not unsent else 5)
                except subprocess.TimeoutExpired:
                    unsent = None
                    stopping.check()
                else:
                    return Output(process.returncode, _decoded(text), redact(_decoded(errors)))
            return Output(None, "", f"timed out after {timeout:.0f} s")
        finally:
            if process.poll() is None:
                kill_tree(process.pid)


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "replace").replace("\r\n", "\n")
