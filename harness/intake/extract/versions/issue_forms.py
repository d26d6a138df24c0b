"""An issue form, whose answers stand alone under its headings.

### Matplotlib Version

3.6.1
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.names import names
from harness.intake.report.text import VERSION, Fact, Report, Weight, platform_in

# A heading, in bold or not, and the lines up to the next one.
_FIELD = r"""
    ^ (?: \#{1,6} [ ] | \*\* ) (?P<heading> [^\n]{1,80} ) \n
    (?P<answer> (?: (?! \# | \*\* ) [^\n]{0,200} (?: \n | \Z ) ){1,12} )
"""
# - v3.6.1 (conda)
_BARE_VERSION = rf"^ [ \t`*-]{{0,8}} v? (?P<version> {VERSION} ) (?P<rest> .* )"
# Version: 3.6.1. If it is only indented, it belongs to the line above.
_SUBJECTS_VERSION = rf"""
    ^ (?: [ ]{{0,3}} [*-] [ *]{{0,3}} )? (?: [Vv]ersion | 版本号? ) \*{{0,2}} : \*{{0,2}} [ ]
    `? v? (?P<version> {VERSION} )
"""
_ASKS_FOR_A_VERSION = re.compile(r"version|版本", re.IGNORECASE)
_ASKS_FOR_THE_SYSTEM = re.compile(r"operating system|\bos\b|platform|系统", re.IGNORECASE)
# What follows the number in `sys.version`: 3.12.3 (main, Apr 10 2024, 05:33:47) [GCC 13.2.0]
_REST_OF_SYS_VERSION = re.compile(r" \((?:main|default|tags|v3)| \|")
_WORD = re.compile(r"[A-Za-z][\w-]*", re.ASCII)


def read(report: Report) -> Iterator[Fact]:
    for field in report.find(_FIELD):
        if _ASKS_FOR_A_VERSION.search(field["heading"]):
            yield from _versions(report, field)
        if _ASKS_FOR_THE_SYSTEM.search(field["heading"]):
            yield from _platform(report, field)
    if report.subject:
        for found in report.find(_SUBJECTS_VERSION):
            follows_pip_show = "Name:" in report.before(found, 80)
            if not follows_pip_show:
                yield report.package(found, Weight.PROSE, report.subject)


def _versions(report: Report, field: re.Match[str]) -> Iterator[Fact]:
    """The answers belong to the heading's names in turn."""
    asked = _names_in(report, field["heading"])
    answers = list(report.find(_BARE_VERSION, *field.span("answer")))
    unclaimed = []
    for answer in answers:
        if _REST_OF_SYS_VERSION.match(answer["rest"]):
            yield report.package(answer, Weight.TOOL, "python")
            asked = [name for name in asked if name != "python"]
        else:
            unclaimed.append(answer)
    for name, answer in zip(asked, unclaimed, strict=False):
        yield report.package(answer, Weight.TOOL, name)


def _names_in(report: Report, heading: str) -> list[str]:
    """A heading that is only "Version" asks for the subject's."""
    words = [word.lower() for word in _WORD.findall(heading)]
    named = [names().on_pypi(word) for word in words if word == "python" or report.knows(word)]
    if not named and len(words) <= 1 and report.subject:
        return [report.subject]
    return named


def _platform(report: Report, field: re.Match[str]) -> Iterator[Fact]:
    for line in report.find(r"^ (?! <!-- ) .+", *field.span("answer")):
        if platform := platform_in(line[0]):
            yield report.fact("platform", platform, line, Weight.TOOL)
