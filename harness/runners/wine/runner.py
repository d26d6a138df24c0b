"""The runner for Windows cells on Linux.

Two wardens are nested. The outer one, on Linux, starts Wine and ends all of it. The inner one, on
Windows, starts the script, since only a Windows parent sees all 32 bits of a status.
"""

from __future__ import annotations

from pathlib import Path, PurePath

from harness.errors import HarnessError
from harness.model.case.definition import Cell
from harness.model.case.pythons import minor_number
from harness.model.case.regional import time_zone_of, unix_twin
from harness.model.results.lock import Target
from harness.model.results.runner import WINE
from harness.model.text.display import one_line
from harness.runners import launch, warden
from harness.runners.base import Check, Job, Running, Say, Sink
from harness.runners.sandbox import sandbox_words
from harness.runners.wine import installation, prefix
from harness.runners.wine.installation import Installation
from harness.runners.wine.process import UnderWine
from harness.store.core import Store
from harness.system import bubblewrap, machine
from harness.system.once import Once
from harness.system.packages import SystemPackage
from harness.system.tools import Output, run_tool

_SYSTEM_PATH = r"C:\windows\system32;C:\windows"
_GREETING = "Windows-answers"
# $0 is the loader and $1 the server. With no sandbox, nothing else would end Wine's services.
_GREET = f'"$0" cmd /c echo {_GREETING}; "$1" -k; "$1" -w'


def as_windows(path: PurePath) -> str:
    """How Wine names a path of this machine."""
    return "Z:" + str(path).replace("/", "\\")


def _for_python(job: Job) -> dict[str, str]:
    """Wine's variables for a script, with ways round the gaps that common packages meet."""
    overrides = installation.VARIABLES["WINEDLLOVERRIDES"]
    # conda-forge's Python brings Microsoft's C runtime, whose complex arithmetic NumPy 2 needs.
    overrides += ";ucrtbase=n,b"
    if minor_number(job.env.lock.interpreter.minor) >= 12:
        # `platform` asks WMI, which ends the process. Where WMI is absent, it does without.
        overrides += ";wbemprox=d"
    channels = "-all,+pid,+seh,+loaddll,warn+module"
    if job.mode.debugger:
        channels += ",+unwind"
    return {
        "WINEDLLOVERRIDES": overrides,
        "WINEPATH": as_windows(job.env.python.home / "Library" / "bin"),
        "WINEDEBUG": "-all" if job.terminal else channels,
        "KMP_AFFINITY": "disabled",  # or Intel's OpenMP aborts on a call that Wine lacks
    }


def _regional_variables(job: Job) -> dict[str, str]:
    """Wine takes Windows' language and time zone from those of its own process."""
    variables = job.supplement.variables
    if locale := unix_twin(job.cell.axes):
        variables["LC_ALL"] = locale.name
    if zone := time_zone_of(job.cell.axes):
        variables["TZ"] = zone
    return variables


def _script_variables(job: Job, view: launch.View, *, isolated: bool) -> dict[str, str]:
    variables = launch.variables(job, view, _SYSTEM_PATH, isolated=isolated)
    if time_zone_of(job.cell.axes):
        del variables["TZ"]  # the C runtime would misread a zone's name, and not ask Windows
    return variables


class Wine:
    """Runs a Windows cell on Linux."""

    traits = WINE

    def __init__(self, store: Store, *, sandbox: bool) -> None:
        self._store = store
        self._sandbox = sandbox
        self._installation: Once[Installation] = Once()
        self._template: Once[Path] = Once()

    @property
    def sandboxed(self) -> bool:
        return self._sandbox and not bubblewrap.problem()

    @property
    def _wine(self) -> Installation:
        return self._installation.get("wine", installation.find_wine)

    @property
    def _template_prefix(self) -> Path:
        wine = self._wine
        return self._template.get(wine, lambda: prefix.template_prefix(self._store, wine))

    def takes(self, cell: Cell) -> bool:
        return cell.axes["platform"] == "windows" and machine.PLATFORM != "windows"

    def target(self, cell: Cell, say: Say) -> Target:
        _ = self._wine  # raises Skipped if there is none
        return Target("windows", "x86_64")

    def fingerprint(self, cell: Cell) -> str:
        return f"{self._wine.version} with {prefix.RULES}"

    def spell(self, path: PurePath) -> str:
        return as_windows(path)

    def start(self, job: Job, output: Sink) -> Running:
        unix = self._unix_view(job.folder)
        windows = launch.View(unix.own, unix.tmp, as_windows)
        inner = warden.windows_warden(
            job,
            windows,
            as_windows(job.env.python.program),
            launch.command(job, windows),
            _script_variables(job, windows, isolated=self.sandboxed),
            inherit=True,
        )
        outer = warden.unix_warden(
            job,
            unix,
            str(job.env.host_python.program),
            [str(self._wine.loader), *inner],
            self._prepare(job.folder) | _for_python(job) | _regional_variables(job),
            reap=not self.sandboxed,
            merge_output=False,
            name="wine",
        )
        job.await_turn()
        if not self.sandboxed:
            launch.copy_files(job)
            return UnderWine(job, outer, output)
        needed = (self._template_prefix, self._wine.home, job.env.host_python.home)
        return UnderWine(job, [*sandbox_words(job, needed), *outer], output)

    def missing_debugger(self) -> str | None:
        return None  # Wine's own unwinder logs each frame

    def _unix_view(self, folder: Path) -> launch.View:
        if self.sandboxed:
            return launch.View(launch.PRIVATE, launch.PRIVATE_TMP)
        return launch.View(folder, folder / "tmp")

    def _prepare(self, folder: Path) -> dict[str, str]:
        """Gives an attempt's folder a prefix of its own. Returns the variables that lead to it."""
        prefix.make_private_prefix(self._template_prefix, folder / "wine")
        if not self.sandboxed:
            prefix.keep_server_in(folder / "wine", folder / "wineserver")
        view = self._unix_view(folder)
        own = {"WINEPREFIX": view.place("wine"), "HOME": view.place("home")}
        return installation.VARIABLES | own

    def check(self) -> Check:
        if machine.PLATFORM == "windows":
            return Check("windows", problem=None)
        try:
            answer = self._greet()
        except (HarnessError, OSError) as error:
            return Check("windows", problem=str(error))
        if _GREETING not in answer.text:
            said = one_line(answer.errors) or "it printed nothing"
            return Check("windows", f"{self._wine.version} cannot start a Windows program: {said}")
        return Check("windows", problem=None, detail=self._wine.version)

    def _greet(self) -> Output:
        """Starts a Windows program with an attempt's prefix, variables and sandbox."""
        wine = self._wine
        command = ["/bin/sh", "-c", _GREET, str(wine.loader), wine.server]
        with self._store.scratch() as folder:
            for name in ("home", "tmp"):
                (folder / name).mkdir()
            variables = self._prepare(folder)
            if self.sandboxed:
                sandbox = bubblewrap.wrap(
                    writable=launch.own_mounts(folder),
                    readable=[(path, path) for path in (self._template_prefix, wine.home)],
                    cwd=Path(launch.PRIVATE),
                )
                command = [*sandbox, *command]
            return run_tool(command, env=variables, cwd=folder, timeout=120)

    def missing_packages(self) -> list[SystemPackage]:
        if installation.can_have_wine() and not installation.find_loader():
            return [installation.PACKAGE]
        return []
