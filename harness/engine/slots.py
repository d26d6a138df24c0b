"""How many attempts run at once: one per core, and no more than memory holds."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from harness.model.sizes import MB
from harness.system import stopping


class Slots:
    def __init__(self, count: int, memory_mb: int | None = None) -> None:
        self._count = count
        self._memory = memory_mb or int(psutil.virtual_memory().available * 0.9) // MB
        self._running: list[int] = []
        self._peaks: dict[str, int] = {}
        self._changed = threading.Condition()

    def expect(self, case: str, peak_mb: int) -> None:
        self._peaks[case] = max(self._peaks.get(case, 0), peak_mb)

    @contextmanager
    def take(self, case: str) -> Iterator[None]:
        with self._changed:
            while self._running and (
                len(self._running) >= self._count
                or sum(self._running) + self._peaks.get(case, 0) > self._memory
            ):
                self._changed.wait(0.2)
                stopping.check()
            need = self._peaks.get(case, 0)
            self._running.append(need)
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(need)
                self._changed.notify_all()
