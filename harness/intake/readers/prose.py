"""Sentences, in English or Chinese.

A version that worked, or that someone suggests, is told from the failing one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report import VERSION, Fact, Report, Weight, platform_in

_CLAUSES = r"(?:(?! but | while | whereas |\. )[^\n,;。!?但]){1,400}"
_ELSEWHERE = re.compile(
    r"\b(?:work(?:s|ed|ing)|fine|ok|passe[sd]|downgrad|revert|roll(?:ed|ing)? back|"
    r"previous|used to|fixed|deprecated|"
    r"removed in|requires|suggest|try |tried|said|older|no (?:problem|error|issue))|"
    r"正常|没问题|没有问题|可以|回退|降级|降到|换成|换到|改成|之前|以前|建议|试试|有人说",
    re.IGNORECASE | re.ASCII,
)
_FAILS = re.compile(
    r"\b(?:not |n't |no longer |stopped )work|n't work"
    r"|\b(?:fail|break|broke|crash|raise|hang|segfault)"
    "|报错|崩溃|不行|失败|不正常|不可以",
    re.IGNORECASE | re.ASCII,
)
_MOVE = re.compile(r"\s{0,3}(?:to|->|=>|→|升级?到|更新到)\s{0,3}v?", re.ASCII)
_MENTION = r"(?:(?<![A-Za-z0-9_./\\-])([A-Za-z][A-Za-z0-9_-]{0,40}?|飞桨)[`*]{0,2}"
_MENTION += r"(?:[ :=(-]|version|from|is|to|版本号?|用的|[为是从]|[`*]){0,8}?v?|(?<![\w.=-])v?)"
_MENTION += rf"({VERSION})(?![\w-]|\.[\w*])"


def _clause(report: Report, clause: re.Match[str], last: str | None) -> Iterator[Fact]:
    """`last` is the package that the line spoke of before, which a bare version belongs to."""
    fails = _FAILS.search(clause[0])
    weight = Weight.WORKED if _ELSEWHERE.search(clause[0]) and not fails else Weight.PROSE
    for found in report.find(_MENTION, *clause.span()):
        word = (found[1] or "").lower()
        before = report.text[max(clause.start(), found.start() - 6) : found.start(2)]
        if word in ("cuda", "cudatoolkit"):
            is_ceiling = re.search(r"(?i)smi|driver|驱动", clause[0])
            yield from (
                ()
                if is_ceiling
                else [
                    report.fact(
                        "cuda", ".".join(found[2].split(".")[:2]), found, min(weight, Weight.HINT)
                    )
                ]
            )
            continue
        if word in ("python", "py") or report.knows(word):
            last = "python" if word == "py" else names().on_pypi(word)
        elif not (
            last
            and (
                _MOVE.search(before) or (fails and word in ("", "on", "with", "in", "since", "and"))
            )
        ):
            continue
        was_left = _MOVE.match(report.text, found.end())
        yield report.package(last or "", found[2], found, Weight.WORKED if was_left else weight)


def read(report: Report) -> Iterator[Fact]:
    last, last_line = None, 0
    for clause in report.find(_CLAUSES):
        line = report.line_at(clause.start())
        if line in report.fenced and len(clause[0]) > 60:
            continue
        for fact in _clause(report, clause, last if line == last_line else None):
            last, last_line = None if fact.what == "cuda" else fact.package or fact.what, line
            yield fact
        if line not in report.fenced and (platform := platform_in(clause[0])):
            worked = _ELSEWHERE.search(clause[0]) and not _FAILS.search(clause[0])
            yield report.fact(
                "platform", platform, clause, Weight.WORKED if worked else Weight.PROSE
            )
