"""Windows cells on Linux: real Windows CPython under Wine, in a private prefix."""

from __future__ import annotations

import os
import shutil
from functools import cache
from pathlib import Path

from packaging.version import Version

from harness.envs.environment import as_windows
from harness.envs.supplies import Supplies
from harness.errors import Skipped, Unbuildable
from harness.model.case import Cell
from harness.model.lock import Target, digest
from harness.model.text import one_line
from harness.runners import launch
from harness.runners.base import Ending, Job, Say, Sink
from harness.runners.forwarder import forwarder
from harness.runners.local import sandbox_for
from harness.runners.process import LANGUAGE, Child
from harness.runners.seh import FaultLog
from harness.system import bubblewrap, machine
from harness.system.files import read_inside
from harness.system.once import Once
from harness.system.tools import run_tool

_QUIET = {
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=d;winemenubuilder.exe=d",
    "WINEDEBUG": "-all",
}
_BASE = {
    "PATH": launch.SYSTEM_PATH,
    "LANG": "C.UTF-8",
    "USER": "repro",
    "WINEARCH": "win64",
    **_QUIET,
}
_BOOT = '"$0" wineboot -i && "$0" winecfg -v win10; "$1" -w'
_RULES = 2  # raised when the same Wine would now be set up in another way
# Windows 10 has this and older Wines do not. Every wheel made with Rust 1.78 or later needs it.
_ADDED = (("bcryptprimitives.dll", "ProcessPrng", "advapi32.SystemFunction036"),)


@cache
def loader() -> Path | None:
    chosen = os.environ.get("REPRO_WINE")
    names = [chosen] if chosen else ["wine64", "/usr/lib/wine/wine64", "wine", "/usr/lib/wine/wine"]
    found = next(filter(None, map(shutil.which, names)), None)
    return Path(found).resolve() if found and machine.PLATFORM == "linux" else None


@cache
def version() -> str:
    program = loader()
    return (
        " ".join(run_tool([program, "--version"], env=_BASE, timeout=60).text.split()[:1])
        if program
        else ""
    )


def problem() -> str | None:
    """Why Windows cells cannot run here, if they cannot."""
    if machine.PLATFORM != "linux" or machine.host().cpu != "x86_64":
        return "Windows cells need Windows, or Wine on x86-64 Linux"
    return None if version() else "Wine is not installed; `repro doctor --install` adds it"


def _overrides(minor: str) -> str:
    """Ways round functions that Wine lacks and that common packages call.

    conda-forge's Python brings Microsoft's own C runtime, whose complex arithmetic NumPy 2 needs. From Python 3.12 on,
    `platform` asks WMI, which ends the process; where WMI is absent, it does without.
    """
    return ";ucrtbase=n,b" + (";wbemprox=d" if Version(minor) >= Version("3.12") else "")


def _private_prefix(template: Path, prefix: Path) -> None:
    """The registry and the user's folders are copied. Windows itself, 700 MB, is shared."""
    (prefix / "dosdevices").mkdir(parents=True)
    for name in ("system.reg", "user.reg", "userdef.reg"):
        shutil.copy(template / name, prefix / name)
    (prefix / ".update-timestamp").write_text("disable\n")
    shutil.copytree(template / "drive_c" / "users", prefix / "drive_c" / "users")
    (prefix / "drive_c" / "ProgramData").mkdir()
    for name in ("windows", "Program Files"):
        (prefix / "drive_c" / name).symlink_to(template / "drive_c" / name)
    (prefix / "dosdevices" / "c:").symlink_to("../drive_c")
    (prefix / "dosdevices" / "z:").symlink_to("/")


class _UnderWine(Child):
    def __init__(self, job: Job, command: list[str], output: Sink) -> None:
        self._job = job
        self._faults = FaultLog()
        super().__init__(job, command, LANGUAGE, output, self._faults.add)

    def finish(self) -> Ending:
        super().finish()
        process = read_inside(self._job.folder, "probe/script.end", 100).split()[2:3]
        fault = (
            self._faults.first_fault(int(process[0])) if process and process[0].isdigit() else None
        )
        return Ending(first_fault=fault, diagnostics="\n".join(self._faults.said))


