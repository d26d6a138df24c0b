"""Complaints that are no exception: a tool's, a native library's, or pip's.

totals.py:3: error: Name "tax" is not defined
OMP: Error #13: Assertion failure at kmp_affinity.cpp(4313).
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.extract.symptoms.mention import Doubt, Mention
from harness.intake.report.text import Report
from harness.model.case.symptom import Symptom, generalise

_MOST = 50
_SHORTEST = 12
_FIRST_LINE = 1  # puts a mention before the exceptions that it quotes

_PLACE = r"[\w./\\-]{1,200} \.\w{1,4} : \d{1,6} (?: : \d{1,4} )? :? [ ]"
_COMPLAINT = rf"""
    ^ [ ]{{0,8}}
    (?: {_PLACE} (?= error: | warning: | WARNING: | [A-Z]{{1,4}} \d{{3,4}} \b )
      | (?= (?: \w{{2,12}} :[ ] )? (?: [eE]rror | ERROR | fatal | FATAL )
            (?: [ ] \#\d+ )? :[ ] )
    )
    (?P<text> .{{{_SHORTEST},400}} )
"""
# pytest catches a crash of its own, and prints the traceback with this before each line.
_INTERNAL_ERROR = r"^ INTERNALERROR> [ ] [\w.]{1,80} (?: Error | Exception ) \b"
_INSTALL_FAILED = r"""
      subprocess-exited-with-error | metadata-generation-failed | Failed [ ] building [ ] wheel
    | Failed [ ] to [ ] build [ ] | python [ ] setup\.py [ ] egg_info
"""
_CONFLICT = r"ResolutionImpossible | No [ ] solution [ ] found [ ] when"
# The build's own complaint, which pip's summary only repeats. Its class is left out, since
# later build tools put their own words before the message.
_CAUSE = r"""
    \b (?: [A-Z]\w{0,40}Error: [ ] | error: [ ] (?! subprocess- | metadata- | command | legacy ) )
    (?P<text> .{8,200} )
"""
_END = re.compile(r"(?<=.{20})\. |  \[|[^\x00-\x7f]")


def read(report: Report) -> Iterator[Mention]:
    if failed_install := _failed_install(report):
        yield failed_install
        return
    for found in list(report.find(_INTERNAL_ERROR))[-1:]:
        yield Mention(Symptom(output=generalise(found[0])), _FIRST_LINE, Doubt.SHOWN, found[0])
    for found in list(report.find(_COMPLAINT))[:_MOST]:
        text = _END.split(found["text"])[0].strip(" .`")
        if len(text) >= _SHORTEST:
            symptom = Symptom(output=generalise(text))
            yield Mention(symptom, report.line_at(found.start()), Doubt.QUOTED, text)


def _failed_install(report: Report) -> Mention | None:
    if next(report.find(_CONFLICT), None):
        return Mention(Symptom(install="No solution found"), _FIRST_LINE, Doubt.SHOWN)  # as uv says
    failed = next(report.find(_INSTALL_FAILED), None)
    causes = list(report.find(_CAUSE)) if failed else []
    if not causes:
        return None
    text = _END.split(causes[-1]["text"])[0].strip(" .")
    return Mention(Symptom(install=generalise(text)), _FIRST_LINE, Doubt.SHOWN, text)
