"""An attempt's output: searched as it streams by, and kept as a head and a tail."""

from __future__ import annotations

from collections.abc import Iterable

import regex

from harness.model.symptom import search

KEPT_BYTES = 2**19  # of the head, and again of the tail
_WINDOW_BYTES = 2**20  # searched at a time
_OVERLAP_BYTES = 2**14  # between two windows, and so the longest match that is sure to be found
_COLOUR_CODE = regex.compile(r"\x1b\[[0-9;]*m")


class Capture:
    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self.seen: set[str] = set()  # the patterns that were found
        self.too_slow: str | None = None  # one that could not be searched in time
        self._wanted = set(patterns)
        self._head = bytearray()
        self._tail = bytearray()
        self._window = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._keep(data)
        if self._wanted:
            self._window += data
            if len(self._window) > _WINDOW_BYTES:
                self._search_and_slide()

    def close(self) -> bytes:
        """Searches what is left, and gives the log."""
        self._search(self._window)
        tail = self._tail[-KEPT_BYTES:]
        log = self._head
        if cut := self._size - len(self._head) - len(tail):
            log = log + f"\n[... {cut:,} bytes cut ...]\n".encode()
        return bytes(log + tail)

    def _keep(self, data: bytes) -> None:
        self._size += len(data)
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if len(self._tail) > 2 * KEPT_BYTES:  # not at every call, since cutting copies
            del self._tail[:-KEPT_BYTES]

    def _search_and_slide(self) -> None:
        end = self._line_start(_WINDOW_BYTES // 2, len(self._window))
        self._search(self._window[:end])
        next_start = self._line_start(end - 2 * _OVERLAP_BYTES, end - _OVERLAP_BYTES)
        del self._window[:next_start]

    def _line_start(self, earliest: int, latest: int) -> int:
        """Where to cut: between lines if there are any, so that ^ and $ do not match at a cut."""
        newline = self._window.rfind(b"\n", earliest, latest)
        if newline == -1:
            return latest
        return newline + 1

    def _search(self, data: bytearray) -> None:
        text = data.decode("utf-8", "replace").replace("\r\n", "\n")
        texts = [text]
        if "\x1b" in text:
            texts.append(_COLOUR_CODE.sub("", text))
        for pattern in list(self._wanted):
            try:
                is_found = any(search(pattern, one) for one in texts)
            except TimeoutError:
                self.too_slow = pattern
                self._wanted.remove(pattern)
                continue
            if is_found:
                self.seen.add(pattern)
                self._wanted.remove(pattern)
