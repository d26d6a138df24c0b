"""A shell, debugger or command inside one cell."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from harness.engine.core import Engine
from harness.errors import HarnessError
from harness.model.case import Cell
from harness.runners.base import Sink
from harness.system.files import read_inside

_SHELL = ("sh", "-c", "command -v bash >/dev/null && exec bash --norc; exec sh")


def open_shell(
    engine: Engine, cell: Cell, command: Sequence[str], output: Sink, on_ready: Callable[[], None]
) -> int:
    """Hands the user's stdin to the command, and gives its exit code."""
    with engine.environment(cell, engine.resolve(cell).lock) as ready, engine.gpu(cell) as gpu:
        words = command or (("cmd",) if ready.env.is_windows else _SHELL)
        with engine.stage.job(cell, ready.env, engine.stage.commit(cell), gpu, words) as job:
            on_ready()
            running = engine.runner(cell).start(job, output)
            try:
                running.wait(None)
            finally:
                if not running.wait(0):
                    running.stop(dump=False)
                running.finish()
            status = read_inside(job.folder, "probe/script.end", 1000).decode("utf-8", "replace")
    if not status or status.startswith("problem"):
        raise HarnessError(status.removeprefix("problem ") or "the command did not start")
    code = int(status.split()[0])
    return 128 - code if code < 0 else code
