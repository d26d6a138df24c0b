"""Sentences, in English or Chinese.

    Fine on pandas 2.3.3, broken on 3.0.1.

A version that worked, or that someone suggests, is told from the failing one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import VERSION, Fact, Report, Weight, platform_in
from harness.model.case.pythons import minor_of

_LONGEST_CLAUSE_IN_A_FENCE = 60  # a longer one is code or a log

_CLAUSE = r"""
    (?: (?! [ ] (?: but | while | whereas ) [ ] | \.[ ] ) [^\n,;。!?但]
      | , (?= [ ] as [ ] ) ){1,400}
"""
_NOT_THE_FAILING_ONE = re.compile(
    r"""
    \b (?: work (?: s | ed | ing ) | fine | ok | passe[sd] | no [ ] (?: problem | error | issue )
         | downgrad | revert | roll (?: ed | ing )? [ ] back | previous | used [ ] to | older
         | fixed | deprecated | removed [ ] in | requires | suggest | try [ ] | tried | said )
    | , [ ] as [ ] (?: it [ ] should | expected )
    | 正常 | 没问题 | 没有问题 | 可以
    | 回退 | 降级 | 降到 | 换成 | 换到 | 改成 | 之前 | 以前 | 建议 | 试试 | 有人说
    """,
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)
_FAILS = re.compile(
    r"""
      (?: \b not | n't | \b no [ ] longer | \b stopped ) [ ] work
    | \b (?: fail | break | broke | crash | raise | hang | segfault | slow | regress )
    | 报错 | 崩溃 | 不行 | 失败 | 不正常 | 不可以
    """,
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)
# The middle of "from 1.2 to 1.3"
_MOVE = re.compile(r"\s{0,3}(?:to|->|=>|→|升级?到|更新到)\s{0,3}v?", re.ASCII)
# `numpy` version 1.26.4, or a bare 1.26.4
_MENTION = rf"""
    (?:
          (?<! [A-Za-z0-9_./\\-] ) (?P<word> [A-Za-z][A-Za-z0-9_-]{{0,40}}? | 飞桨 ) [`*]{{0,2}}
          (?: [ :=(-] | versions? | from | is | to | 版本号? | 用的 | [为是从] | [`*] ){{0,8}}?
          (?: v \.? [ ]? )?
        | (?<! [\w.=-] ) v?
    )
    (?P<version> {VERSION} ) (?! [\w] | -(?!dev) | \.[\w*] )
"""
_SPEAKS_OF_THE_DRIVER = re.compile(r"smi|driver|驱动", re.IGNORECASE)
# Words before a version that leave its package to be understood: "broken on 3.0.1".
_PREPOSITIONS = ("", "on", "with", "in", "since", "and")
_MAY_BE_A_PYTHON = re.compile(r"2\.7|3\.(?:[5-9]|1\d)\b")


def clauses(report: Report) -> Iterator[re.Match[str]]:
    return report.find(_CLAUSE)


def read(report: Report) -> Iterator[Fact]:
    spoken_of: dict[int, str | None] = {}  # the last package of each line
    for clause in clauses(report):
        line = report.line_at(clause.start())
        is_fenced = line in report.fenced
        if is_fenced and len(clause[0]) > _LONGEST_CLAUSE_IN_A_FENCE:
            continue
        for mention in report.find(_MENTION, *clause.span()):
            word = (mention["word"] or "").lower()
            if word in ("cuda", "cudatoolkit"):
                spoken_of[line] = None
                yield from _cuda(report, clause, mention)
            elif name := _package_of(report, clause, mention, spoken_of.get(line)):
                spoken_of[line] = name
                was_left = _MOVE.match(report.text, mention.end())
                yield report.package(
                    mention, Weight.WORKED if was_left else weight_of(clause), name
                )
            elif not is_fenced and _is_of_the_subject(report, clause, mention):
                yield report.package(mention, min(weight_of(clause), Weight.HINT), report.subject)
        if not is_fenced and (platform := platform_in(clause[0])):
            yield report.fact("platform", platform, clause, weight_of(clause))


def weight_of(clause: re.Match[str]) -> Weight:
    if _NOT_THE_FAILING_ONE.search(clause[0]) and not _FAILS.search(clause[0]):
        return Weight.WORKED
    return Weight.PROSE


def _cuda(report: Report, clause: re.Match[str], mention: re.Match[str]) -> Iterator[Fact]:
    if not _SPEAKS_OF_THE_DRIVER.search(clause[0]):
        weight = min(weight_of(clause), Weight.HINT)
        yield report.fact("cuda", minor_of(mention["version"]), mention, weight)


def _package_of(
    report: Report, clause: re.Match[str], mention: re.Match[str], spoken_of: str | None
) -> str | None:
    """The package that a version belongs to: the one before it, or the line's last one."""
    word = (mention["word"] or "").lower()
    if word in ("python", "py"):
        return "python"
    if report.knows(word):
        return names().on_pypi(word)
    start = max(clause.start(), mention.start() - len(" from "))
    is_moved_to = _MOVE.search(report.text[start : mention.start("version")])
    is_failing = word in _PREPOSITIONS and _FAILS.search(clause[0])
    if is_moved_to or is_failing:
        return spoken_of
    return None


def _is_of_the_subject(report: Report, clause: re.Match[str], mention: re.Match[str]) -> bool:
    """In a project's own tracker, "broken in 1.4.2" and "since 1.4" need no name."""
    if not report.subject or _MAY_BE_A_PYTHON.match(mention["version"]):
        return False
    word = (mention["word"] or "").lower()
    return word == "since" or bool(word and word in _PREPOSITIONS and _FAILS.search(clause[0]))
