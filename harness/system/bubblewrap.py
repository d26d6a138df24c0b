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
# What of /etc a program may read, and none of which holds a secret. Each mount adds half a
# millisecond to every attempt, so an attempt gets one folder with copies of these files.
_SETTING_FILES = (
    "ld.so.cache",
    "ld.so.conf",
    "passwd",
    "group",
    "hosts",
    "host.conf",
    "nsswitch.conf",
    "networks",
    "protocols",
    "services",
    "localtime",
    "timezone",
    "locale.alias",
    "mime.types",
    "shells",
    "os-release",
    "lsb-release",
    "debian_version",
    "redhat-release",
)
_SETTING_FOLDERS = ("alternatives", "fonts", "ssl/certs", "pki/ca-trust", "pki/tls/certs")
_RESOLVER = "resolv.conf"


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


def copy_settings(into: Path) -> None:
    """Fills a folder that `wrap` can show as /etc."""
    for name in _SETTING_FOLDERS:
        (into / name).mkdir(parents=True, exist_ok=True)
    (into / _RESOLVER).touch()
    for name in _SETTING_FILES:
        real = os.path.realpath(f"/etc/{name}")
        if real.startswith("/usr/"):  # programs read the time zone's name from such a link
            (into / name).symlink_to(real)
        elif os.path.isfile(real) and os.access(real, os.R_OK):
            shutil.copyfile(real, into / name)


def _settings(copy: Path | None, *, network: bool) -> list[str]:
    words = []
    names = list(_SETTING_FOLDERS)
    if copy:
        words += ["--ro-bind", str(copy), "/etc"]
    else:
        names += _SETTING_FILES
    if network:
        names.append(_RESOLVER)
    for name in names:
        if os.path.exists(f"/etc/{name}"):
            words += ["--ro-bind", f"/etc/{name}", f"/etc/{name}"]
    return words


def wrap(
    *,
    writable: Iterable[Mount],
    readable: Iterable[Mount],
    cwd: Path,
    network: bool = False,
    devices: Iterable[Path] = (),
    terminal: bool = False,
    etc: Path | None = None,
) -> list[str]:
    """The words to put before a command.

    A mount is (outside, inside). Read-only ones may lie in writable ones. `etc` is a folder from
    `copy_settings`, which makes the start faster.
    """
    words = [*_base(), *_settings(etc, network=network)]
    if not terminal:
        words.append("--new-session")
    if network:
        words.append("--share-net")
    for flag, mounts in (("--bind", writable), ("--ro-bind", readable)):
        for outside, inside in mounts:
            words += [flag, str(outside), str(inside)]
    for device in devices:
        words += ["--dev-bind", str(device), str(device)]
    return [*words, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(cwd), "--"]
