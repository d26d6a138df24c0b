"""What is kept of a backlog's sweeps, under `reports/sweeps/NAME/`.

Each row is appended to a journal as soon as it is known, so that a kill loses none.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from harness.errors import BadInput
from harness.model.results.sweep import SweptIssue
from harness.system.files import near, read_inside, write_atomically

_ROWS = "issues.jsonl"  # as the last sweep left them
_JOURNAL = "journal.jsonl"


class StoredSweep:
    """One backlog's folder. It also keeps the rows of issues that a later sweep leaves out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.last: dict[str, SweptIssue] = {}  # by id, as the last sweep that ended had them
        self.rows: dict[str, SweptIssue] = {}
        self._guard = threading.Lock()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Reads the rows, and keeps every other sweep of this backlog out."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.folder / "owner.lock").acquire(timeout=0)
        except Timeout:
            raise BadInput(f"another sweep is writing {near(self.folder)}. Wait for it.") from None
        with held:
            self.last = self._read(_ROWS)
            self.rows = self.last | self._read(_JOURNAL)
            yield

    def add(self, row: SweptIssue) -> None:
        with self._guard, (self.folder / _JOURNAL).open("ab") as journal:
            journal.write(_as_line(row))
            self.rows[row.id] = row

    def end(self) -> None:
        write_atomically(self.folder / _ROWS, b"".join(map(_as_line, self.rows.values())))
        (self.folder / _JOURNAL).unlink(missing_ok=True)

    def test_file(self, case: str) -> Path:
        stem = "".join(one if one.isascii() and one.isalnum() else "_" for one in case)
        return self.folder / "tests" / f"test_{stem}.py"

    def writer_answers(self, key: str) -> Path:
        return self.folder / "writer" / key

    def _read(self, name: str) -> dict[str, SweptIssue]:
        rows = {}
        for line in read_inside(self.folder, name).splitlines():
            with suppress(ValueError):  # an empty line, or one that a kill cut short
                row = msgspec.json.decode(line, type=SweptIssue)
                rows[row.id] = row
        return rows


def _as_line(row: SweptIssue) -> bytes:
    """The line break comes first, to end a line that a kill may have cut short."""
    return b"\n" + msgspec.json.encode(row)
