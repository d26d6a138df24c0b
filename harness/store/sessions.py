"""Each harness's own folder in the store, which holds its scratch folders and its leases.

A session is alive while its harness holds the lock inside. The next harness removes a dead one.
"""

from __future__ import annotations

import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from harness.errors import HarnessError
from harness.store.locks import holding, try_to_acquire
from harness.system.trees import remove_tree, start_removing


def _lease_name(entry: Path) -> str:
    return f"{entry.parent.name}-{entry.name}.lease"


class Sessions:
    """This harness's session, and what it can tell of the others in `folder`."""

    def __init__(self, folder: Path, listing_lock: Path) -> None:
        self._folder = folder
        self._listing_lock = listing_lock
        self._own: Path | None = None
        self._alive: FileLock | None = None
        self._leases: Counter[Path] = Counter()
        self._removals: list[threading.Thread] = []
        self._guard = threading.RLock()

    def open(self) -> Path:
        """This harness's folder, made on first use."""
        with self._guard:
            if self._own is None:
                self._own = self._create()
            return self._own

    def _create(self) -> Path:
        own = self._folder / secrets.token_hex(5)
        self._alive = FileLock(own / "alive", thread_local=False)
        try:
            # Under the lock, so that nobody takes the folder for dead before it is claimed.
            with holding(FileLock(self._listing_lock)):
                own.mkdir(parents=True, mode=0o700)
                self._alive.acquire()
        except OSError as error:
            problem = f"the store {self._folder.parent} cannot be written: {error.strerror}"
            fix = "Free some space, or set REPRO_CACHE to a folder that you can write to."
            raise HarnessError(f"{problem}. {fix}") from None
        for dead in self._list(alive=False):
            remove_tree(dead)
        return own

    def close(self) -> None:
        with self._guard:
            while self._removals:
                self._removals.pop().join()
            if self._own and self._alive:
                self._alive.release()
                remove_tree(self._own)
            self._own = None
            self._leases.clear()

    def _list(self, *, alive: bool) -> list[Path]:
        found = []
        with holding(FileLock(self._listing_lock)):
            for session in self._folder.glob("*"):
                lock = FileLock(session / "alive")
                try:
                    is_alive = not try_to_acquire(lock)
                except OSError:  # another user's, or just removed
                    continue
                lock.release()
                if is_alive == alive:
                    found.append(session)
        return found

    def are_others_alive(self) -> bool:
        own = self.open()
        return any(session != own for session in self._list(alive=True))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = self.open() / secrets.token_hex(4)
        folder.mkdir()
        try:
            yield folder
        finally:
            removal = start_removing(folder)
            with self._guard:
                self._removals = [thread for thread in self._removals if thread.is_alive()]
                self._removals.append(removal)

    def lease(self, entry: Path) -> None:
        with self._guard:
            (self.open() / _lease_name(entry)).touch()
            self._leases[entry] += 1

    def release(self, entry: Path) -> None:
        with self._guard:
            self._leases[entry] -= 1
            if self._leases[entry] <= 0:
                (self.open() / _lease_name(entry)).unlink(missing_ok=True)

    def is_leased(self, entry: Path) -> bool:
        """Whether any living harness uses the entry."""
        name = _lease_name(entry)
        return any((session / name).exists() for session in self._list(alive=True))
