"""Measuring a running process tree."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SCAFFOLDING = re.compile(r"warden\.py|^\S*(bwrap|wineserver\d*|docker-init)\b|^[Cc]:\\windows\\")


@dataclass(frozen=True)
class Sample:
    """`waited` is how many seconds the script's first process has stood in line for a core."""

    memory: int = 0
    processes: int = 0
    waited: float = 0.0


def _waited(pid: int) -> float:
    try:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9
    except (OSError, IndexError, ValueError):
        return 0.0


def _descendants(pid: int) -> list[int]:
    """Where Linux lists each thread's children, this is far cheaper than reading every process's parent."""
    if not os.path.exists(f"/proc/{pid}/task/{pid}/children"):
        return [process.pid for process in psutil.Process(pid).children(recursive=True)]
    found = [pid]
    for parent in found:
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{parent}/task"):
                with (
                    suppress(OSError),
                    open(f"/proc/{parent}/task/{thread}/children", "rb") as file,
                ):
                    found += map(int, file.read().split())
        if len(found) > 100_000:
            break
    return list(dict.fromkeys(found[1:]))


def sample_tree(pid: int, most: int) -> Sample:
    """Resident memory below `pid`, without the sandbox's, Wine's and our own processes. Shared pages count once."""
    try:
        tree = _descendants(pid)
    except (psutil.Error, OSError):  # Windows raises plain ones for a process that is just ending
        return Sample()
    if len(tree) > most:
        return Sample(processes=len(tree))
    resident: dict[psutil.Process, int] = {}
    for member in tree:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(member)
            if not _SCAFFOLDING.search(" ".join(process.cmdline()[:12])):
                resident[process] = process.memory_info().rss
    shares = 0
    for process, size in resident.items() if len(resident) > 1 else ():
        try:
            shares += getattr(process.memory_full_info(), "pss", size)
        except (psutil.AccessDenied, OSError):
            shares += size
        except psutil.Error:
            continue
    waited = max((_waited(process.pid) for process in list(resident)[:1]), default=0.0)
    return Sample(max([shares, *resident.values()]), len(tree), waited)
