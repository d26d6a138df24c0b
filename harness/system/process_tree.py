"""Measuring a running process tree."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from harness.record import Record

_MOST_LISTED = 100_000  # a tree that forks without end grows while it is listed


class Sample(Record, frozen=True):
    """One measurement of a process and its descendants."""

    memory: int = 0  # resident bytes
    processes: int = 0
    waited: float = 0.0  # seconds that the script's first process has stood in line for a core
    unlinked: int = 0  # bytes in open files that no folder holds, such as temporary ones


def sample_tree(pid: int, *, most: int, scaffolding: re.Pattern[str]) -> Sample:
    """The processes below `pid`. Of more than `most`, only their number is taken.

    A process whose command line matches `scaffolding` is not the script's, so it is not counted.
    """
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
            command_line = " ".join(process.cmdline()[:12])
            if not scaffolding.search(command_line):
                resident[process] = process.memory_info().rss
    if not resident:
        return Sample(processes=len(tree))
    first = next(iter(resident))
    return Sample(_memory(resident), len(tree), _seconds_waited(first.pid), _unlinked(resident))


def _memory(resident: Mapping[psutil.Process, int]) -> int:
    """Pages that several processes share count once."""
    largest = max(resident.values())
    if len(resident) == 1:  # a proportional size is slow to read
        return largest
    total = 0
    for process, size in resident.items():
        try:
            total += getattr(process.memory_full_info(), "pss", size)
        except (psutil.AccessDenied, OSError):
            total += size
        except psutil.Error:
            continue
    return max(total, largest)


def _unlinked(processes: Iterable[psutil.Process]) -> int:
    sizes = {}
    for process in processes:
        with suppress(OSError):
            for entry in os.scandir(f"/proc/{process.pid}/fd"):
                with suppress(OSError):
                    status = entry.stat()
                    if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                        sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


def _seconds_waited(pid: int) -> float:
    """See https://docs.kernel.org/scheduler/sched-stats.html."""
    try:
        _running, waiting, _slices = Path(f"/proc/{pid}/schedstat").read_text().split()
        return int(waiting) / 1e9
    except (OSError, ValueError):
        return 0.0


def _descendants(pid: int) -> list[int]:
    if not os.path.exists(f"/proc/{pid}/task/{pid}/children"):
        return [process.pid for process in psutil.Process(pid).children(recursive=True)]
    # Where Linux lists each thread's children, that is far cheaper than reading every process.
    found = _children(pid)
    for parent in found:
        found += _children(parent)
        if len(found) > _MOST_LISTED:
            break
    return list(dict.fromkeys(found))


def _children(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb") as file:
                children += map(int, file.read().split())
    return children
