"""Starting an attempt under this machine's gdb, and reading what `inside/gdb_stack.py` recorded."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from harness.runners.base import Crash, Job
from harness.system import machine
from harness.system.files import read_inside
from harness.system.packages import SystemPackage
from harness.system.tools import run_tool

HOME = Path("/usr")  # a sandbox shows it, and a container is lent it
_MOST_BYTES = 2**22
# ldd's lines:    libm.so.6 => /lib/libm.so.6 (0x7f2a)    and    /lib64/ld-linux.so.2 (0x7f2b)
_NEEDED = re.compile(r"(?P<is_library>=> )?(?P<path>/\S+) \(0x")


def find() -> Path | None:
    found = shutil.which("gdb")
    if machine.PLATFORM != "linux" or not found:
        return None
    program = Path(found).resolve()
    return program if program.is_relative_to(HOME) else None


def why_missing() -> str | None:
    if machine.PLATFORM != "linux":
        return "run the script under this system's debugger, in `repro shell`"
    if find() is None:
        return f"there is no gdb in {HOME}; `repro doctor --install` adds it"
    return None


def missing_packages() -> list[SystemPackage]:
    if machine.PLATFORM == "linux" and find() is None:
        return [SystemPackage("gdb")]
    return []


def _arguments(job: Job, command: Sequence[str]) -> list[str]:
    return ["-nx", "-q", "-batch", "-x", str(job.inside / "gdb_stack.py"), "--args", *command]


def under_gdb(job: Job, command: Sequence[str]) -> list[str]:
    return [str(find()), *_arguments(job, command)]


def under_lent_gdb(job: Job, command: Sequence[str], place: Path) -> list[str]:
    """The command that runs another under the host's gdb.

    For a container that sees HOME at `place`. The image's libraries need not fit our gdb.
    """

    def lent(path: Path | str) -> str:
        return str(Path(path).resolve()).replace(str(HOME), str(place), 1)

    program = str(find())
    loader = ""
    folders = []
    for needed in _NEEDED.finditer(run_tool(["ldd", program]).text):
        if needed["is_library"]:
            folders.append(lent(Path(needed["path"]).parent))
        else:
            loader = lent(needed["path"])
    search_path = ":".join(dict.fromkeys(folders))
    return [loader, "--library-path", search_path, lent(program), *_arguments(job, command)]


def read_crashes(job: Job) -> list[Crash]:
    crashes = []
    for line in read_inside(job.folder, "probe/crashes", _MOST_BYTES).splitlines():
        with suppress(msgspec.DecodeError):  # the script could have written anything there
            crashes.append(msgspec.json.decode(line, type=Crash))
    return crashes
