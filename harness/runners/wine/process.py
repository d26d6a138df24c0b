"""An attempt under Wine: its true status, and the signs that Wine itself let it down."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from harness.model.results.status import WINDOWS_STATUSES
from harness.record import replace
from harness.runners import warden
from harness.runners.base import Crash, Ending, Job, Sink
from harness.runners.process import WARDEN_VARIABLES, Child, Tail
from harness.runners.wine.exports import errors_on_windows
from harness.runners.wine.seh import Fault, FaultLog
from harness.runners.wine.unwinder import Symbols

_FIRST_NT_FAULT = 0x80000000  # statuses from here on are faults, not codes that a script chose
_BREAKPOINT = 0x80000003
_WINE_STUB = 0x80000100
# wine: Call from 7B0132AE to unimplemented function ucrtbase.dll.crealf, aborting
_STUB_CALLED = re.compile(r"unimplemented function (?P<function>[^\s,]+)")
# OSError: [WinError 120] Call not implemented
_CALL_REFUSED = re.compile(rb"(?:WinError |error #?)120\b.{0,3} Call not implemented")


def _status_name(code: int) -> str:
    return WINDOWS_STATUSES.get(code, f"0x{code:08X}")


class UnderWine(Child):
    """One attempt, running under Wine."""

    scaffolding = re.compile(rf"{warden.SCAFFOLDING.pattern}|^\S*wineserver\d*\b")

    def __init__(self, job: Job, command: Sequence[str], output: Sink) -> None:
        self._job = job
        self._faults = FaultLog()
        self._last_output = Tail(500)

        def tee(data: bytes) -> None:
            self._last_output.add(data)
            output(data)

        super().__init__(job, command, WARDEN_VARIABLES, tee)

    def _on_stderr(self, data: bytes) -> None:
        self._faults.add(data)

    def finish(self) -> Ending:
        super().finish()
        messages = "\n".join(self._faults.messages)
        status = warden.read_status(self._job)
        crashes = self._faults.crashes_beside(status.pid if status else None)
        ending = Ending(
            diagnostics=messages,
            child_crashes=tuple(_status_name(fault.code) for fault in crashes.values()),
            passed_over=tuple(errors_on_windows(self._faults.missing_exports, self._job.env)),
        )
        exit_code = status.code if status else 0
        has_faulted = exit_code >= _FIRST_NT_FAULT
        if status and status.pid and has_faulted and (own := self._faults.first_fault(status.pid)):
            exit_code = own.code
            crashes[status.pid] = own
        if self._job.mode.debugger:
            ending = replace(ending, crashes=tuple(self._with_stacks(crashes)))
        if exit_code == 0:
            return ending
        if ending.passed_over:  # then a stub that was called is not Wine's fault
            return replace(ending, exit_code=exit_code)
        problem = self._lacking_function(exit_code, messages)
        return replace(ending, exit_code=exit_code, problem=problem)

    def _with_stacks(self, faults: Mapping[int, Fault]) -> Iterator[Crash]:
        symbols = Symbols(self._job)
        for process, fault in faults.items():
            modules = self._faults.modules[process]
            calls = tuple(symbols.call(step, modules) for step in fault.walk.steps)
            yield Crash(_status_name(fault.code), calls)
            if fault.code == _BREAKPOINT:  # which the probe makes of an abort, in one more frame
                yield Crash("SIGABRT", calls[1:])

    def _lacking_function(self, exit_code: int, messages: str) -> str | None:
        if called := _STUB_CALLED.search(messages):
            return f"Wine lacks {called['function']}"
        if exit_code == _WINE_STUB or _CALL_REFUSED.search(self._last_output.data):
            return "Wine lacks a function that the script needs"
        return None
