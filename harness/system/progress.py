"""Telling of slow work from deep inside it, such as a build within a resolution."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


@contextmanager
def reported_to(listener: Callable[[str], None]) -> Iterator[None]:
    """For what the calling thread reports within the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(text: str) -> None:
    if listener := _listener.get():
        listener(text)
