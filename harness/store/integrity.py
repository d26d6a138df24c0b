"""Finding that an entry was changed since it was built, by the sizes and times of its files."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from harness.record import Record
from harness.system.files import read_inside, write_atomically

STAMP = "repro.stamp"
# Each file's size and its time in nanoseconds, by its path below the entry.
FileFacts = dict[str, tuple[int, int]]


class Snapshot(Record):
    """An entry's files as they are now."""

    folder: Path
    essential: FileFacts  # a change to these means that the entry must be built again
    disposable: FileFacts  # a change to these is mended by removing them

    def _fingerprint(self, facts: FileFacts) -> bytes:
        """Covers the entry's place too: its files may name it, so a moved entry has changed."""
        place = str(self.folder)
        lines = [f"{place}/{name} {size} {time}" for name, (size, time) in facts.items()]
        listing = os.fsencode("\n".join(sorted(lines)))
        return hashlib.sha256(listing).hexdigest().encode()

    def stamp(self) -> None:
        """Records this state as the right one."""
        stamp = self._fingerprint(self.essential) + b" " + self._fingerprint(self.disposable)
        write_atomically(self.folder / STAMP, stamp)

    def check(self, also_disposable: str) -> bool:
        """Whether the entry can be used. Changed disposable files go, and `also_disposable` too."""
        essential, _, disposable = read_inside(self.folder, STAMP).partition(b" ")
        if essential != self._fingerprint(self.essential):
            return False
        if disposable != self._fingerprint(self.disposable):
            for name in (also_disposable, *self.disposable):
                (self.folder / name).unlink(missing_ok=True)
            self.disposable = {}
            self.stamp()
        return True
