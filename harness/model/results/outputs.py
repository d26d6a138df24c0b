"""Comparing what cells print, for a bug whose right output is not known yet."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence

from harness.model.case.definition import Case
from harness.model.results.run import Attempt, CellResult, Output
from harness.record import replace

_ATTEMPTS = 2  # the fewest that can show an output to be unstable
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
_NUMBER = r"\d+(?:\.\d*)?(?:e[-+]?\d+)?"
_UNIT = r"(?:[nuµμm]?s|m?secs?|(?:milli|micro)?seconds?|it/s|s/it)\b"
_TIMING = re.compile(
    rf"""
      # took 0.25    or    elapsed: 3 ms    or    time=0:00:01.25
      (?P<label> \b (?: took | elapsed | time | seconds | duration | runtime ) [ ]* [:=]? [ ]* )
      (?: \d+:\d\d:\d\d\.\d+ | {_NUMBER} [ ]? {_UNIT} | \d+ \. \d+ (?: e-\d+ )? (?! [.\w] ) )
      # 0.25s    or    in 12 ms
    | (?<![\w.]) (?: \d+ \. \d+ (?: e-\d+ )? | (?<= \bin[ ] ) \d+ ) [ ]? {_UNIT}
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_LINE_WITH_PATHS = 2000  # the pattern for them is slow on a huge one


def recording_output(case: Case) -> Case:
    return replace(case, keeps_stdout=True, repeat=max(case.repeat, _ATTEMPTS))


def steady(output: str) -> str:
    """An output without what differs between any two runs: addresses, temporary paths, timings."""
    return "\n".join(map(_steady_line, output.rstrip().split("\n")))


def _steady_line(line: str) -> str:
    if len(line) <= _LONGEST_LINE_WITH_PATHS and ("tmp" in line or "Temp" in line):
        line = _TEMPORARY_PATH.sub("<temporary path>", line)
    line = _ADDRESS.sub("<address>", line)
    return _TIMING.sub(r"\g<label><time>", line).rstrip()


def variants(attempts: Iterable[Attempt]) -> dict[str, str]:
    """The distinct outputs of some attempts, by their digests. More than one is unstable."""
    return {one.output_digest: one.printed or "" for one in attempts if one.output_digest}


def group_outputs(cells: Iterable[CellResult]) -> tuple[Output, ...]:
    """Groups cells by what they printed.

    In the order of each group's first cell. An unstable cell is a group of its own.
    """
    groups: dict[tuple[str, str], list[CellResult]] = {}
    for cell in cells:
        digests = list(variants(cell.attempts))
        if digests:
            name = digests[0] if len(digests) == 1 else cell.id
            groups.setdefault((cell.case, name), []).append(cell)
    return tuple(map(_as_output, groups.values()))


def _as_output(cells: Sequence[CellResult]) -> Output:
    text, *others = variants(cells[0].attempts).values()
    return Output(
        case=cells[0].case,
        text=text,
        cells=tuple(cell.axes for cell in cells),
        unstable=bool(others),
        other_text=others[0] if others else None,
    )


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
