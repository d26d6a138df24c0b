"""Stored runs: `reports/runs/ID/run.json`, with logs, locks and the cases' files beside it.

While a run is under way each finished cell is appended to a journal, so that a kill loses none.
"""

from __future__ import annotations

import datetime as dt
import logging
import re
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from harness.errors import BadInput, suggest
from harness.model.case.definition import CASE_FILE, Case
from harness.model.results.lock import Lock
from harness.model.results.run import RUN_FORMAT, CaseSummary, CellResult, Run
from harness.model.text.privacy import is_private_file
from harness.record import Record, replace
from harness.system.files import read_inside, write_atomically, write_tree
from harness.system.trees import remove_tree
from harness.workspace.cases.reader import read_case
from harness.workspace.stored.case_copy import RESTORE, check_copy, with_layout
from harness.workspace.text import decode

log = logging.getLogger(__name__)
_RUN = "run.json"
_JOURNAL = "journal.jsonl"
_OWNER_LOCK = "owner.lock"
_NAMES_OF_NEWEST = ("latest", "last")
_IDS_SUGGESTED = 10

# One step of a path that is not hidden: no slash, and no dot at its start.
PLAIN_NAME = re.compile(r"[^./\\][^/\\]*")


def to_json(value: object) -> bytes:
    """The indented JSON that files under `reports/` hold."""
    compact = msgspec.json.encode(value)
    return msgspec.json.format(compact, indent=1) + b"\n"


class _Versioned(Record):
    """The one field that a run of any format has."""

    format: int


class StoredRun:
    """One run's folder, to read or to write.

    A writer calls `claim`, `begin`, `add` for each cell, and `end`.
    """

    def __init__(self, folder: Path, file: str = _RUN) -> None:
        self.folder = folder
        self._file = folder / file
        self._journal_lock = threading.Lock()
        # The thread that releases the lock need not be the one that took it.
        self._owner = FileLock(folder / _OWNER_LOCK, thread_local=False)

    def read(self) -> Run:
        """The run. An unfinished one includes the cells in its journal."""
        run = self._read_run_file()
        if run.finished:
            return run
        cells = {cell.id: cell for cell in run.cells}
        for cell in self._read_journal():
            cells[cell.id] = cell
        return replace(run, cells=tuple(cells.values()))

    def _read_run_file(self) -> Run:
        try:
            text = decode(self._file.read_bytes())
            # The format is read first, because a newer run may not fit `Run`.
            header = msgspec.json.decode(text, type=_Versioned)
            if header.format > RUN_FORMAT:
                problem = f"format {header.format} is newer than this release"
                raise BadInput(f"{self._file}: {problem}. Upgrade repro-harness.")
            return msgspec.json.decode(text, type=Run)
        except (OSError, ValueError, msgspec.MsgspecError) as error:
            fix = "Restore the file, or delete it."
            raise BadInput(f"{self._file}: not a readable run ({error}). {fix}") from None

    def _read_journal(self) -> Iterator[CellResult]:
        for line in read_inside(self.folder, _JOURNAL).splitlines():
            try:
                yield msgspec.json.decode(line, type=CellResult)
            except (ValueError, msgspec.MsgspecError):
                continue  # an empty line, or one that a kill cut short

    def case(self, name: str) -> Case:
        """The stored copy of a case, unchecked, for a view to show."""
        file = self.folder / "cases" / name / CASE_FILE
        withheld = read_inside(self.folder, _withheld_file(name)) or b"{}"
        case = read_case(file, name, check_paths=False)
        return replace(case, withheld=msgspec.json.decode(withheld, type=dict[str, str]))

    def verified_case(self, name: str, summary: CaseSummary) -> Case:
        """A case that is fit to run again. Raises BadInput if its copy is not what the run had."""
        withheld = msgspec.json.decode(read_inside(self.folder, _withheld_file(name)) or b"{}")
        check_copy(self.folder / "cases" / name, summary, withheld)
        return with_layout(self.case(name), summary.layout)

    def lock(self, lock_id: str) -> Lock:
        name = _lock_file(lock_id)
        path = self.folder / name
        try:
            lock = msgspec.json.decode(read_inside(self.folder, name), type=Lock)
        except (ValueError, msgspec.MsgspecError):
            fix = "Copy the run's whole folder."
            raise BadInput(f"{path}: the lock is missing or damaged. {fix}") from None
        if lock.id != lock_id:
            raise BadInput(f"{path}: the lock was edited, for its hash differs. {RESTORE}")
        return lock

    def log(self, name: str | None) -> bytes:
        """A log by its path in the run's folder. Empty if there is none."""
        if not name:
            return b""
        return read_inside(self.folder, name)

    def kept(self, sha256: str) -> bytes | None:
        """An output of a cell, by its hash."""
        name = f"saved/{sha256}"
        return read_inside(self.folder, name) if sha256 and (self.folder / name).is_file() else None

    def claim(self) -> bool:
        """Takes the right to write this run, unless a running harness has it."""
        try:
            self._owner.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._owner.release()

    def begin(self, run: Run, cases: Iterable[Case]) -> None:
        """Stores the run as unfinished, and a copy of each case without its private files."""
        for case in cases:
            copy = self.folder / "cases" / case.name
            remove_tree(copy)  # a resumed run's copy may hold files that the case has lost since
            private = {
                name: one for name, one in case.summary.files.items() if is_private_file(name)
            }
            contents = {name: one for name, one in case.contents.items() if name not in private}
            write_tree(copy, contents, case.executables)
            if private:
                write_atomically(self.folder / _withheld_file(case.name), to_json(private))
        unfinished = replace(run, finished=False)
        write_atomically(self._file, to_json(unfinished))

    def add(
        self,
        result: CellResult,
        lock: Lock | None,
        logs: Sequence[bytes],
        kept: Mapping[str, bytes],
    ) -> CellResult:
        """Stores a finished cell, and returns it with the paths of its logs.

        `logs` holds one log per attempt, or the build's log if no attempt ran.
        """
        if not PLAIN_NAME.fullmatch(result.case):
            raise BadInput(f"'{result.case}' cannot name a case. Rename its folder or file.")
        log_names = self._write_logs(result, logs)
        for sha256, data in kept.items():
            if PLAIN_NAME.fullmatch(sha256):
                write_atomically(self.folder / "saved" / sha256, data)
        if lock:
            self._write_lock(lock)
        result = _with_log_names(result, log_names)
        self._append_to_journal(result)
        return result

    def _write_logs(self, result: CellResult, logs: Sequence[bytes]) -> list[str]:
        files = {}
        for number, content in enumerate(logs, start=1):
            files[f"logs/{result.case}/{result.id}-{number}.log"] = content
        write_tree(self.folder, files)
        return list(files)

    def _write_lock(self, lock: Lock) -> None:
        path = self.folder / _lock_file(lock.id)
        if not path.exists():  # cells may share a lock
            write_atomically(path, to_json(lock))

    def _append_to_journal(self, result: CellResult) -> None:
        # The line break comes first, to end a line that a kill may have cut short.
        entry = b"\n" + msgspec.json.encode(result)
        with self._journal_lock, (self.folder / _JOURNAL).open("ab") as journal:
            journal.write(entry)

    def end(self, run: Run) -> None:
        """Stores the whole run in place of its journal, and gives up the right to write it."""
        write_atomically(self._file, to_json(run))
        (self.folder / _JOURNAL).unlink(missing_ok=True)
        self.release()
        if run.finished:
            (self.folder / _OWNER_LOCK).unlink(missing_ok=True)


