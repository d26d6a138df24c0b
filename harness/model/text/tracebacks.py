"""An attempt's Python stack, as calls."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.model.results.run import Attempt
from harness.record import Record

# The probe and faulthandler put the innermost call first. A printed traceback puts it last.
_INNERMOST_LAST = "most recent call last"
_FRAME = re.compile(r'File "(?P<path>[^"]+)", line (?P<number>\d+),? in (?P<function>\S+)')


#   File "repro.py", line 2, in <module>
#     print("BUG" if f() else "ok")
# In an exception group, each line starts with a bar.
_IN_TRACEBACK = re.compile(
    r"""
    ^ (?P<margin> [ |]* ) [ ][ ] File [ ] ".*", [ ] line [ ] \d+ .* \n
    (?P<source> (?: (?P=margin) [ ]{4} .* (?: \n | \Z ) )+ )
    """,
    re.MULTILINE | re.VERBOSE,
)
# repro.py:2: FutureWarning: f is deprecated
#   print("BUG" if f() else "ok")
_IN_WARNING = re.compile(
    r"""
    ^ (?P<margin> [ ]* ) \S .* :\d+: [ ] \w*Warning: .* \n
    (?: (?P=margin) \S .* \n ){0,20}?  # the rest of its message
    (?P<source> (?P=margin) [ ][ ] \S .* )
    """,
    re.MULTILINE | re.VERBOSE,
)
# Failed example:
#     print("BUG" if f() else "ok")
_IN_DOCTEST = re.compile(r"^Failed example:\n(?P<source>(?:    .*\n)+)", re.MULTILINE)
# pytest's report of one failure runs from "____ test_x ____" to the next rule of "-" or "=".
_PYTEST_FAILURE = re.compile(r"^_+ \S.* _+\n(?:(?!-+ Captured |={3}).*\n)*", re.MULTILINE)
_IN_PYTEST_FAILURE = re.compile(r"^(?P<source>[> ]   .*)", re.MULTILINE)


class Call(Record, frozen=True):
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


class Echo(Record, frozen=True):
    start: int
    end: int
    is_of_failure: bool  # or else of a warning, after which the script went on

    def holds(self, start: int, end: int) -> bool:
        return self.start <= start and end <= self.end


def echoes_in(text: str) -> Iterator[Echo]:
    for pattern in (_IN_TRACEBACK, _IN_DOCTEST):
        for found in pattern.finditer(text):
            yield Echo(*found.span("source"), is_of_failure=True)
    for failure in _PYTEST_FAILURE.finditer(text):
        for found in _IN_PYTEST_FAILURE.finditer(text, *failure.span()):
            yield Echo(*found.span("source"), is_of_failure=True)
    if "Warning: " in text:
        for found in _IN_WARNING.finditer(text):
            yield Echo(*found.span("source"), is_of_failure=False)
