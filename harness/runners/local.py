"""Cells of this machine's own platform."""

from __future__ import annotations

import os
import secrets
import tempfile
from pathlib import Path

from harness.model.case import Cell
from harness.model.lock import Target
from harness.runners import launch
from harness.runners.base import Job, Say, Sink
from harness.runners.process import LANGUAGE, Child, gpu_devices, has_terminal
from harness.system import bubblewrap, machine

_WINDOWS_NEEDS = (
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "USERNAME",
    "NUMBER_OF_PROCESSORS",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "PROGRAMDATA",
    "OS",
)
_LONGEST_TMP = 60  # a Unix socket's whole path has 107 bytes


def sandbox_for(job: Job, also: tuple[Path, ...] = ()) -> list[str]:
    writable, readable = launch.mounts(job)
    return bubblewrap.wrap(
        writable=writable,
        readable=[*readable, *((path, path) for path in also)],
        cwd=Path(launch.PRIVATE, "work"),
        network=job.cell.case.network,
        devices=gpu_devices(job),
        terminal=has_terminal(job),
    )


def _short_link(tmp: Path) -> Path:
    shared = tempfile.gettempdir()
    link = Path(shared if len(shared) < 40 else "/tmp", f"repro-{secrets.token_hex(5)}")
    link.symlink_to(tmp)
    return link


class Local:
    name = "local"

    def __init__(self, *, sandbox: bool) -> None:
        self._sandbox = sandbox

    @property
    def sandboxed(self) -> bool:
        return self._sandbox and not bubblewrap.problem()

    def target(self, cell: Cell, say: Say) -> Target:
        return machine.host()

    def kind(self, cell: Cell) -> str:
        return self.name

    def start(self, job: Job, output: Sink) -> Child:
        if self.sandboxed:
            view = launch.View(launch.PRIVATE, Path("/tmp"))
            return Child(job, [*sandbox_for(job), *self._warden(job, view)], LANGUAGE, output)
        launch.copy_files(job)
        if job.env.is_windows:
            return self._start_on_windows(job, output)
        tmp = job.folder / "tmp"
        link = _short_link(tmp) if len(os.fsencode(tmp)) > _LONGEST_TMP else None
        return Child(
            job,
            self._warden(job, launch.View(job.folder, link or tmp)),
            LANGUAGE,
            output,
            leftover=link,
        )

    def _warden(self, job: Job, view: launch.View) -> list[str]:
        env = launch.variables(job, view, launch.SYSTEM_PATH, isolated=self.sandboxed)
        python = str(job.env.python.program)
        return launch.warden(
            job, view, python, launch.command(job, view), env, reap=not self.sandboxed
        )

    def _start_on_windows(self, job: Job, output: Sink) -> Child:
        view, home = launch.View(job.folder, job.folder / "tmp"), job.env.python.home
        system = {name: os.environ[name] for name in _WINDOWS_NEEDS if name in os.environ}
        root = system.get("SYSTEMROOT", r"C:\Windows")
        env = system | launch.variables(job, view, rf"{root}\system32;{root}", isolated=False)
        env |= dict.fromkeys(("APPDATA", "LOCALAPPDATA"), view.place("home"))
        words = launch.warden(
            job,
            view,
            str(job.env.python.program),
            launch.command(job, view),
            env,
            listen=not job.terminal,
        )
        return Child(
            job, words, system | {"PATH": rf"{home};{home}\Library\bin;{root}\system32"}, output
        )
