"""The store: folders that are built once, shared by every harness, and never removed while in use.

An entry `KIND/KEY` is built in place under its lock. `KEY.ready` is written last, so a folder
without it is never used. A harness that uses an entry holds a lease on it.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs
from filelock import FileLock

from harness.record import Record
from harness.store.locks import holding, try_to_acquire
from harness.store.sessions import Sessions
from harness.system.files import write_atomically
from harness.system.trees import remove_tree, tree_size

T = TypeVar("T")
# Bytes by name. Entries that name the same part share its disk space.
Parts = Mapping[str, int]


class Entry(Record, frozen=True):
    """One thing in the store, such as an environment."""

    path: Path
    used: float | None  # when it was last taken up; None if its build never ended
    parts: Parts

    @property
    def kind(self) -> str:
        return self.path.parent.name


def default_root() -> Path:
    chosen = os.environ.get("REPRO_CACHE") or platformdirs.user_cache_dir("repro-harness")
    return Path(chosen).expanduser().resolve()


def _marker(path: Path) -> Path:
    return path.with_name(path.name + ".ready")


class Store:
    """The cache on disk that all harnesses of a user share.

    `kinds` names the folders that hold entries. A prune takes from the first one first.
    """

    def __init__(self, root: Path, kinds: Sequence[str]) -> None:
        self.root = root
        self.kinds = kinds
        sessions = root / "sessions"
        self._sessions = Sessions(sessions, self._lock_file(sessions))

    @property
    def session(self) -> Path:
        """This harness's own folder."""
        return self.open()

    def open(self) -> Path:
        return self._sessions.open()

    def close(self) -> None:
        self._sessions.close()

    def is_shared(self) -> bool:
        """Whether another harness is at work in this store."""
        return self._sessions.are_others_alive()

    def scratch(self) -> AbstractContextManager[Path]:
        """An empty folder, which goes when the block ends."""
        return self._sessions.scratch()

    def _lock_file(self, path: Path) -> Path:
        return self.root / "locks" / f"{path.parent.name[:20]}-{path.name}"

    def locked(self, path: Path) -> AbstractContextManager[None]:
        """Keeps every other harness and thread from this path, which need not exist."""
        return holding(FileLock(self._lock_file(path)))

    def has(self, kind: str, key: str) -> bool:
        return _marker(self.root / kind / key).exists()

    def get(
        self,
        kind: str,
        key: str,
        build: Callable[[Path], Parts | None],
        is_intact: Callable[[Path], bool] = Path.is_dir,
    ) -> Path:
        """An entry, built if it is missing or damaged. It is leased until `release` or `close`."""
        assert kind in self.kinds, f"no prune would ever find an entry of the kind '{kind}'"
        path = self.root / kind / key
        self.open()
        with self.locked(path):
            if _marker(path).exists() and is_intact(path):
                os.utime(_marker(path))
            else:
                self._build(path, build)
            self._sessions.lease(path)
        return path

    def _build(self, path: Path, build: Callable[[Path], Parts | None]) -> None:
        self._discard(path)
        path.mkdir(parents=True, exist_ok=True)
        try:
            self.record_size(path, build(path))
        except BaseException:
            self._discard(path)
            raise

    def record_size(self, path: Path, parts: Parts | None = None) -> None:
        parts = parts or {str(path): tree_size(path)}
        write_atomically(_marker(path), msgspec.json.encode(parts))

    def release(self, path: Path) -> None:
        self._sessions.release(path)

    def _discard(self, path: Path) -> None:
        _marker(path).unlink(missing_ok=True)
        remove_tree(path)

    def entries(self) -> list[Entry]:
        """Least recently used first. What a killed build left behind comes before all else."""
        found = []
        for kind in self.kinds:
            for path in (self.root / kind).glob("*"):
                if path.is_dir():
                    found.append(_read_entry(path))
        return sorted(found, key=lambda entry: entry.used or 0)

    def remove(self, path: Path) -> bool:
        """Removes an entry, unless it is being built or used."""
        lock = FileLock(self._lock_file(path))
        if not try_to_acquire(lock):
            return False
        try:
            if self._sessions.is_leased(path):
                return False
            self._discard(path)
            return True
        finally:
            lock.release()

    def recall(self, kind: str, key: str, shape: type[T], max_age: float | None = None) -> T | None:
        """A small remembered value. `max_age` is in seconds."""
        path = self.root / "memory" / kind / key
        try:
            if max_age is not None and time.time() - path.stat().st_mtime > max_age:
                return None
            return msgspec.json.decode(path.read_bytes(), type=shape)
        except (OSError, ValueError, msgspec.MsgspecError):
            return None

    def remember(self, kind: str, key: str, value: object) -> None:
        with suppress(OSError):  # a full disk costs time here, never a result
            write_atomically(self.root / "memory" / kind / key, msgspec.json.encode(value))

    def forget_everything(self) -> None:
        remove_tree(self.root / "memory")


def _read_entry(path: Path) -> Entry:
    marker = _marker(path)
    try:
        parts = msgspec.json.decode(marker.read_bytes(), type=dict[str, int])
        return Entry(path, marker.stat().st_mtime, parts)
    except (OSError, msgspec.MsgspecError):
        return Entry(path, used=None, parts={})
