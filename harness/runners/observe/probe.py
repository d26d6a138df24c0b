"""The harness's side of the probe in `inside/probe/`: its orders, and what it recorded."""

from __future__ import annotations

import codecs
import marshal
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import cast, get_args

from harness.model.case.axis import variables_of
from harness.model.case.hosts import Host
from harness.model.results.run import Origin, Raised
from harness.record import Record, replace
from harness.runners.base import Job
from harness.runners.warden import MARSHAL_VERSION
from harness.system.files import read_inside

_FIELDS_PER_EXCEPTION = 3
_PRELOADED_MARK = "-"
_MOST_PROCESSES_READ = 200
# Windows has no signal with which to ask for a stack, so the probe dumps one just before the end.
_DUMP_AT = 0.9
# The first line of each of faulthandler's reports.
_DUMP_START = re.compile(
    r"^(?=Windows fatal exception|Fatal Python error|Timeout \()", re.MULTILINE
)
_FATAL_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
}


def write_orders(job: Job, *, sandboxed: bool) -> None:
    case = job.cell.case
    class_names = [sign.exception or sign.warning for sign in case.signs]
    orders = {
        "classes": list(filter(None, class_names)),  # each may be an alias
        "warnings": any(sign.warning for sign in case.signs),
        "offline": sandboxed and not case.network,
        "proxy": job.gateway.port if job.gateway else None,
        "served": [(host.name, host.port) for host in job.gateway.hosts] if job.gateway else [],
        "figures": case.compares_outputs,
        "stopwatch": case.slower is not None,
        "gpu": job.gpu is not None,
        "deadline": case.timeout * _DUMP_AT,
        "console": job.mode.console,
        "debugger": job.mode.debugger,
        "unbuffered": "PYTHONUNBUFFERED" not in variables_of(job.cell.axes),
    }
    (job.folder / "probe" / "orders").write_bytes(marshal.dumps(orders, MARSHAL_VERSION))


class Unhandled(Record, frozen=True):
    """One exception that nothing handled."""

    chain: tuple[Raised, ...]  # itself, and then what a traceback shows with it
    traceback: str = ""

    @property
    def origin(self) -> Origin | None:
        return self.chain[0].origin


def _as_raised(fields: list[str], origin: str = "") -> Iterator[Raised]:
    known_origin = cast(Origin, origin) if origin in get_args(Origin) else None
    while len(fields) >= _FIELDS_PER_EXCEPTION:
        name, message, classes, *fields = fields
        yield Raised(name, message, tuple(classes.split()), known_origin)


def fatal_signal(dump: str) -> str | None:
    """The signal that faulthandler's report is about. On Windows it names none."""
    headline = dump.partition("\n")[0]
    return _FATAL_SIGNALS.get(headline.removeprefix("Fatal Python error: "))


class ProbeFiles:
    """The script could have written anything into them, so each is read up to a limit."""

    def __init__(self, attempt_folder: Path) -> None:
        self._folder = attempt_folder

    def _read(self, name: str, limit: int = 2**21) -> str:
        data = read_inside(self._folder, f"probe/{name}", limit)
        return data.decode("utf-8", "replace").replace("\r\n", "\n")

    @cached_property
    def _journal(self) -> list[list[str]]:
        return [record.split("\0") for record in self._read("journal", 2**24).split("\x1e")]

    def _records(self, kind: str, least_fields: int = 0) -> list[list[str]]:
        of_kind = [fields for name, *fields in self._journal if name == kind]
        return [fields for fields in of_kind if len(fields) >= least_fields]

    def own_modules(self) -> frozenset[str]:
        """The top-level modules that were imported from the script's own tree."""
        return frozenset(name for name, *_ in self._records("own module", 1))

    def output_encoding(self) -> str:
        """The encoding of the first process's stdout."""
        for _, encoding, *_ in self._records("started", 2):
            try:
                b"".decode(encoding)  # raises for a codec that is not one of text, too
                return codecs.lookup(encoding).name
            except (LookupError, ValueError):
                break
        return "utf-8"

    def unhandled(self) -> list[Unhandled]:
        """The exceptions that nothing handled, in the order in which they were raised."""
        return [
            Unhandled(tuple(_as_raised(fields, origin)), traceback)
            for origin, traceback, *fields in self._records("raised", 2 + _FIELDS_PER_EXCEPTION)
        ]

    def warnings(self) -> list[Raised]:
        found = []
        for modules, *fields in self._records("warned", least_fields=1):
            found += [replace(one, modules=tuple(modules.split())) for one in _as_raised(fields)]
        return found

    def hosts_asked_for(self) -> Iterator[Host]:
        """Those outside the attempt. Loopback is outside too, if the script serves nothing."""
        for name, port, *_ in self._records("asked for", 2):
            with suppress(ValueError):
                host = Host.parse(str(Host(name, int(port) if port.isdigit() else None)))
                if not (host.is_loopback and self._records("listens")):
                    yield host

    def test_runner(self) -> str | None:
        """The first that was started."""
        return next((fields[0] for fields in self._records("test runner", 1)), None)

    def has_run_a_test(self) -> bool:
        return bool(self._records("test ran"))

    def seconds_after_imports(self) -> float | None:
        """The time past their imports of the Pythons that the command started."""
        try:
            times = [float(fields[0]) for fields in self._records("timed", 1)]
        except ValueError:
            return None
        return sum(times) if times else None

    def dumps(self) -> list[str]:
        """faulthandler's last report of each process that has one, the oldest process first.

        On Windows it also reports the faults that a process survives.
        """
        pids = dict.fromkeys(fields[0] for fields in self._records("started", 1))
        texts = [self._read(f"stack-{pid}") for pid in list(pids)[:_MOST_PROCESSES_READ]]
        return [_DUMP_START.split(text)[-1] for text in texts if text]

    def modules(self) -> tuple[frozenset[str], frozenset[str]]:
        """The modules that the script imported, and those that the interpreter's start did."""
        imported = set()
        preloaded = set()
        for name in self._read("imports", 2**23).split():
            if name.startswith(_PRELOADED_MARK):
                preloaded.add(name.removeprefix(_PRELOADED_MARK))
            else:
                imported.add(name)
        return frozenset(imported), frozenset(preloaded)

    def cuda_runtime(self) -> str | None:
        """The CUDA version that the script loaded.

        None if the script did not use its GPU. Empty if it did, with an unknown runtime.
        """
        return next((fields[0][:40] for fields in self._records("gpu", 1)), None)

    def has_enabled_the_gil(self) -> bool:
        return bool(self._records("gil"))
