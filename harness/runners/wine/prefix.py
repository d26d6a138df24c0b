"""Wine's prefixes: one template in the store, and a private one for each attempt."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from harness.errors import Unbuildable
from harness.model.lock import digest
from harness.model.text import one_line
from harness.runners.wine.forwarder import forwarder
from harness.runners.wine.installation import VARIABLES, Installation
from harness.store.core import Store
from harness.system import bubblewrap
from harness.system.tools import run_tool

STORE_KINDS = ("wine",)
RULES = 2  # raised when the same Wine would now be set up in another way

# $0 is the loader and $1 the server, which writes the registry as it ends.
_BOOT = '"$0" wineboot -i && "$0" winecfg -v win10; status=$?; "$1" -w; exit $status'
_BOOTED = "booted"  # written last. Wine's own files are there even after a boot that failed
_REGISTRY = ("system.reg", "user.reg", "userdef.reg")
# Windows 10 has this and older Wines do not. Every wheel made with Rust 1.78 or later needs it.
_FORWARDERS = (("bcryptprimitives.dll", "ProcessPrng", "advapi32.SystemFunction036"),)
_UP_TO_THE_ROOT = "../../../.."


def template_prefix(store: Store, wine: Installation) -> Path:
    def is_intact(prefix: Path) -> bool:
        return all((prefix / name).exists() for name in (_BOOTED, *_REGISTRY))

    key = digest(wine.version, str(wine.loader), RULES)
    return store.get("wine", key, lambda prefix: _boot(store, wine, prefix), is_intact)


def _boot(store: Store, wine: Installation, prefix: Path) -> None:
    command = ["/bin/sh", "-c", _BOOT, str(wine.loader), wine.server]
    with store.scratch() as home:
        if bubblewrap.problem():
            keep_server_in(prefix, home / "server")
        else:  # here the sandbox only makes sure that a kill ends every Wine process
            writable = [(home, Path("/tmp")), (home, home), (prefix, prefix)]
            readable = [(wine.home, wine.home)]
            command = [*bubblewrap.wrap(writable=writable, readable=readable, cwd=home), *command]
        variables = VARIABLES | {"WINEPREFIX": str(prefix), "HOME": str(home)}
        done = run_tool(command, env=variables, timeout=600)
    if not done.ok or not all((prefix / name).exists() for name in _REGISTRY):
        said = one_line(done.errors) or f"exit code {done.code}"
        reason = f"Wine cannot make its prefix: {said}"
        raise Unbuildable(reason, transient=True, detail=done.errors)
    _detach_from_home(prefix)
    for library, function, target in _FORWARDERS:
        path = prefix / "drive_c" / "windows" / "system32" / library
        if not path.exists():
            path.write_bytes(forwarder(library, function, target))
    (prefix / _BOOTED).touch()


def _detach_from_home(prefix: Path) -> None:
    """Wine links Documents, Desktop and the like to the Unix home. Each becomes a plain folder."""
    for path in list((prefix / "drive_c" / "users").glob("**/*")):
        if path.is_symlink():
            path.unlink()
            path.mkdir()


def make_private_prefix(template: Path, prefix: Path) -> None:
    """The registry and the user's folders are copied. Windows itself, 700 MB, is shared."""
    (prefix / "dosdevices").mkdir(parents=True)
    (prefix / "dosdevices" / "c:").symlink_to("../drive_c")
    (prefix / "dosdevices" / "z:").symlink_to("/")
    for name in _REGISTRY:
        shutil.copy(template / name, prefix / name)
    (prefix / ".update-timestamp").write_text("disable\n")  # or Wine would boot it anew
    shutil.copytree(template / "drive_c" / "users", prefix / "drive_c" / "users")
    (prefix / "drive_c" / "ProgramData").mkdir()
    for name in ("windows", "Program Files"):
        (prefix / "drive_c" / name).symlink_to(template / "drive_c" / name)


def keep_server_in(prefix: Path, folder: Path) -> None:
    """Gives Wine's server a private folder, where no sandbox gives it a private /tmp.

    Debian's Wine would leave a new folder in /tmp for each prefix, and cannot be given a TMPDIR.
    It notes the folder's name, relative to /tmp, in the prefix, and follows a note that is there
    already (https://bugs.debian.org/903622). Other builds ignore the file.
    """
    folder.mkdir(mode=0o700)
    note = prefix / "wineserver"
    note.write_bytes(os.fsencode(f"{_UP_TO_THE_ROOT}{folder}"))
    note.chmod(0o400)  # Wine discards a note with any other mode
