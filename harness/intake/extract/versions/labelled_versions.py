"""`LABEL version: X` lines: `transformers-cli env`, Paddle's `summary_env`, and issue templates."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import NAME, PYTHON, VERSION, Fact, Report, Weight, platform_in

# All between "Mypy" and the number in: **Mypy version used (if known):** `v0.941`
_LABEL = r"""
    (?: (?: 's )? [ _]? (?i: versions? ) (?: [ ] used )? | 版本号? )
    (?: [ ] \( [\w?/ ]{1,30} \) )?
    \*{0,2} [ ]? [:=] \*{0,2} \s{0,4} [`'"]? v?
"""
# - `transformers` version: 4.30.2
_PACKAGE = rf"(?P<tick> `? ) (?P<name> {NAME}? ) `? {_LABEL} (?P<version> {VERSION} )"
# python    : 3.11.4
_PYTHON = rf"(?<! [\w/-] ) [Pp]ython [ ]{{0,30}} : [ ]{{1,30}} (?P<version> {PYTHON} )"
# OS Platform and Distribution (e.g., Linux Ubuntu 16.04): Windows 10
_SYSTEM = r"""
    (?:
          (?<! [\w-] )
          (?i: os | platform | machine | operating [ ] system | system [ ] environment
             | os [ ] platform [ ] and [ ] distribution )
        | 系统环境 | 操作系统
    )
    (?: [ ]? \( [^)\n]{1,60} \) )?
    (?: [ ]? (?i: version ) )?
    \*{0,2} [ ]{0,30} :
    (?= (?P<system> .{1,40} ) )
"""
# CUDA/cuDNN version: 11.8
_CUDA = rf"(?i: cuda ) (?: /cuDNN )? {_LABEL} (?P<cuda> \d{{1,2}} \. \d )"
_NEARBY_CHARACTERS = 60


def read(report: Report) -> Iterator[Fact]:
    for row in report.find(_PACKAGE):
        if row["name"].lower() == "python" or row["tick"] or report.knows(row["name"]):
            yield report.package(row, Weight.TOOL, _package_of(report, row))
    for row in report.find(_PYTHON):
        yield report.package(row, Weight.TOOL, "python")
    for row in report.find(_SYSTEM):
        if platform := platform_in(row["system"]):
            yield report.fact("platform", platform, row, Weight.TOOL)
    for row in report.find(_CUDA):
        is_from_nvidia_smi = "Driver Version" in report.before(row, _NEARBY_CHARACTERS)
        if not is_from_nvidia_smi:
            yield report.fact("cuda", row["cuda"], row, Weight.PROSE)


def _package_of(report: Report, row: re.Match[str]) -> str:
    """Paddle's `summary_env` tells of its GPU build on the next line."""
    name = names().on_pypi(row["name"])
    following = report.text[row.end() : row.end() + _NEARBY_CHARACTERS]
    if name == "paddlepaddle" and "With CUDA: True" in following:
        return "paddlepaddle-gpu"
    return name
