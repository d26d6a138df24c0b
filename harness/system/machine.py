"""Facts about this machine."""

from __future__ import annotations

import datetime as dt
import os
import platform
import sys
from functools import cache

from harness.model.lock import Target

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
PLATFORM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


def cpu_named(name: str) -> str:
    return {"amd64": "x86_64", "arm64": "aarch64", "": "x86_64"}.get(name.lower(), name.lower())


@cache
def host() -> Target:
    glibc = None
    if sys.platform == "linux":
        try:
            glibc = ".".join((os.confstr("CS_GNU_LIBC_VERSION") or "").split()[1].split(".")[:2])
        except (OSError, ValueError, IndexError):
            glibc = None
    cpu = (
        os.environ.get("PROCESSOR_ARCHITECTURE", "")
        if PLATFORM == "windows"
        else platform.machine()
    )
    return Target(PLATFORM, cpu_named(cpu), glibc)


def kind() -> str:
    """Results are reused only between machines of one kind."""
    target = host()
    return f"{target.platform} {target.cpu}" + (f" glibc {target.glibc}" if target.glibc else "")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def today() -> str:
    return dt.datetime.now(dt.timezone.utc).date().isoformat()
