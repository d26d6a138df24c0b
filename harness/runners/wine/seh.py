"""Reading Wine's `seh` debug channel for the fault that began a fatal chain.

Wine can overflow its stack while it handles a fault, so the process's final status may not be the
one that Windows gives. The channel also shows faults that the process survives, which do not count.
"""

from __future__ import annotations

import re
from collections import defaultdict, deque
from pathlib import PureWindowsPath

from harness.record import Record
from harness.runners.wine.exports import MissingExport
from harness.runners.wine.unwinder import LOADED, Step, Walk, path_in_log

_ID = rb"[0-9a-f]{4,8}"
# 0020:0024:trace:seh:dispatch_exception code=c0000005 flags=0 addr=000000018008B489
_TRACE = re.compile(
    rb"(?P<process>%s):(?P<thread>%s):\w+:(?P<channel>seh|unwind|loaddll):(?P<text>.*)" % (_ID, _ID)
)
_RAISED = re.compile(
    rb"""
    (?: dispatch_exception | raise_exception ) [ ] code= (?P<code> [0-9a-f]+ )
    (?: .* [ ] addr= (?: 0x )? (?P<address> [0-9A-Fa-f]+ ) )?
    """,
    re.VERBOSE,
)
_SURVIVED = re.compile(
    rb"""
      RtlRestoreContext                                       # an __except block took over
    | call_vectored_handlers [ ] .* [ ]returned[ ]ffffffff    # EXCEPTION_CONTINUE_EXECUTION
    | call_(?: handler | teb_handler | seh_handlers )         # the last is Wine 10's name for both
      [ ] .* [ ]returned[ ]0\b                                # ExceptionContinueExecution
    """,
    re.VERBOSE,
)
# wine: Unhandled page fault on read access to 0000000000000000 at address 7BC5 (thread 0024)
_UNHANDLED = re.compile(rb"wine: Unhandled .*thread (?P<thread>%s)" % _ID)
# Wine 10 may end a process without that message. Then its last word is this call, which neither
# returns nor unwinds.
_CALLS_A_HANDLER = b"call_seh_handlers calling handler "
# The first hexadecimal digit of a status that is a fault. A C++ exception's, for one, is E.
_FAULT_DIGITS = (0x8, 0xC)
# Wine starts these by itself. Under Wine 8, winedevice.exe crashes in one attempt of twenty.
_SERVICES = {
    f"{name}.exe"
    for name in ("explorer", "plugplay", "rpcss", "services", "svchost", "wineboot", "winedevice")
}
_LONGEST_LINE = 4096
_MOST_MESSAGES = 20
_MOST_EXPORTS = 10_000


class _Thread(Record, frozen=True):
    """A thread, as Wine's log names it."""

    process: int
    id: int


class Fault(Record, frozen=True):
    """A structured exception, and the stack that was walked for it."""

    code: int
    walk: Walk  # it has more than the fault's own address only if the `unwind` channel is on


class FaultLog:
    """Reads Wine's log for the faults that ended a process."""

    def __init__(self) -> None:
        # Wine's own last words, such as those on a function that it lacks.
        self.messages: deque[str] = deque(maxlen=_MOST_MESSAGES)
        self.missing_exports: list[MissingExport] = []
        # Each process's program and DLLs, by their base addresses.
        self.modules: defaultdict[int, dict[int, PureWindowsPath]] = defaultdict(dict)
        self._partial_line = b""
        self._pending: dict[_Thread, Fault] = {}  # the first fault that a thread has not survived
        self._fatal: dict[int, Fault] = {}  # by process
        self._in_a_handler: set[_Thread] = set()

    def add(self, data: bytes) -> None:
        *lines, partial = (self._partial_line + data).split(b"\n")
        self._partial_line = partial[-_LONGEST_LINE:]
        for line in lines:
            if trace := _TRACE.search(line):
                thread = _Thread(int(trace["process"], 16), int(trace["thread"], 16))
                self._add_trace(thread, trace["channel"], trace["text"])
            elif b":warn:module:" in line:
                self._add_loader_warning(line)
            elif line.strip():
                self._add_message(line)

    def first_fault(self, process: int) -> Fault | None:
        if process in self._fatal:
            return self._fatal[process]
        for thread, fault in self._pending.items():
            if thread.process == process:
                return fault
        return None

    def crashes_beside(self, process: int | None) -> dict[int, Fault]:
        """The script's other processes that a fault has ended."""
        crashes = dict(self._fatal)
        for thread, fault in self._pending.items():
            if thread in self._in_a_handler:
                crashes.setdefault(thread.process, fault)
        return {
            other: fault
            for other, fault in crashes.items()
            if other != process and not self._is_wines_own(other)
        }

    def _is_wines_own(self, process: int) -> bool:
        return any(path.name.lower() in _SERVICES for path in self.modules[process].values())

    def _add_loader_warning(self, line: bytes) -> None:
        if b"No implementation" not in line or len(self.missing_exports) >= _MOST_EXPORTS:
            return
        if export := MissingExport.parse(line.decode("utf-8", "replace")):
            self.missing_exports.append(export)

    def _add_trace(self, thread: _Thread, channel: bytes, text: bytes) -> None:
        if text.startswith(_CALLS_A_HANDLER):
            self._in_a_handler.add(thread)
        elif channel == b"seh":
            self._in_a_handler.discard(thread)

        if raised := _RAISED.match(text):
            self._add_raised(thread, int(raised["code"], 16), int(raised["address"] or b"0", 16))
        elif _SURVIVED.match(text):
            self._pending.pop(thread, None)
        elif loaded := LOADED.match(text):
            self.modules[thread.process][int(loaded["base"], 16)] = path_in_log(loaded["path"])
        elif channel == b"unwind" and thread in self._pending:
            self._pending[thread].walk.add(text)

    def _add_raised(self, thread: _Thread, code: int, address: int) -> None:
        if thread in self._pending:  # what a handler raises has a stack of its own
            self._pending[thread].walk.is_over = True
        elif code >> 28 in _FAULT_DIGITS:
            self._pending[thread] = Fault(code, Walk([Step(address)]))

    def _add_message(self, line: bytes) -> None:
        self.messages.append(line[:400].decode("utf-8", "replace"))
        if unhandled := _UNHANDLED.search(line):
            for thread, fault in self._pending.items():
                if thread.id == int(unhandled["thread"], 16):
                    self._fatal.setdefault(thread.process, fault)
