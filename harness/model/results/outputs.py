"""Recording what a cell prints. `model/outputs/` compares it."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Sequence

from harness.errors import BadInput
from harness.model.case.definition import Case
from harness.model.results.run import Tolerance
from harness.record import replace

_MOST_LINES_SHOWN = 40

# <object at 0x7f3a2c1b4f10>, or a bare 0x7f3a2c1b4f10. A shorter bare number may be a result.
_ADDRESS = re.compile(r"(?<=\bat )0x[0-9a-fA-F]{4,}\b|\b0x0*[57][0-9a-fA-F]{11}\b")
# /tmp/tmpk2j_x9ab/out.csv or Z:\tmp\pytest-of-me\pytest-3, also with doubled backslashes
_TEMPORARY_PATH = re.compile(
    r"""
    (?<![\w.]) (?: [A-Za-z]: )? (?: [/\\]+ [^\s/\\'"]+ )*?
    [/\\]+ (?: tmp | Temp ) [/\\]+ [^\s'",:)\]>]+
    """,
    re.VERBOSE,
)
_LONGEST_LINE_WITH_PATHS = 2000  # the pattern for them is slow on a huge one


def recording_output(case: Case) -> Case:
    """It runs twice, which is the least that can tell noise from a result."""
    return replace(case, keeps_stdout=True, compares_outputs=True, repeat=max(case.repeat, 2))


def tolerance_of(rtol: float | None, atol: float | None) -> Tolerance | None:
    """With neither given, even the spelling of a number counts."""
    for flag, value in (("--rtol", rtol), ("--atol", atol)):
        if value is not None and not 0 <= value < math.inf:
            raise BadInput(f"{flag} {value}: a tolerance is 0 or more. Write one like 1e-6.")
    return None if rtol is None and atol is None else Tolerance(rtol or 0, atol or 0)


def steady(output: str) -> str:
    """An output without the addresses and temporary paths that are new in every process."""
    return "\n".join(map(_steady_line, output.rstrip().split("\n")))


def _steady_line(line: str) -> str:
    if len(line) <= _LONGEST_LINE_WITH_PATHS and ("tmp" in line or "Temp" in line):
        line = _TEMPORARY_PATH.sub("<temporary path>", line)
    return _ADDRESS.sub("<address>", line).rstrip()


def diff_lines(old: str, new: str) -> list[str]:
    """The start of a unified diff, without its headings."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=1))
    if not lines:
        return ["(they differ beyond the part that is stored)"]
    _, _, _, *hunks = lines
    return first_lines(["..." if line.startswith("@@") else line for line in hunks])


def first_lines(lines: Sequence[str]) -> list[str]:
    shown = list(lines[:_MOST_LINES_SHOWN])
    if left_out := len(lines) - len(shown):
        shown.append(f"({left_out:,} more lines)")
    return shown
