"""Stored runs: `reports/runs/ID/run.json`, with logs, locks and the cases' files beside it.

While a run is under way each finished cell is appended to a journal, so that a kill loses none.
"""

from __future__ import annotations

import datetime as dt
import logging
import re
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from harness.errors import BadInput, suggest
from harness.model.case import Case
from harness.model.lock import Lock
from harness.model.result import RUN_FORMAT, CellResult, Run
from harness.system.files import read_inside, write_atomically, write_tree
from harness.system.trees import remove_tree
from harness.workspace.cases import CASE_FILE, read_case
from harness.workspace.text import decode

log = logging.getLogger(__name__)
_RUN = "run.json"
_JOURNAL = "journal.jsonl"

# One step of a path that is not hidden: no slash, and no dot at its start.
PLAIN_NAME = re.compile(r"[^./\\][^/\\]*")


def to_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


class _Versioned(msgspec.Struct):
    format: int


class StoredRun:
    """One run's folder."""

    def __init__(self, folder: Path, file: str = _RUN) -> None:
        self.folder = folder
        self._file = folder / file
        self._writing = threading.Lock()
        self._owner = FileLock(folder / "owner.lock", thread_local=False)

    def read(self) -> Run:
        try:
            data = decode(self._file.read_bytes())
            found = msgspec.json.decode(data, type=_Versioned).format
            if found > RUN_FORMAT:
                raise BadInput(
                    f"{self._file}: format {found} is newer than this release. "
                    "Upgrade repro-harness."
                )
            run = msgspec.json.decode(data, type=Run)
        except (OSError, ValueError, msgspec.MsgspecError) as error:
            raise BadInput(
                f"{self._file}: not a readable run ({error}). Restore the file, or delete it."
            ) from None
        if run.finished:
            return run
        cells = {cell.id: cell for cell in run.cells}
        for cell in self._journal():
            cells[cell.id] = cell
        return replace(run, cells=tuple(cells.values()))

    def _journal(self) -> Iterator[CellResult]:
        for line in read_inside(self.folder, _JOURNAL).splitlines():
            try:
                yield msgspec.json.decode(line, type=CellResult)
            except (ValueError, msgspec.MsgspecError):
                continue  # the line that a kill cut short

    def case(self, name: str) -> Case:
        return read_case(self.folder / "cases" / name / CASE_FILE, name, check_paths=False)

    def lock(self, lock_id: str) -> Lock:
        try:
            return msgspec.json.decode(read_inside(self.folder, f"locks/{lock_id}.json"), type=Lock)
        except (ValueError, msgspec.MsgspecError):
            path = self.folder / "locks" / f"{lock_id}.json"
            raise BadInput(
                f"{path}: the lock is missing or damaged. Copy the run's whole folder."
            ) from None

    def log(self, name: str | None) -> bytes:
        return read_inside(self.folder, name) if name else b""

    def claim(self) -> bool:
        """Takes the right to write this run, unless a living harness has it."""
        try:
            self._owner.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._owner.release()

    def begin(self, run: Run, cases: Iterable[Case]) -> None:
        for case in cases:
            write_tree(self.folder / "cases" / case.name, case.contents, case.executables)
        write_atomically(self._file, to_json(replace(run, finished=False)))

    def add(self, result: CellResult, lock: Lock | None, logs: Sequence[bytes]) -> CellResult:
        """Stores a finished cell: one log per attempt, or the build's log if none ran."""
        if not PLAIN_NAME.fullmatch(result.case):
            raise BadInput(f"'{result.case}' cannot name a case. Rename its folder or file.")
        names = [
            f"logs/{result.case}/{result.id}-{number}.log" for number in range(1, len(logs) + 1)
        ]
        write_tree(self.folder, dict(zip(names, logs, strict=True)))
        if lock and not (path := self.folder / "locks" / f"{lock.id}.json").exists():
            write_atomically(path, to_json(lock))
        attempts = tuple(
            replace(attempt, log=name)
            for attempt, name in zip(result.attempts, names, strict=False)
        )
        build_log = names[0] if names and not attempts else None
        result = replace(result, attempts=attempts, log=build_log)
        with self._writing, (self.folder / _JOURNAL).open("ab") as journal:
            journal.write(b"\n" + msgspec.json.encode(result))
        return result

    def end(self, run: Run) -> None:
        write_atomically(self._file, to_json(run))
        (self.folder / _JOURNAL).unlink(missing_ok=True)
        self.release()
        if run.finished:
            (self.folder / "owner.lock").unlink(missing_ok=True)


class Runs:
    """All runs of a workspace. Their ids sort by starting time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def ids(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob(f"*/{_RUN}"))

    def create(self) -> tuple[StoredRun, Run]:
        now = dt.datetime.now(dt.timezone.utc)
        run_id = f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03d}{secrets.token_hex(2)}"
        stored = StoredRun(self.folder / run_id)
        stored.folder.mkdir(parents=True)
        stored.claim()
        return stored, Run(id=run_id, started=f"{now:%Y-%m-%dT%H:%M:%SZ}")

    def find(self, name: str | None = None) -> StoredRun:
        """A run by its id, a unique start of its id, or its path.

        With no name, or `latest`, the newest.
        """
        ids = self.ids()
        if name is None or name in ("latest", "last"):
            if not ids:
                raise BadInput(f"{self.folder} holds no run yet. Make one with `repro run CASE`.")
            return StoredRun(self.folder / ids[-1])
        found = [run_id for run_id in ids if run_id.startswith(name)]
        if len(found) == 1:
            return StoredRun(self.folder / found[0])
        path = Path(name)
        if path.is_file():
            return StoredRun(path.parent, path.name)
        if (path / _RUN).is_file():
            return StoredRun(path)
        raise BadInput(
            f"unknown run '{name}' in {self.folder}. {suggest(name, found or ids[-10:])}"
        )

    def newest_first(self) -> Iterator[tuple[StoredRun, Run]]:
        """A damaged run is named and left out."""
        for run_id in reversed(self.ids()):
            stored = StoredRun(self.folder / run_id)
            try:
                yield stored, stored.read()
            except BadInput as error:
                log.warning("skipped %s", error)

    def prune(self, keep: int) -> list[str]:
        """Keeps the newest `keep` runs, and of older ones the last of each month.

        Gives the ids that it removed.
        """
        old = self.ids()[:-keep]
        month = slice(len("YYYYMM"))
        last_of_month = {run_id[month]: run_id for run_id in old}
        removed = []
        for run_id in old:
            if last_of_month[run_id[month]] == run_id:
                continue
            stored = StoredRun(self.folder / run_id)
            if stored.claim():
                (stored.folder / _RUN).unlink()
                stored.release()
                remove_tree(stored.folder)
                removed.append(run_id)
        return removed
