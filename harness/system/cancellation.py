"""Telling threads to drop their work, now or at a deadline.

Each engine owns a Cancellation, so several engines can work in one process. A thread runs under at
most one, which `check` and `sleep` find without its being passed down to every slow call.
"""

from __future__ import annotations

import math
import threading
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from harness.errors import Interrupted, OutOfTime

_active: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


class Deadline:
    """The moment at which some work must end: so many seconds from now, or never."""

    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def has_passed(self) -> bool:
        return self.seconds_left == 0

    def share(self, fraction: float) -> Deadline:
        """An earlier deadline, which leaves the rest of the time to later work."""
        return Deadline(self.seconds_left * fraction)

    def enforced(self) -> AbstractContextManager[None]:
        """A block whose work, even an install or an attempt under way, ends with OutOfTime."""
        return child(self).applied()


class Cancellation:
    """A flag for one piece of work. Raising it raises its children's, and never its parent's."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._children: weakref.WeakSet[Cancellation] = weakref.WeakSet()
        self._guard = threading.Lock()
        self._deadline = Deadline()

    def child(self, deadline: Deadline | None = None) -> Cancellation:
        """A flag that is raised with this one. The earlier of their deadlines holds for it."""
        child = Cancellation()
        deadlines = (self._deadline, deadline or self._deadline)
        child._deadline = min(deadlines, key=lambda one: one.seconds_left)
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
        if self._cancelled.wait(min(seconds, self._deadline.seconds_left)):
            raise Interrupted("interrupted")
        if self._deadline.has_passed:
            raise OutOfTime("the time ran out")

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


def child(deadline: Deadline | None = None) -> Cancellation:
    """A new flag, which is raised with the calling thread's own, if it has one."""
    return (_active.get() or Cancellation()).child(deadline)


def seconds_left() -> float:
    """The time until the calling thread's deadline, for a wait that cannot be interrupted."""
    return child()._deadline.seconds_left


def sleep(seconds: float) -> None:
    """Sleeps, but raises Interrupted as soon as the calling thread's work is cancelled."""
    active = _active.get()
    if active:
        active.sleep(seconds)
    elif seconds:
        time.sleep(seconds)


def check() -> None:
    """Raises Interrupted if the calling thread's work is cancelled."""
    sleep(0)
