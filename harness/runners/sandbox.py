"""An attempt's sandbox, for the runners that start it on this machine."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from harness.runners import gpus, launch
from harness.runners.base import Job
from harness.runners.process import has_terminal
from harness.system import bubblewrap


def sandbox_words(job: Job, also_readable: Iterable[Path] = ()) -> list[str]:
    """The words to put before the warden's command."""
    return bubblewrap.wrap(
        writable=launch.writable_mounts(job),
        readable=[*launch.readable_mounts(job), *((path, path) for path in also_readable)],
        cwd=Path(launch.PRIVATE, "work"),
        network=job.cell.case.network,
        devices=gpus.devices_of(job.gpu),
        terminal=has_terminal(job),
        etc=job.etc,
    )