class Wine:
    name = "wine"

    def __init__(self, supplies: Supplies, *, sandbox: bool) -> None:
        self._supplies = supplies
        self._sandbox = sandbox
        self._templates: Once[Path] = Once()

    @property
    def sandboxed(self) -> bool:
        return self._sandbox and not bubblewrap.problem()

    def target(self, cell: Cell, say: Say) -> Target:
        if why := problem():
            raise Skipped(why)
        return Target("windows", "x86_64")

    def kind(self, cell: Cell) -> str:
        return f"{version()} with {_RULES}"

    def _boot(self, folder: Path) -> None:
        program = loader()
        assert program
        server = (
            shutil.which("wineserver", path=f"{program.parent}:{os.environ.get('PATH', '')}")
            or "wineserver"
        )
        command = ["/bin/sh", "-c", _BOOT, str(program), server]
        with self._supplies.store.scratch() as home:
            if (
                not bubblewrap.problem()
            ):  # here the sandbox only makes sure that a kill ends every Wine process
                mounts = [(home, Path("/tmp")), (home, home), (folder, folder)]
                readable = [(program.parents[1], program.parents[1])]
                command[:0] = bubblewrap.wrap(writable=mounts, readable=readable, cwd=home)
            done = run_tool(
                command, env=_BASE | {"WINEPREFIX": str(folder), "HOME": str(home)}, timeout=600
            )
        if not (folder / "system.reg").exists():
            raise Unbuildable(
                f"Wine cannot make its prefix: {one_line(done.errors)}",
                transient=True,
                detail=done.errors,
            )
        for link in [
            path for path in (folder / "drive_c" / "users").glob("**/*") if path.is_symlink()
        ]:
            link.unlink()
            link.mkdir()
        for name, function, target in _ADDED:
            if not (path := folder / "drive_c" / "windows" / "system32" / name).exists():
                path.write_bytes(forwarder(name, function, target))

    def _template(self) -> Path:
        key = digest(version(), str(loader()), _RULES)
        store = self._supplies.store
        return self._templates.get(
            key, lambda: store.get("wine", key, self._boot, lambda f: (f / "system.reg").exists())
        )

    def start(self, job: Job, output: Sink) -> Child:
        program, template, env = loader(), self._template(), job.env
        assert program
        _private_prefix(template, job.folder / "wine")
        own, tmp = (
            (launch.PRIVATE, Path("/tmp")) if self.sandboxed else (job.folder, job.folder / "tmp")
        )
        view, unix = launch.View(own, tmp, as_windows), launch.View(own, tmp)
        variables = launch.variables(
            job, view, r"C:\windows\system32;C:\windows", isolated=self.sandboxed
        )
        inner = launch.warden(
            job,
            view,
            as_windows(env.python.program),
            launch.command(job, view),
            variables,
            inherit=True,
        )
        settings = _BASE | {
            "WINEPREFIX": unix.place("wine"),
            "HOME": unix.place("home"),
            "TMPDIR": str(tmp),
        }
        settings["WINEPATH"] = as_windows(env.python.home / "Library" / "bin")
        settings["WINEDLLOVERRIDES"] += _overrides(env.lock.interpreter.minor)
        settings["KMP_AFFINITY"] = "disabled"  # or Intel's OpenMP aborts on a call that Wine lacks
        settings["WINEDEBUG"] = "-all" if job.terminal else "-all,+pid,+seh"
        host = self._supplies.interpreters.for_host(env.lock.interpreter, env.lock.target)
        terms = {"merge": False, "reap": not self.sandboxed}
        outer = launch.warden(
            job, unix, str(host.program), [str(program), *inner], settings, "wine", **terms
        )
        if self.sandboxed:
            outer[:0] = sandbox_for(job, (template, host.home, program.parents[1]))
        else:
            launch.copy_files(job)
        return _UnderWine(job, outer, output)
