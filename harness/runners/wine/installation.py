"""Finding this machine's Wine, and the variables that it is started with."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from harness.errors import Skipped
from harness.record import Record
from harness.runners.launch import SYSTEM_PATH
from harness.system import machine
from harness.system.packages import SystemPackage
from harness.system.tools import run_tool

PACKAGE = SystemPackage("wine", on_debian=("wine", "wine64"))
_LOADERS = ("wine64", "/usr/lib/wine/wine64", "wine", "/usr/lib/wine/wine")

# There is no TMPDIR here on purpose. Where /run/user/UID is absent, Debian's Wine 10 frees that
# variable's text, and every program aborts with "free(): invalid pointer".
VARIABLES = {
    "PATH": SYSTEM_PATH,
    "LANG": "C.UTF-8",
    "USER": "repro",
    "WINEARCH": "win64",
    "WINEDEBUG": "-all",
    # No offer to install Mono or Gecko, no debugger after a crash, and no desktop entries.
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=d;winemenubuilder.exe=d",
}


class Installation(Record, frozen=True):
    """The Wine on this machine."""

    loader: Path
    version: str  # such as "wine-10.0"

    @property
    def home(self) -> Path:
        """The folder that a sandbox must show."""
        return self.loader.parents[1]

    @property
    def server(self) -> str:
        beside_loader_first = f"{self.loader.parent}:{os.environ.get('PATH', '')}"
        return shutil.which("wineserver", path=beside_loader_first) or "wineserver"


def can_have_wine() -> bool:
    return machine.PLATFORM == "linux" and machine.host().cpu == "x86_64"


def find_loader() -> Path | None:
    chosen = os.environ.get("REPRO_WINE")
    for name in [chosen] if chosen else _LOADERS:
        if found := shutil.which(name):
            return Path(found).resolve()
    return None


def find_wine() -> Installation:
    """Finds this machine's Wine. Raises Skipped if there is none."""
    if not can_have_wine():
        raise Skipped("Windows cells need Windows, or Wine on x86-64 Linux")
    if loader := find_loader():
        said = run_tool([loader, "--version"], env=VARIABLES, timeout=60).text.split()
        if said:
            return Installation(loader, version=said[0])
    raise Skipped("Wine is not installed; `repro doctor --install` adds it")
