"""The frames of a report's tracebacks, whether or not they kept their line breaks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import Report
from harness.record import Record

MOST_FRAMES = 2000
_LONGEST_SOURCE_LINE = 400

# File "/env/lib/site-packages/six.py", line 12, in wraps
_PLAIN = r"""
    File [ ] " (?P<path> [^"\n]{0,400} ) "
    ,[ ] line [ ] (?P<number> \d{1,7} )
    ,?[ ] in [ ]? (?P<function> [\w<>.]{0,80} )
"""
# /env/lib/site-packages/six.py:12: in wraps
_PYTEST = r"""
    ^ (?P<path> \S{1,400}? \.py ) : (?P<number> \d{1,7} )
    :[ ] in [ ] (?P<function> [\w<>.]{1,80} ) $
"""
# File /env/lib/site-packages/six.py:12, in wraps(f)
#      11 def wraps(f):
# ---> 12     return f
_IPYTHON = r"""
    ^ (?: File [ ] )? (?P<path> \S [^\n]{0,400}? \.py ) (?: : \d{1,7} , )?
    [ ] in [ ] (?P<function> [\w<>.?]{1,80} ) [^\n]{0,600} \n
    (?: [ \d(] [^\n]{0,300} \n ){0,12}?
    -{1,4} > [ ]{0,4} (?P<number> \d{1,7} ) [ ] (?P<text> [^\n]{0,300} )
"""
_END_OF_SOURCE_LINE = re.compile(r'File "|\n')
_BACKSLASHES = re.compile(r"\\+")
# /env/lib/site-packages/six-1.0.egg/six.py
_INSTALLED = re.compile(r"(?:site|dist)-packages/(?:[^/]+\.egg/)?(?P<path>.+\.py)$")


class Frame(Record, frozen=True):
    """One call in a traceback."""

    path: str
    number: int  # of the line in its file
    function: str
    text: str  # starts with the source line. In a flattened traceback, other text may follow it
    line: int  # of the report

    @property
    def installed(self) -> str | None:
        """The path below `site-packages`."""
        found = _INSTALLED.search(self.path)
        return found["path"] if found else None

    @property
    def module(self) -> str | None:
        return self.installed and self.installed.removesuffix(".py").replace("/", ".")


def read_frames(report: Report) -> list[Frame]:
    """In the report's order, which within a traceback is the outermost first."""
    in_order = sorted(_matches(report), key=lambda pair: pair[0].start())
    frames = []
    for found, text in in_order[:MOST_FRAMES]:
        path = _BACKSLASHES.sub("/", found["path"])
        line = report.line_at(found.start())
        function = found["function"].rpartition(".")[2]  # IPython gives its class too
        frames.append(Frame(path, int(found["number"]), function, text.strip(), line))
    return frames


def _matches(report: Report) -> Iterator[tuple[re.Match[str], str]]:
    """Each frame's match, with its source line."""
    for pattern in (_PLAIN, _PYTEST):
        for found in report.find(pattern):
            following = report.text[found.end() : found.end() + _LONGEST_SOURCE_LINE]
            yield found, _END_OF_SOURCE_LINE.split(following.lstrip())[0]
    for found in report.find(_IPYTHON):
        yield found, found["text"]


def pythons_of(frames: list[Frame]) -> list[str]:
    """The Pythons whose standard library has these frames where the report shows them."""
    fitting: list[str] | None = None
    for frame in frames:
        pythons = _pythons_with(frame)
        if pythons is None:
            continue
        if fitting is None:
            fitting = pythons
        fitting = [python for python in fitting if python in pythons]
    return fitting or []


def _pythons_with(frame: Frame) -> list[str] | None:
    """None if the frame tells nothing."""
    if frame.installed:
        return None
    place = f"{frame.path} {frame.function}"
    for landmark, pythons_by_line in names().landmarks.items():
        if place.endswith(f"/{landmark}"):
            return pythons_by_line.get(frame.number)
    return None
