"""The sandbox on Linux. It starts from nothing, and shows only what is listed here or asked for."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from harness.system.tools import run_tool

Mount = tuple[Path, Path]
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys", "/nix/store")
# Each mount adds half a millisecond to every attempt.
_SETTINGS = (
    "alternatives",
    "ld.so.cache",
    "passwd",
    "group",
    "hosts",
    "localtime",
    "os-release",
    "fonts",
)
_FOR_NETWORK = (
    "resolv.conf",
    "nsswitch.conf",
    "services",
    "protocols",
    "ssl/certs",
    "pki/ca-trust",
    "pki/tls/certs",
)


@cache
def _program() -> str:
    return shutil.which("bwrap") or ""


@cache
def _base() -> list[str]:
    words = [_program(), "--unshare-all", "--cap-drop", "ALL", "--die-with-parent"]
    for path in _SYSTEM:
        if os.path.islink(path):
            words += ["--symlink", os.readlink(path), path]
        elif os.path.isdir(path):
            words += ["--ro-bind", path, path]
    for name in _SETTINGS:
        path = f"/etc/{name}"
        real = os.path.realpath(path)
        if real.startswith("/usr/"):
            words += ["--symlink", real, path]
        elif os.path.exists(path):
            words += ["--ro-bind", path, path]
    # Root in the sandbox owns the kernel's settings under /proc, which bubblewrap covers.
    return [*words, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm"]


@cache
def problem() -> str | None:
    """Why no sandbox can start here, if none can."""
    if sys.platform != "linux":
        return "the sandbox needs Linux"
    if not _program():
        return "bubblewrap is not installed (`repro doctor --install` adds it)"
    trial = run_tool([*_base(), "/bin/true"], timeout=60)
    return None if trial.ok else f"bubblewrap cannot start here ({trial.errors.strip()})"


def wrap(
    *,
    writable: Iterable[Mount],
    readable: Iterable[Mount],
    cwd: Path,
    network: bool = False,
    devices: Iterable[Path] = (),
    terminal: bool = False,
) -> list[str]:
    """The words to put before a command.

    A mount is (outside, inside). Read-only ones may lie in writable ones.
    """
    words = list(_base())
    if not terminal:
        words.append("--new-session")
    if network:
        words.append("--share-net")
        for name in _FOR_NETWORK:
            words += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    for flag, mounts in (("--bind", writable), ("--ro-bind", readable)):
        for outside, inside in mounts:
            words += [flag, str(outside), str(inside)]
    for device in devices:
        words += ["--dev-bind", str(device), str(device)]
    return [*words, "--remount-ro", "/", "--chdir", str(cwd), "--"]
