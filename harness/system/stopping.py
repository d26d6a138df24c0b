"""One flag that tells every thread to drop its work."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from harness.errors import Interrupted

flag = threading.Event()


def check() -> None:
    if flag.is_set():
        raise Interrupted("interrupted")


def sleep(seconds: float) -> None:
    flag.wait(seconds)
    check()


@contextmanager
def threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose work is abandoned, not waited for, when an exception such as Ctrl-C leaves the block."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
        pool.shutdown()
    except BaseException:
        raised_here = not flag.is_set()
        flag.set()
        try:
            pool.shutdown(cancel_futures=True)
        finally:
            if raised_here:
                flag.clear()
        raise
