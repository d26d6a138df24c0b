"""Reading what the probe, `inside/sitecustomize.py`, recorded of one attempt."""

from __future__ import annotations

import re
from pathlib import Path

from harness.model.result import Raised
from harness.system.files import read_inside

_FIELDS_PER_EXCEPTION = 3
_PRELOADED_MARK = "-"
# The first line of each of faulthandler's reports.
_DUMP_START = re.compile(
    r"^(?=Windows fatal exception|Fatal Python error|Timeout \()", re.MULTILINE
)


class ProbeFiles:
    """The script could have written anything into them, so each is read up to a limit."""

    def __init__(self, attempt_folder: Path) -> None:
        self._folder = attempt_folder

    def _read(self, name: str, limit: int = 2**21) -> str:
        data = read_inside(self._folder, f"probe/{name}", limit)
        return data.decode("utf-8", "replace").replace("\r\n", "\n")

    def problem(self) -> str:
        return self._read("problem")

    def exceptions(self) -> list[Raised]:
        """The exception that ended the script, and then its chain."""
        fields = self._read("exception").split("\0")
        raised = []
        while len(fields) >= _FIELDS_PER_EXCEPTION:
            name, message, classes, *fields = fields
            raised.append(Raised(name, message, tuple(classes.split())))
        return raised

    def traceback(self) -> str:
        return self._read("traceback")

    def last_dump(self) -> str:
        """On Windows, faulthandler also reports the faults that the process survives."""
        return _DUMP_START.split(self._read("stack"))[-1]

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
        """None if the script did not use its GPU. Empty if it did, with an unknown runtime."""
        said = self._read("gpu", 40)
        return said.removeprefix("used ") if said else None
