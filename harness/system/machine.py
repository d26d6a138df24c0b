"""Facts about this machine."""

from __future__ import annotations

import datetime as dt
import os
import platform
import sys
from functools import cache

from harness.model.results.lock import Target

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
PLATFORM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


_CPU_ALIASES = {"amd64": "x86_64", "arm64": "aarch64", "": "x86_64"}


def cpu_named(name: str) -> str:
    """Linux's name for a CPU."""
    return _CPU_ALIASES.get(name.lower(), name.lower())


@cache
def host() -> Target:
    if PLATFORM == "windows":
        cpu = os.environ.get("PROCESSOR_ARCHITECTURE", "")
    else:
        cpu = platform.machine()
    return Target(PLATFORM, cpu_named(cpu), _glibc_version())


def typical(platform_name: str) -> Target:
    """A usual machine of some platform, for a cell that this one cannot run."""
    cpu = "aarch64" if platform_name == "macos" else "x86_64"
    return Target(platform_name, cpu, "2.28")


def _glibc_version() -> str | None:
    if sys.platform != "linux":
        return None
    try:
        description = os.confstr("CS_GNU_LIBC_VERSION") or ""  # "glibc 2.36"
        version = description.split()[1]
    except (OSError, ValueError, IndexError):
        return None
    return ".".join(version.split(".")[:2])


def can_run(target: Target) -> bool:
    """Whether a program for this target starts here as it is."""
    return target.platform == host().platform and target.cpu == host().cpu


def kind() -> str:
    """This machine in words. Results are reused only between machines of one kind."""
    target = host()
    if target.glibc:
        return f"{target.platform} {target.cpu} glibc {target.glibc}"
    return f"{target.platform} {target.cpu}"


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def today() -> str:
    return dt.datetime.now(dt.timezone.utc).date().isoformat()
