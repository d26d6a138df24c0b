"""The frames of a report's tracebacks, whether or not they kept their line breaks."""

from __future__ import annotations

import re
from dataclasses import dataclass

from harness.intake.names import names
from harness.intake.report import Report

MOST_FRAMES = 2000
_PLAIN = r'File "([^"\n]{0,400})", line (\d{1,7}),? in ?([\w<>.]{0,80})'
_IPYTHON = r"^(?:File )?(\S[^\n]{0,400}?\.py)(?::\d{1,7},)? in ([\w<>.?]{1,80})[^\n]{0,600}\n"
_IPYTHON += r"(?:[ \d(][^\n]{0,300}\n){0,12}?-{1,4}> {0,4}(\d{1,7}) ([^\n]{0,300})"


@dataclass(frozen=True)
class Frame:
    """`text` starts with the frame's source line.

    In a flattened traceback, other text may follow it.
    """

    path: str
    number: int
    function: str
    text: str
    line: int

    @property
    def installed(self) -> str | None:
        """The path below `site-packages`."""
        found = re.search(r"(?:site|dist)-packages/(?:[^/]+\.egg/)?(.+\.py)$", self.path)
        return found[1] if found else None

    @property
    def module(self) -> str | None:
        return self.installed and self.installed.removesuffix(".py").replace("/", ".")


def read_frames(report: Report) -> list[Frame]:
    frames = []
    for found in report.find(_PLAIN):
        text = re.split(r'File "|\n', report.text[found.end() : found.end() + 400].lstrip())[0]
        frames.append((found[1], found[2], found[3], text, found.start()))
    frames += [
        (found[1], found[3], found[2], found[4], found.start()) for found in report.find(_IPYTHON)
    ]
    return [
        Frame(re.sub(r"\\+", "/", path), int(number), function, text.strip(), report.line_at(at))
        for path, number, function, text, at in sorted(frames, key=lambda frame: frame[4])[
            :MOST_FRAMES
        ]
    ]


def pythons_of(frames: list[Frame]) -> list[str]:
    """The Pythons whose standard library has these frames where the report shows them."""
    fitting = [
        places[frame.number]
        for frame in frames
        for landmark, places in names().landmarks.items()
        if not frame.installed
        and f"{frame.path} {frame.function}".endswith(f"/{landmark}")
        and frame.number in places
    ]
    return (
        [minor for minor in fitting[0] if all(minor in others for others in fitting)]
        if fitting
        else []
    )