def _withheld_file(case: str) -> str:
    return f"withheld/{case}.json"


def _lock_file(lock_id: str) -> str:
    return f"locks/{lock_id}.json"


def _with_log_names(result: CellResult, log_names: Sequence[str]) -> CellResult:
    attempts = []
    for attempt, name in zip(result.attempts, log_names, strict=False):
        attempts.append(replace(attempt, log=name))
    build_log = None
    if log_names and not attempts:
        build_log = log_names[0]
    return replace(result, attempts=tuple(attempts), log=build_log)


def _new_run_id(now: dt.datetime) -> str:
    """Such as `20240131-093000-250c0de`: the day, the time, milliseconds and a random suffix."""
    milliseconds = now.microsecond // 1000
    return f"{now:%Y%m%d-%H%M%S}-{milliseconds:03d}{secrets.token_hex(2)}"


def _month_of(run_id: str) -> str:
    return run_id[: len("YYYYMM")]


class Runs:
    """All runs of a workspace. Their ids sort by starting time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def ids(self) -> list[str]:
        """Every run's id, oldest first."""
        return sorted(path.parent.name for path in self.folder.glob(f"*/{_RUN}"))

    def has(self, run_id: str) -> bool:
        return (self.folder / run_id / _RUN).exists()

    def create(self) -> tuple[StoredRun, Run]:
        """A new run with no cells, and its folder, already claimed."""
        now = dt.datetime.now(dt.timezone.utc)
        run_id = _new_run_id(now)
        stored = StoredRun(self.folder / run_id)
        stored.folder.mkdir(parents=True)
        stored.claim()
        return stored, Run(id=run_id, started=f"{now:%Y-%m-%dT%H:%M:%SZ}")

    def find(self, name: str | None = None) -> StoredRun:
        """A run by its id, a unique start of its id, or its path.

        With no name, or `latest`, the newest.
        """
        ids = self.ids()
        if name is None or name in _NAMES_OF_NEWEST:
            if not ids:
                raise BadInput(f"{self.folder} holds no run yet. Make one with `repro run CASE`.")
            return StoredRun(self.folder / ids[-1])

        matching = [run_id for run_id in ids if run_id.startswith(name)]
        if len(matching) == 1:
            return StoredRun(self.folder / matching[0])

        path = Path(name)
        if path.is_file():
            return StoredRun(path.parent, path.name)
        if (path / _RUN).is_file():
            return StoredRun(path)

        hint = suggest(name, matching or ids[-_IDS_SUGGESTED:])
        raise BadInput(f"unknown run '{name}' in {self.folder}. {hint}")

    def newest_first(self) -> Iterator[tuple[StoredRun, Run]]:
        """Every readable run. A damaged one is left out, with a warning."""
        for run_id in reversed(self.ids()):
            stored = StoredRun(self.folder / run_id)
            try:
                yield stored, stored.read()
            except BadInput as error:
                log.warning("skipped %s", error)

    def prune(self, keep: int) -> list[str]:
        """Keeps the newest `keep` runs, and of older ones the last of each month.

        Returns the ids that it removed.
        """
        old = self.ids()[:-keep]
        last_of_month = {}
        for run_id in old:
            last_of_month[_month_of(run_id)] = run_id

        removed = []
        for run_id in old:
            if run_id == last_of_month[_month_of(run_id)]:
                continue
            stored = StoredRun(self.folder / run_id)
            if not stored.claim():
                continue  # another harness is writing it
            # Without this file the folder is no run, so nobody reads one that is half removed.
            (stored.folder / _RUN).unlink()
            stored.release()
            remove_tree(stored.folder)
            removed.append(run_id)
        return removed
