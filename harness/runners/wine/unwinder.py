"""Native stacks from Wine's own unwinder, which logs each frame as it looks for a fault's handler.

Unlike a debugger, it sees every process of an attempt, and changes nothing in them.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from harness.record import Record
from harness.runners.base import Call, Job
from harness.system.once import Once

# RtlVirtualUnwind type 1 rip 18008b489 rsp 20f740    (Wine 10 has `base 180000000` before `rip`)
_FRAME = re.compile(rb"RtlVirtualUnwind2? type 1 .*?\brip (?P<address>[0-9a-f]+)")
# dump_unwind_info unwind info at 1804134E8 flags 0 prolog 0x4 bytes function 18008B460-18008B49C
_FUNCTION = re.compile(rb"dump_unwind_info .* bytes function (?P<start>[0-9A-Fa-f]+)-")
# build_module Loaded L"Z:\\env\\DLLs\\_ctypes.pyd" at 0000000001840000: native
LOADED = re.compile(rb'\w+ Loaded L"(?P<path>.+)" at (?P<base>[0-9A-Fa-f]+):')
# How the log writes what is not printable ASCII: \\ or \5f00
_ESCAPE = re.compile(r"\\(?:(?P<code>[0-9a-f]{4})|(?P<character>.))")
_MOST_FRAMES = 100
_UNREAD_SIZE = 2**23  # none of Wine's own DLLs is larger


class Step(Record):
    """One frame of a stack, as Wine's log gives it."""

    address: int
    function: int | None = None  # where the function that holds the address starts


class Walk(Record):
    """The frames of one fault, innermost first."""

    steps: list[Step] = []
    is_over: bool = False

    def add(self, text: bytes) -> None:
        """Takes a line of the `unwind` channel."""
        if self.is_over:
            return
        if frame := _FRAME.match(text):
            self._step_to(int(frame["address"], 16))
        elif function := _FUNCTION.match(text):
            # A function that the compiler has split gives a line for each part, its entry last.
            self.steps[-1].function = int(function["start"], 16)
        elif text.startswith(b"RtlUnwindEx"):  # a handler was found, and walks the stack again
            self.is_over = True

    def _step_to(self, address: int) -> None:
        if len(self.steps) >= _MOST_FRAMES:
            self.is_over = True
        # The walk starts with the fault's own frame, unless that is a function with no tables.
        elif self.steps != [Step(address)]:
            self.steps.append(Step(address))


def path_in_log(quoted: bytes) -> PureWindowsPath:
    def unescape(found: re.Match[str]) -> str:
        return found["character"] or chr(int(found["code"], 16))

    return PureWindowsPath(_ESCAPE.sub(unescape, quoted.decode("ascii", "replace")))


class _Exports(Record, frozen=True):
    """The functions that a DLL exports."""

    size: int = _UNREAD_SIZE  # of the DLL in memory
    names: Mapping[int, str] = {}  # by their offsets from its base


class Symbols:
    """Names addresses. A wheel has no debugging symbols, so only exported functions have names."""

    def __init__(self, job: Job) -> None:
        self._folders = (job.env.path, job.env.python.home)
        self._exports: Once[_Exports] = Once()

    def call(self, step: Step, modules: Mapping[int, PureWindowsPath]) -> Call:
        """Names the module and the function of one frame.

        `modules` are those of the step's process, by their base addresses.
        """
        base = max((base for base in modules if base <= step.address), default=None)
        if base is None:
            return Call("")
        module = modules[base]
        exports = self._exports.get(module, lambda: self._read(module))
        if step.address - base >= exports.size:
            return Call("")
        start = step.function or step.address
        return Call(module.as_posix(), exports.names.get(start - base))

    def _read(self, module: PureWindowsPath) -> _Exports:
        import pefile

        path = Path("/", *module.parts[1:]).resolve()
        # The script could have named any file in the log.
        if not any(path.is_relative_to(folder.resolve()) for folder in self._folders):
            return _Exports()
        try:
            with pefile.PE(str(path), fast_load=True, max_symbol_exports=2**16) as image:
                image.parse_data_directories(
                    [pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_EXPORT"]]
                )
        except (OSError, pefile.PEFormatError):
            return _Exports()
        names: dict[int, str] = {}
        shared: set[int] = set()
        if hasattr(image, "DIRECTORY_ENTRY_EXPORT"):
            for symbol in image.DIRECTORY_ENTRY_EXPORT.symbols:
                if symbol.address in names:
                    shared.add(symbol.address)
                names[symbol.address] = (symbol.name or b"").decode("ascii", "replace")
        for offset in shared:  # the linker folds equal functions into one, so no name is certain
            del names[offset]
        return _Exports(image.OPTIONAL_HEADER.SizeOfImage, names)
