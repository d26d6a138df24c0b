"""A shell, debugger or command inside one cell."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from harness.engine.core import Engine
from harness.errors import HarnessError
from harness.model.case.definition import Cell
from harness.runners import warden
from harness.runners.base import Job, Runner, Sink

_UNIX_SHELL = ("sh", "-c", "command -v bash >/dev/null && exec bash --norc; exec sh")
_WINDOWS_SHELL = ("cmd",)
_KILLED_BY_SIGNAL = 128  # a shell's exit code is this plus the signal's number


def open_shell(
    engine: Engine, cell: Cell, command: Sequence[str], output: Sink, on_ready: Callable[[], None]
) -> int:
    """Hands the user's stdin to the command, and gives its exit code."""
    lock = engine.resolve(cell).lock
    with engine.install(cell, lock) as installation, engine.borrow_gpu(cell, lock) as gpu:
        env = installation.env
        if not command:
            command = _WINDOWS_SHELL if env.is_windows else _UNIX_SHELL
        runner = engine.capabilities.runner(cell)
        with (
            engine.stage.job(cell, env, engine.stage.commit(cell), gpu, command) as offline,
            engine.stage.serving(offline, is_isolated=runner.sandboxed) as job,
        ):
            on_ready()
            return _run_to_its_end(runner, job, output)


def _run_to_its_end(runner: Runner, job: Job, output: Sink) -> int:
    running = runner.start(job, output)
    try:
        running.wait(None)
    finally:
        if not running.wait(0):
            running.stop(dump=False)
        running.finish()
    status = warden.read_status(job)
    if status is None:
        raise HarnessError(warden.why_not_started(job) or "the command did not start")
    if status.code < 0:
        return _KILLED_BY_SIGNAL - status.code
    return status.code
