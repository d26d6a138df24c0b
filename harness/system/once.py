"""Doing a piece of work once, however many threads ask for it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from harness.errors import Skipped, Unbuildable

T = TypeVar("T")


class Once(Generic[T]):
    """A thread-safe cache of results by key.

    A refusal (`Skipped` or `Unbuildable`) is cached too, unless a transient fault caused it.
    """

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._answers: dict[Hashable, T] = {}
        self._refusals: dict[Hashable, Exception] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        """The result of `work`. Threads with the same key wait for the first; others do not."""
        lock = self._locks.setdefault(key, threading.Lock())
        with lock:
            if key in self._answers:
                return self._answers[key]
            if key in self._refusals:
                # Each `raise` would add to the traceback that the exception has already.
                raise self._refusals[key].with_traceback(None)

            try:
                answer = work()
            except (Skipped, Unbuildable) as error:
                is_transient = isinstance(error, Unbuildable) and error.transient
                if not is_transient:
                    self._refusals[key] = error
                raise
            self._answers[key] = answer
            return answer
