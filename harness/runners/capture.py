"""An attempt's output: searched as it streams by, and kept as a head and a tail."""

from __future__ import annotations

from collections.abc import Iterable

import regex

from harness.model.symptom import search

KEPT = 2**19
_WINDOW = 2**20
_OVERLAP = 2**14
_COLOURS = regex.compile(r"\x1b\[[0-9;]*m")


class Capture:
    """`seen` holds the patterns that were found. `too_slow` names one that could not be searched in time."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self.seen: set[str] = set()
        self.too_slow: str | None = None
        self._wanted = set(patterns)
        self._head = bytearray()
        self._tail = bytearray()
        self._window = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = KEPT - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if len(self._tail) > 2 * KEPT:
            del self._tail[:-KEPT]
        if self._wanted:
            self._window += data
            if len(self._window) > _WINDOW:
                # Whole lines where there are any, so that ^ and $ do not match at a cut.
                end = self._window.rfind(b"\n", _WINDOW // 2) + 1 or len(self._window)
                self._search(self._window[:end])
                start = (
                    self._window.rfind(b"\n", end - 2 * _OVERLAP, end - _OVERLAP) + 1
                    or end - _OVERLAP
                )
                del self._window[:start]

    def _search(self, data: bytearray) -> None:
        text = data.decode("utf-8", "replace").replace("\r\n", "\n")
        texts = [text, _COLOURS.sub("", text)] if "\x1b" in text else [text]
        for pattern in list(self._wanted):
            try:
                if not any(search(pattern, one) for one in texts):
                    continue
                self.seen.add(pattern)
            except TimeoutError:
                self.too_slow = pattern
            self._wanted.remove(pattern)

    def close(self) -> bytes:
        self._search(self._window)
        tail = self._tail[-KEPT:]
        cut = self._size - len(self._head) - len(tail)
        return bytes(
            self._head + (f"\n[... {cut:,} bytes cut ...]\n".encode() if cut else b"") + tail
        )
