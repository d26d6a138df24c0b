"""An attempt's output: searched as it streams by, and kept as a head and a tail."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from harness.model.case.symptom import spans_of
from harness.model.text.display import without_terminal_codes
from harness.model.text.tracebacks import echoes_in

KEPT_BYTES = 2**19  # of the head, and again of the tail
_WINDOW_BYTES = 2**20  # searched at a time
_OVERLAP_BYTES = 2**14  # between two windows, and so the longest match that is sure to be found


def as_text(output: bytes | bytearray, encoding: str) -> str:
    """Decodes a script's output.

    Python writes in its stdout's encoding, but a C library or a child may still write UTF-8.
    """
    if encoding == "utf-8":
        return output.decode("utf-8", "replace")
    lines = []
    for line in output.splitlines(keepends=True):
        try:
            lines.append(line.decode("utf-8"))
        except UnicodeDecodeError:
            lines.append(line.decode(encoding, "replace"))
    return "".join(lines)


def _readings(text: str) -> list[str]:
    """The text as it was written and, if that differs, as a terminal shows it."""
    written = text.replace("\r\n", "\n")
    return list(dict.fromkeys([written, without_terminal_codes(written)]))


class Capture:
    """Keeps the ends of a script's output, and searches all of it as it streams by.

    `encoding` is asked late, since only the running script can tell.
    """

    def __init__(
        self, patterns: Iterable[str] = (), encoding: Callable[[], str] = lambda: "utf-8"
    ) -> None:
        self.seen: set[str] = set()  # the patterns that were found
        self.echoed: set[str] = set()  # those found in the source lines of a traceback
        self.too_slow: str | None = None  # one that could not be searched in time
        self._encoding = encoding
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
        encoding = self._encoding()
        if encoding == "utf-8":
            return bytes(log + tail)
        return as_text(log + tail, encoding).encode()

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
        if not self._wanted:
            return
        text = as_text(data, self._encoding())
        for pattern in list(self._wanted):
            if self.is_in(pattern, text):
                self.seen.add(pattern)
        self._wanted -= {*self.seen, self.too_slow}

    def is_in(self, pattern: str, text: str) -> bool:
        """Whether some output holds a pattern, other than in a line of source that it quotes."""
        try:
            return self._is_printed(pattern, _readings(text))
        except TimeoutError:
            self.too_slow = pattern
            return False

    def _is_printed(self, pattern: str, texts: list[str]) -> bool:
        *with_codes, shown = texts
        spans = spans_of(pattern, shown)
        if not spans:  # the pattern may ask for the codes themselves
            return any(spans_of(pattern, text) for text in with_codes)
        echoes = list(echoes_in(shown))
        for span in spans:
            echo = next((echo for echo in echoes if echo.holds(*span)), None)
            if echo is None:
                return True
            if echo.is_of_failure:
                self.echoed.add(pattern)
        return False
