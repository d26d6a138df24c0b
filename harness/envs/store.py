"""The store: folders that are built once, shared by every harness on the machine, and never removed while in use.

An entry `KIND/KEY` is built in place under its lock. `KEY.ready` is written last, so a folder without it is never used.
A harness that uses an entry holds a lease on it in its own session folder, whose lock the system frees when it dies.
"""

from __future__ import annotations

import os
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs
from filelock import FileLock, Timeout

from harness.errors import HarnessError
from harness.system import stopping
from harness.system.files import write_atomically
from harness.system.trees import remove_tree, start_removing, tree_size

T = TypeVar("T")
KINDS = ("envs", "pythons", "probes", "bytecode", "wheels", "git", "checkouts", "files", "wine")
Parts = Mapping[str, int]


@dataclass(frozen=True)
class Entry:
    """`parts` holds sizes by name. Entries that name the same part share its disk space."""

    path: Path
    used: float
    parts: Parts


def default_root() -> Path:
    return (
        Path(os.environ.get("REPRO_CACHE") or platformdirs.user_cache_dir("repro-harness"))
        .expanduser()
        .resolve()
    )


def _marker(path: Path) -> Path:
    return path.with_name(path.name + ".ready")


class Store:
    def __init__(self, root: Path | None = None) -> None:
        self.root = root or default_root()
        self._leases: Counter[Path] = Counter()
        self._guard = threading.RLock()
        self._removals: list[threading.Thread] = []
        self._session: tuple[Path, FileLock] | None = None

    @property
    def session(self) -> Path:
        return self.open()

    def open(self) -> Path:
        """This harness's own folder in the store, made on first use."""
        with self._guard:
            if self._session is None:
                self._session = self._open_session()
            return self._session[0]

    def _open_session(self) -> tuple[Path, FileLock]:
        folder = self.root / "sessions" / secrets.token_hex(5)
        lock = FileLock(folder / "alive", thread_local=False)
        try:
            with self.locked(self.root / "sessions"):
                folder.mkdir(parents=True, mode=0o700)
                lock.acquire()
        except OSError as error:
            cure = "Free some space, or set REPRO_CACHE to a folder that you can write to."
            raise HarnessError(
                f"the store {self.root} cannot be written: {error.strerror}. {cure}"
            ) from None
        for dead in self._sessions(alive=False):
            remove_tree(dead)
        return folder, lock

    def close(self) -> None:
        with self._guard:
            while self._removals:
                self._removals.pop().join()
            if self._session:
                self._session[1].release()
                remove_tree(self._session[0])
            self._session = None
            self._leases.clear()

    def _sessions(self, *, alive: bool) -> list[Path]:
        found = []
        with self.locked(self.root / "sessions"):
            for folder in (self.root / "sessions").glob("*"):
                try:
                    with FileLock(folder / "alive", blocking=False):
                        is_alive = False
                except Timeout:
                    is_alive = True
                except OSError:
                    continue
                found += [folder] if is_alive == alive else []
        return found

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = self.session / secrets.token_hex(4)
        folder.mkdir()
        try:
            yield folder
        finally:
            removal = start_removing(folder)
            with self._guard:
                self._removals = [*filter(threading.Thread.is_alive, self._removals), removal]

    def _lock(self, path: Path) -> FileLock:
        return FileLock(self.root / "locks" / f"{path.parent.name[:20]}-{path.name}")

    @contextmanager
    def locked(self, path: Path) -> Iterator[None]:
        lock = self._lock(path)
        while True:
            with suppress(Timeout):
                lock.acquire(timeout=0.5, poll_interval=0.01)
                break
            stopping.check()
        try:
            yield
        finally:
            lock.release()

    def has(self, kind: str, key: str) -> bool:
        return _marker(self.root / kind / key).exists()

    def get(
        self,
        kind: str,
        key: str,
        build: Callable[[Path], Parts | None],
        sound: Callable[[Path], bool] = Path.is_dir,
    ) -> Path:
        """An entry, built if it is missing or not `sound`, and leased until `release` or the end of the session."""
        path = self.root / kind / key
        lease = self.session / f"{kind}-{key}.lease"
        with self.locked(path):
            if _marker(path).exists() and sound(path):
                os.utime(_marker(path))
            else:
                self._discard(path)
                path.mkdir(parents=True, exist_ok=True)
                try:
                    self.measure(path, build(path))
                except BaseException:
                    self._discard(path)
                    raise
            with self._guard:
                lease.touch()
                self._leases[path] += 1
        return path

    def measure(self, path: Path, parts: Parts | None = None) -> None:
        write_atomically(_marker(path), msgspec.json.encode(parts or {str(path): tree_size(path)}))

    def release(self, path: Path) -> None:
        with self._guard:
            self._leases[path] -= 1
            if self._leases[path] <= 0:
                (self.session / f"{path.parent.name}-{path.name}.lease").unlink(missing_ok=True)

    def _discard(self, path: Path) -> None:
        _marker(path).unlink(missing_ok=True)
        remove_tree(path)

    def entries(self) -> list[Entry]:
        """Least recently used first. What a killed build left behind comes before all else."""
        found = []
        for path in (
            path for kind in KINDS for path in (self.root / kind).glob("*") if path.is_dir()
        ):
            try:
                parts = msgspec.json.decode(_marker(path).read_bytes(), type=dict[str, int])
                found.append(Entry(path, _marker(path).stat().st_mtime, parts))
            except (OSError, msgspec.MsgspecError):
                found.append(Entry(path, 0, {}))
        return sorted(found, key=lambda entry: entry.used)

    def remove(self, path: Path) -> bool:
        """Removes an entry, unless it is being built or used."""
        lease = f"{path.parent.name}-{path.name}.lease"
        try:
            with self._lock(path).acquire(blocking=False):
                if any((session / lease).exists() for session in self._sessions(alive=True)):
                    return False
                self._discard(path)
        except Timeout:
            return False
        return True

    def is_shared(self) -> bool:
        """Whether another harness is at work in this store."""
        own = self.session
        return any(session != own for session in self._sessions(alive=True))

    def recall(self, kind: str, key: str, shape: type[T], max_age: float | None = None) -> T | None:
        """A small remembered value."""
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
