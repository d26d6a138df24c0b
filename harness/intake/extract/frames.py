"""The frames of a report's tracebacks, whether or not they kept their line breaks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import Report
from harness.model.text import tracebacks
from harness.model.text.tracebacks import Call, as_call

MOST_FRAMES = 2000
_LONGEST_SOURCE_LINE = 400

_END_OF_SOURCE_LINE = re.compile(r'File "|\n')


class Frame(Call, frozen=True):
    """One call in a report's traceback."""

    text: str  # starts with the source line. In a flattened traceback, other text may follow it
    line: int  # of the report

    @property
    def module(self) -> str | None:
        if not self.installed or not self.installed.endswith(".py"):
            return None
        return self.installed.removesuffix(".py").replace("/", ".")


def read_frames(report: Report) -> list[Frame]:
    """The frames of a report's tracebacks, in its order: within one, the outermost first."""
    in_order = sorted(_matches(report), key=lambda pair: pair[0].start())
    frames = []
    for found, text in in_order[:MOST_FRAMES]:
        call = as_call(found)
        line = report.line_at(found.start())
        frames.append(Frame(call.path, call.number, call.function, text.strip(), line))
    return frames


def _matches(report: Report) -> Iterator[tuple[re.Match[str], str]]:
    """Each frame's match, with its source line."""
    for pattern in (tracebacks.FRAME, tracebacks.PYTEST_FRAME):
        for found in report.find(pattern):
            following = report.text[found.end() : found.end() + _LONGEST_SOURCE_LINE]
            yield found, _END_OF_SOURCE_LINE.split(following.lstrip())[0]
    for found in report.find(tracebacks.IPYTHON_FRAME):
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
