"""The harness's side of the wardens in `inside/`: their orders, and the status that they report."""

from __future__ import annotations

import marshal
import re
import subprocess
from collections.abc import Mapping, Sequence

from harness.record import Record
from harness.runners.base import Job
from harness.runners.launch import View
from harness.system.files import read_inside
from harness.system.tools import log_command

SCRIPT = "script"  # the name of the warden that starts the script itself
# One byte on a warden's stdin begins or ends the attempt.
BEGIN = b"b"
DUMP_AND_KILL = b"s"
KILL = b"k"
# The command lines of processes that are not the script's: the sandbox's, ours, and Windows' own.
SCAFFOLDING = re.compile(r"warden\.py|^\S*(bwrap|docker-init)\b|^[Cc]:\\windows\\")

MARSHAL_VERSION = 2  # which every Python reads
_MOST_STDOUT_BYTES = 2**26
# -11 9437184    or, on Windows,    3221225477 0 236
_STATUS = re.compile(r"(?P<code>-?\d+) (?P<peak_bytes>\d+)(?: (?P<pid>\d+))?")


class Status(Record, frozen=True):
    """How a script ended, as its warden reports."""

    code: int  # negative for a signal
    peak_bytes: int
    pid: int | None  # the script's, on Windows


def unix_warden(
    job: Job,
    view: View,
    python: str,
    command: Sequence[str],
    variables: Mapping[str, str],
    *,
    reap: bool = False,
    waits: bool = False,
    merge_output: bool = True,
    name: str = SCRIPT,
) -> list[str]:
    """Writes the orders, and gives the command that starts the warden.

    `reap` makes it hunt down orphans, where no sandbox or container ends them. One that `waits`
    starts the command only on `BEGIN`.
    """
    log_command(command, "in the attempt: ")
    orders = {
        "command": list(command),
        "env": dict(variables),
        "terminal": job.terminal,
        "reap": reap,
        "waits": waits,
        "merge": merge_output and not job.terminal,
        "port": job.gateway.port if job.gateway and job.gateway.is_inside else None,
        "copy_stdout": name == SCRIPT and _copies_stdout(job),
    }
    return _prepare(job, view, python, "warden.pyc", name, orders)


def windows_warden(
    job: Job,
    view: View,
    python: str,
    command: Sequence[str],
    variables: Mapping[str, str],
    *,
    inherit: bool = False,
    listen: bool = False,
) -> list[str]:
    """Writes the orders, and gives the command that starts the warden.

    With `inherit` the script gets the warden's variables too. With `listen`, the warden ends the
    attempt when its stdin says so.
    """
    log_command(command, "in the attempt: ")
    orders = {
        "command": subprocess.list2cmdline(command),
        "env": dict(variables),
        "terminal": job.terminal,
        "inherit": inherit,
        "listen": listen,
        "copy_stdout": _copies_stdout(job),
    }
    return _prepare(job, view, python, "windows_warden.py", SCRIPT, orders)


def _copies_stdout(job: Job) -> bool:
    """Only where the case needs it: with two pipes, the log can have their lines out of order."""
    return job.cell.case.reads_stdout and not job.terminal


def read_stdout(job: Job) -> bytes:
    return read_inside(job.folder, f"probe/{SCRIPT}.stdout", _MOST_STDOUT_BYTES)


def _prepare(
    job: Job, view: View, python: str, program: str, name: str, orders: Mapping[str, object]
) -> list[str]:
    """The orders go in a file, so that the script's variables never act on the warden."""
    data = marshal.dumps(dict(orders), MARSHAL_VERSION)
    (job.folder / "probe" / f"{name}.job").write_bytes(data)
    return [python, "-I", "-S", "-B", view.spell(job.inside / program), view.place("probe"), name]


def has_begun(job: Job) -> bool:
    return (job.folder / "probe" / f"{SCRIPT}.began").exists()


def _report(job: Job) -> str:
    return read_inside(job.folder, f"probe/{SCRIPT}.end", 1000).decode("utf-8", "replace")


def read_status(job: Job) -> Status | None:
    """The warden's report.

    None if the script did not start, or the warden did not see it end.
    """
    found = _STATUS.match(_report(job))
    if not found:
        return None
    pid = int(found["pid"]) if found["pid"] else None
    return Status(int(found["code"]), int(found["peak_bytes"]), pid)


def why_not_started(job: Job) -> str:
    """What the warden said in place of a status. Empty if it said nothing."""
    return _report(job).removeprefix("problem ")
