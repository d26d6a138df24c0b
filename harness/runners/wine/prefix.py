"""Wine's prefixes: one template in the store, and a private one for each attempt."""

from __future__ import annotations

import os
import shutil
import struct
from pathlib import Path

from harness.errors import Unbuildable
from harness.model.results.lock import digest
from harness.model.text.display import one_line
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


_BLOCK = 0x200  # the headers fill the file's first block, and the export table its second
_PAGE = 0x1000  # where that table lies once it is loaded

_X86_64 = 0x8664
_PE32_PLUS = 0x20B
_IMAGE_BASE = 0x1_8000_0000
_EXECUTABLE_LARGE_ADDRESS_DLL = 0x2022
_RELOCATABLE_AND_NO_EXECUTE = 0x140
_READ_ONLY_DATA = 0x4000_0040
_CONSOLE = 3
_WINDOWS_VISTA = 6
_DIRECTORY_COUNT = 16
_DIRECTORY_BYTES = 40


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
        if not done.ok:  # on a busy machine a first boot sometimes fails, and a second finishes it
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


def _export_table(library: str, function: str, target: str) -> bytes:
    """An export whose address points back into this table is the name of a function elsewhere."""
    addresses_at = _PAGE + _DIRECTORY_BYTES
    names_at = addresses_at + 4
    ordinals_at = names_at + 4
    library_at = ordinals_at + 2
    function_at = library_at + len(library) + 1
    target_at = function_at + len(function) + 1

    directory = struct.pack("<12xI", library_at)
    directory += struct.pack("<3I", 1, 1, 1)  # the first ordinal; one address; one name
    directory += struct.pack("<3I", addresses_at, names_at, ordinals_at)
    lists = struct.pack("<IIH", target_at, function_at, 0)
    return directory + lists + f"{library}\0{function}\0{target}\0".encode()


def _optional_header(table_size: int) -> bytes:
    header = struct.pack("<H22xQ", _PE32_PLUS, _IMAGE_BASE)
    header += struct.pack("<II", _PAGE, _BLOCK)  # the alignment in memory, and in the file
    header += struct.pack("<H6xH6x", _WINDOWS_VISTA, _WINDOWS_VISTA)  # the oldest system
    header += struct.pack("<II4x", 2 * _PAGE, _BLOCK)  # the size in memory, and of the headers
    header += struct.pack("<HH36x", _CONSOLE, _RELOCATABLE_AND_NO_EXECUTE)
    header += struct.pack("<III120x", _DIRECTORY_COUNT, _PAGE, table_size)  # exports come first
    return header


def forwarder(library: str, function: str, target: str) -> bytes:
    """An x86-64 DLL named `library`. `target` is written `dll.function`."""
    table = _export_table(library, function, target)
    dos_header = b"MZ".ljust(60, b"\0") + struct.pack("<I", 64)  # ends with the next one's place
    optional_header = _optional_header(len(table))
    sections = 1
    file_header = struct.pack("<4sHH12x", b"PE", _X86_64, sections)
    file_header += struct.pack("<HH", len(optional_header), _EXECUTABLE_LARGE_ADDRESS_DLL)
    section = struct.pack("<8sII", b".edata", len(table), _PAGE)  # its size and place in memory
    section += struct.pack("<II12xI", _BLOCK, _BLOCK, _READ_ONLY_DATA)  # and in the file
    headers = dos_header + file_header + optional_header + section
    return headers.ljust(_BLOCK, b"\0") + table.ljust(_BLOCK, b"\0")
