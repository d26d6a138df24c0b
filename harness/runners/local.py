"""Cells of this machine's own platform."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePath

from harness.errors import Skipped
from harness.model.case.definition import Cell
from harness.model.results.lock import Target
from harness.model.results.runner import LOCAL
from harness.runners import gdb, launch, warden
from harness.runners.base import Check, Ending, Job, Say, Sink
from harness.runners.process import WARDEN_VARIABLES, Child
from harness.runners.sandbox import sandbox_words
from harness.system import bubblewrap, machine
from harness.system.packages import SystemPackage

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
# multiprocessing puts Unix sockets in the temporary folder, and a socket's path has 107 bytes.
_LONGEST_TMP = 60


def _short_link_to(tmp: Path) -> Path:
    name = f"repro-{secrets.token_hex(5)}"
    link = Path(tempfile.gettempdir(), name)
    if len(os.fsencode(link)) > _LONGEST_TMP:
        link = Path("/tmp", name)
    link.symlink_to(tmp)
    return link


class _ChildWithLink(Child):
    """Removes a link outside the job's folder when the attempt ends."""

    def __init__(self, job: Job, command: Sequence[str], output: Sink, link: Path) -> None:
        self._link = link
        super().__init__(job, command, WARDEN_VARIABLES, output)

    def finish(self) -> Ending:
        self._link.unlink(missing_ok=True)
        return super().finish()


class Local:
    """Runs a cell on this machine, in the sandbox if there is one."""

    traits = LOCAL

    def __init__(self, *, sandbox: bool) -> None:
        self._sandbox = sandbox

    @property
    def sandboxed(self) -> bool:
        return self._sandbox and not bubblewrap.problem()

    def takes(self, cell: Cell) -> bool:
        return True

    def target(self, cell: Cell, say: Say) -> Target:
        if cell.axes["platform"] != machine.PLATFORM:  # other runners take Linux and Windows
            raise Skipped("macOS cells run only on a Mac")
        return machine.host()

    def fingerprint(self, cell: Cell) -> str:
        return self.traits.name

    def spell(self, path: PurePath) -> str:
        return str(path)

    def check(self) -> Check:
        return Check("sandbox", bubblewrap.problem())

    def missing_debugger(self) -> str | None:
        return gdb.why_missing()

    def missing_packages(self) -> list[SystemPackage]:
        packages = gdb.missing_packages()
        if machine.PLATFORM == "linux" and not shutil.which("bwrap"):
            packages.append(SystemPackage("bubblewrap"))
        return packages

    def start(self, job: Job, output: Sink) -> Child:
        if self.sandboxed:
            return self._start_in_sandbox(job, output)
        job.await_turn()
        launch.copy_files(job)
        if job.env.is_windows:
            return self._start_on_windows(job, output)
        tmp = job.folder / "tmp"
        if len(os.fsencode(tmp)) <= _LONGEST_TMP:
            command = self._warden(job, launch.View(job.folder, tmp))
            return Child(job, command, WARDEN_VARIABLES, output)
        link = _short_link_to(tmp)
        return _ChildWithLink(job, self._warden(job, launch.View(job.folder, link)), output, link)

    def _start_in_sandbox(self, job: Job, output: Sink) -> Child:
        """The sandbox and its warden take longer to start than a short script, so they go ahead."""
        view = launch.View(launch.PRIVATE, launch.PRIVATE_TMP)
        waits = not job.terminal and not job.mode.debugger  # there, stdin is not the harness's
        command = [*sandbox_words(job), *self._warden(job, view, waits=waits)]
        child = Child(job, command, WARDEN_VARIABLES, output)
        if waits:
            child.begin_after(job.await_turn)
        return child

    def _warden(self, job: Job, view: launch.View, *, waits: bool = False) -> list[str]:
        command = warden.unix_warden(
            job,
            view,
            str(job.env.python.program),
            launch.command(job, view),
            launch.variables(job, view, launch.SYSTEM_PATH, isolated=self.sandboxed),
            reap=not self.sandboxed,
            waits=waits,
        )
        if job.mode.debugger:
            return gdb.under_gdb(job, command)
        return command

    def _start_on_windows(self, job: Job, output: Sink) -> Child:
        view = launch.View(job.folder, job.folder / "tmp")
        system = {name: os.environ[name] for name in _WINDOWS_NEEDS if name in os.environ}
        windows = system.get("SYSTEMROOT", r"C:\Windows")
        variables = {
            **system,
            **launch.variables(job, view, rf"{windows}\system32;{windows}", isolated=False),
            "APPDATA": view.place("home"),
            "LOCALAPPDATA": view.place("home"),
        }
        python = job.env.python
        command = warden.windows_warden(
            job,
            view,
            str(python.program),
            launch.command(job, view),
            variables,
            listen=not job.terminal,
        )
        wardens_path = rf"{python.home};{python.home}\Library\bin;{windows}\system32"
        return Child(job, command, system | {"PATH": wardens_path}, output)
