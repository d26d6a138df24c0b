"""How many attempts run at once: one per core, and no more than memory holds."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import psutil

from harness.model.text.sizes import MB
from harness.system import cancellation

_SHARE_OF_MEMORY = 0.9


class Slots:
    """Shares the cores and the memory among attempts."""

    def __init__(self, count: int, memory_mb: int | None = None) -> None:
        self._count = count
        available = psutil.virtual_memory().available
        self._memory_mb = memory_mb or int(available * _SHARE_OF_MEMORY) // MB
        self._taken_mb: list[int] = []  # what each running attempt is expected to need
        self._peaks_mb: dict[str, int] = {}
        self._changed = threading.Condition()
        self._places_in_line = threading.Semaphore(count)
        self._claims_on_all = 0  # waiting or granted
        self._all_are_taken = False

    def expect(self, case: str, peak_mb: int) -> None:
        """Notes how much memory an attempt of a case has taken."""
        self._peaks_mb[case] = max(self._need(case), peak_mb)

    @contextmanager
    def take(self, case: str) -> Iterator[None]:
        with self._changed:
            while not self._has_room(case):
                self._changed.wait(0.2)
                cancellation.check()
            need = self._need(case)
            self._taken_mb.append(need)
        try:
            yield
        finally:
            with self._changed:
                self._taken_mb.remove(need)
                self._changed.notify_all()

    @contextmanager
    def take_late(self, case: str) -> Iterator[Callable[[], None]]:
        """Gives a function whose first call takes a slot, which is then held to the block's end.

        Each slot has one place in line, so that with one slot the cells keep their order.
        """
        with ExitStack() as held, ExitStack() as in_line:
            while not self._places_in_line.acquire(timeout=0.2):
                cancellation.check()
            in_line.callback(self._places_in_line.release)

            @cache
            def take_slot() -> None:
                held.enter_context(self.take(case))
                in_line.close()

            yield take_slot

    @contextmanager
    def take_all(self) -> Iterator[None]:
        """Holds every core for the block.

        For attempts that are timed. No other starts from now on, or this could wait for ever.
        """
        with self._changed:
            self._claims_on_all += 1
        try:
            with self._changed:
                while self._taken_mb or self._all_are_taken:
                    self._changed.wait(0.2)
                    cancellation.check()
                self._all_are_taken = True
            try:
                yield
            finally:
                self._all_are_taken = False
        finally:
            with self._changed:
                self._claims_on_all -= 1
                self._changed.notify_all()

    def _need(self, case: str) -> int:
        return self._peaks_mb.get(case, 0)

    def _has_room(self, case: str) -> bool:
        if self._claims_on_all:
            return False
        if not self._taken_mb:  # even a case that is too large for the machine gets its turn
            return True
        has_core = len(self._taken_mb) < self._count
        has_memory = sum(self._taken_mb) + self._need(case) <= self._memory_mb
        return has_core and has_memory
