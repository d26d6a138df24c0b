"""Doing a piece of work once, however many threads ask for it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from harness.errors import Skipped, Unbuildable

T = TypeVar("T")


class Once(Generic[T]):
    """Remembers answers by key. A refusal is an answer too, unless a passing fault caused it."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._answers: dict[Hashable, T] = {}
        self._refusals: dict[Hashable, Exception] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key in self._refusals:
                raise self._refusals[key].with_traceback(None)
            if key not in self._answers:
                try:
                    self._answers[key] = work()
                except (Skipped, Unbuildable) as error:
                    if not getattr(error, "transient", False):
                        self._refusals[key] = error
                    raise
            return self._answers[key]
