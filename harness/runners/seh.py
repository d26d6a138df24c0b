"""Reading Wine's `seh` debug channel for the fault that began a fatal chain.

Wine can overflow its stack while it handles a fault, so the process's final status may not be the one that Windows
gives. The channel also shows exceptions that the process survives, and those must not count.
"""

from __future__ import annotations

import re

_LINE = re.compile(rb"([0-9a-f]{4,8}):([0-9a-f]{4,8}):\w+:seh:(.*)")
_RAISED = re.compile(rb"(?:dispatch_exception|raise_exception) code=([0-9a-f]+)")
_SURVIVED = re.compile(
    rb"RtlRestoreContext|call_vectored_handlers .* returned ffffffff|call_(?:teb_)?handler .* returned 0\b"
)
_UNHANDLED = re.compile(rb"wine: Unhandled .*thread ([0-9a-f]{4,8})")


class FaultLog:
    """`said` holds Wine's own last messages, such as a call to a function that it lacks."""

    def __init__(self) -> None:
        self.said: list[str] = []
        self._rest = b""
        self._open: dict[tuple[int, int], int] = {}
        self._fatal: dict[int, int] = {}

    def add(self, data: bytes) -> None:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[-4096:]
        for line in lines:
            if traced := _LINE.search(line):
                self._trace((int(traced[1], 16), int(traced[2], 16)), traced[3])
                continue
            if unhandled := _UNHANDLED.search(line):
                for (process, thread), code in self._open.items():
                    if thread == int(unhandled[1], 16):
                        self._fatal.setdefault(process, code)
            if line.strip():
                self.said = [*self.said[-19:], line[:400].decode("utf-8", "replace")]

    def _trace(self, thread: tuple[int, int], text: bytes) -> None:
        if raised := _RAISED.match(text):
            if (code := int(raised[1], 16)) >> 28 in (0x8, 0xC):
                self._open.setdefault(thread, code)
        elif _SURVIVED.match(text):
            self._open.pop(thread, None)

    def first_fault(self, process: int) -> int | None:
        unanswered = (code for (owner, _), code in self._open.items() if owner == process)
        return self._fatal.get(process) or next(unanswered, None)
