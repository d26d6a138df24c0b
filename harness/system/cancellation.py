"""Telling threads to drop their work.

Each engine owns a Cancellation, so several engines can work in one process. A thread runs under at
most one, which `check` and `sleep` find without its being passed down to every slow call.
"""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

from harness.errors import Interrupted

_active: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


class Cancellation:
    """A flag for one piece of work. Raising it raises its children's, and never its parent's."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._children: weakref.WeakSet[Cancellation] = weakref.WeakSet()
        self._guard = threading.Lock()

    def child(self) -> Cancellation:
        child = Cancellation()
        with self._guard:
            self._children.add(child)
        if self._cancelled.is_set():
            child.cancel()
        return child

    def cancel(self) -> None:
        self._cancelled.set()
        with self._guard:
            children = list(self._children)
        for child in children:
            child.cancel()

    def sleep(self, seconds: float) -> None:
        if self._cancelled.wait(seconds):
            raise Interrupted("interrupted")

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Puts the calling thread under this flag."""
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    @contextmanager
    def threads(self, count: int) -> Iterator[ThreadPoolExecutor]:
        """A pool under this flag. An exception that leaves the block, such as Ctrl-C, raises it."""
        pool = ThreadPoolExecutor(count, initializer=_active.set, initargs=(self,))
        try:
            yield pool
            pool.shutdown()
        except BaseException:
            self.cancel()
            pool.shutdown(cancel_futures=True)
            raise


def child() -> Cancellation:
    """A new flag, which is raised with the calling thread's own, if it has one."""
    active = _active.get()
    if active:
        return active.child()
    return Cancellation()


def sleep(seconds: float) -> None:
    """Raises Interrupted as soon as the calling thread's work is cancelled."""
    active = _active.get()
    if active:
        active.sleep(seconds)
    elif seconds:
        time.sleep(seconds)


def check() -> None:
    """Raises Interrupted if the calling thread's work is cancelled."""
    sleep(0)
