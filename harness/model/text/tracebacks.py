"""Reading Python's tracebacks, in an attempt's output or in a report."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.model.results.run import Attempt
from harness.record import Record

# The probe and faulthandler put the innermost call first. A printed traceback puts it last.
_INNERMOST_LAST = "most recent call last"
HEADING = r"Traceback[ ]\(most[ ]recent"

# The patterns are verbose, and bounded, since a report's line may be megabytes long.
# File "/env/lib/site-packages/six.py", line 12, in wraps
FRAME = r"""
    File [ ] " (?P<path> [^"\n]{0,400} ) "
    ,[ ] line [ ] (?P<number> \d{1,7} )
    ,?[ ] in [ ]? (?P<function> [\w<>.]{0,80} )
"""
# /env/lib/site-packages/six.py:12: in wraps
PYTEST_FRAME = r"""
    ^ (?P<path> \S{1,400}? \.py ) : (?P<number> \d{1,7} )
    :[ ] in [ ] (?P<function> [\w<>.]{1,80} ) $
"""
# File /env/lib/site-packages/six.py:12, in wraps(f)
#      11 def wraps(f):
# ---> 12     return f
IPYTHON_ARROW = r"-{1,4} > [ ]{0,4}"
IPYTHON_FRAME = rf"""
    ^ (?: File [ ] )? (?P<path> \S [^\n]{{0,400}}? \.py ) (?: : \d{{1,7}} , )?
    [ ] in [ ] (?P<function> [\w<>.?]{{1,80}} ) [^\n]{{0,600}} \n
    (?: [ \d(] [^\n]{{0,300}} \n ){{0,12}}?
    {IPYTHON_ARROW} (?P<number> \d{{1,7}} ) [ ] (?P<text> [^\n]{{0,300}} )
"""
# Where a traceback starts, or goes on if its start was cut off.
START = rf'(?: {HEADING} | File [ ] " [^"\n]{{0,400}} ", [ ] line [ ] \d )'

_FRAME = re.compile(FRAME, re.VERBOSE)

# /env/lib/site-packages/six-1.0.egg/six.py
_INSTALLED = re.compile(r"(?:site|dist)-packages/(?:[^/]+\.egg/)?(?P<path>.+)$")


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
    """One frame of a traceback. Its path has forward slashes, whatever its system."""

    path: str
    number: int  # of the line in its file
    function: str

    @property
    def installed(self) -> str | None:
        """The path below `site-packages`."""
        found = _INSTALLED.search(self.path)
        return found["path"] if found else None

    @property
    def is_in_package(self) -> bool:
        return self.installed is not None

    @property
    def top_module(self) -> str | None:
        """The `numpy` of a frame in NumPy. Cython's frames have the path of their source."""
        path = self.path if self.path.endswith((".pyx", ".pxi")) else self.installed
        return re.split(r"[/.]", self.installed or path)[0] if path else None

    def is_in(self, filename: str) -> bool:
        """Whether it is in one of the case's own files."""
        return not self.is_in_package and f"/{self.path}".endswith(f"/{filename}")


def as_call(frame: re.Match[str]) -> Call:
    """The call in a match of one of the frame patterns."""
    function = frame["function"].rpartition(".")[2]  # IPython gives its class too
    return Call(re.sub(r"\\+", "/", frame["path"]), int(frame["number"]), function)


def calls_of(attempt: Attempt) -> list[Call]:
    """The calls on an attempt's stack, the innermost first."""
    stack = attempt.stack or ""
    calls = list(map(as_call, _FRAME.finditer(stack)))
    return calls[::-1] if _INNERMOST_LAST in stack else calls


class Echo(Record, frozen=True):
    """Where an output only quotes the script's source, and so shows no symptom."""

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
