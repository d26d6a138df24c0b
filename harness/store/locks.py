"""File locks between harnesses. The system frees them when a harness dies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from harness.system import cancellation


@contextmanager
def holding(lock: FileLock) -> Iterator[None]:
    """Waits for a lock in short steps, so that a cancellation gets through."""
    while not try_to_acquire(lock, seconds=0.5):
        cancellation.check()
    try:
        yield
    finally:
        lock.release()


def try_to_acquire(lock: FileLock, seconds: float = 0) -> bool:
    try:
        lock.acquire(timeout=seconds, poll_interval=0.01)
    except Timeout:
        return False
    return True
