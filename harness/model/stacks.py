"""An attempt's Python stack, as calls."""

from __future__ import annotations

import re
from dataclasses import dataclass

from harness.model.result import Attempt

# The probe and faulthandler put the innermost call first. A printed traceback puts it last.
_INNERMOST_LAST = "most recent call last"
_FRAME = re.compile(r'File "(?P<path>[^"]+)", line (?P<number>\d+),? in (?P<function>\S+)')


@dataclass(frozen=True)
class Call:
    path: str
    number: int
    function: str

    @property
    def is_in_package(self) -> bool:
        return "site-packages" in self.path

    def is_in(self, filename: str) -> bool:
        """Whether it is in one of the case's own files."""
        return not self.is_in_package and re.split(r"[/\\]", self.path)[-1] == filename


def calls_of(attempt: Attempt) -> list[Call]:
    """The innermost first."""
    stack = attempt.stack or ""
    frames = _FRAME.finditer(stack)
    calls = [Call(frame["path"], int(frame["number"]), frame["function"]) for frame in frames]
    return calls[::-1] if _INNERMOST_LAST in stack else calls
