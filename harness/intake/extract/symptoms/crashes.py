"""Crashes and hangs, as shells, IDEs and people put them.

Process finished with exit code -1073741819 (0xC0000005)
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.extract.symptoms.mention import Doubt, Mention
from harness.intake.report.text import Report
from harness.model.case.symptom import Symptom
from harness.model.results.status import SIGNALS, unsigned

_KILLED_BY_SIGNAL = 128  # a shell's exit code is this plus the signal's number
_LEAST_STATUS = 0x80000000
_ASKED_TO_STOP = ("SIGTERM", "SIGINT", "SIGHUP")

_SHELLS_WORDS = {
    "SIGSEGV": r"Segmentation [ ] fault | 段错误",
    "SIGABRT": r"""
        Aborted [ ] \(core | ^Aborted$ | Fatal [ ] Python [ ] error: [ ] Aborted | Abort [ ] trap
        | 已放弃
    """,
    "SIGILL": r"Illegal [ ] (?: hardware [ ] )? instruction | 非法指令",
    "SIGBUS": r"Bus [ ] error | 总线错误",
    "SIGFPE": r"Floating [ ] point [ ] exception | 浮点数?例外",
    # A progress bar does not end its line: 45%|####  | 9/20 [00:12<00:15, 1.4s/it]Killed
    "SIGKILL": r"^ (?: zsh:[ ]k | K ) illed \b | [\]|%\d] [ ]{0,8} Killed $ | 已杀死",
}
_SEGFAULT = r"(?i: seg -? fault )"
_EXIT_CODE = r"""
    (?i: exit (?: ed )? [ _]? (?: with [ ] )? (?: code | status ) | return [ ]? code
       | 退出代?码 | 返回值 | 错误代?码 )
    \s{0,4} [:=为是]? \s{0,3} (?P<code> -? (?: 0x [0-9A-Fa-f]{1,8} | \d{1,10} ) ) (?! \w )
"""
_STATUS = r"""
    (?<! [\w.] )
    (?P<code> 0[xX][cC]0000 [0-9A-Fa-f]{3} | -10737[34]\d{4} | 32212[23]\d{4} ) (?! \w )
"""
_SIGNAL_NUMBER = r"(?i: signal :? [ ] ) (?P<number> [46789] | 11 ) \b"
_WINDOWS_FAULTS = {"access[ ]violation": 0xC0000005, "stack[ ]overflow": 0xC00000FD}
_HANG = r"""
    (?i: \b (?: hang (?: s | ing )? | hung | freez (?: es | ing ) | deadlocks?
              | (?<! \bam[ ] ) (?<! 'm[ ] ) (?<! \bI[ ]got[ ] ) (?<! \bwe[ ]are[ ] ) (?<! 're[ ] )
                (?<! \bbeen[ ] ) (?<! \bI[ ]was[ ] ) (?<! \bstill[ ] ) (?<! \breally[ ] ) stuck
              | never [ ] (?: returns | finishes | ends ) | (?: infinite | endless ) [ ] loop ) \b )
    | 卡住 | 卡死 | 无响应 | 死锁 | 死循环
"""


def read(report: Report) -> Iterator[Mention]:
    for symptom, found, doubt in _matches(report):
        yield Mention(symptom, report.line_at(found.start()), doubt, found[0])


def _matches(report: Report) -> Iterator[tuple[Symptom, re.Match[str], Doubt]]:
    for found in (*report.find(_EXIT_CODE), *report.find(_STATUS)):
        code = found["code"].lower()
        if symptom := _from_code(int(code, 16 if "x" in code else 10)):
            yield symptom, found, Doubt.SHOWN
    for name, words in _SHELLS_WORDS.items():
        for found in report.find(rf"{words} | \b {name} \b"):
            yield Symptom(signal=name), found, Doubt.SHOWN
    for found in report.find(_SEGFAULT):
        yield Symptom(signal="SIGSEGV"), found, Doubt.NAMED
    for found in report.find(_SIGNAL_NUMBER):
        yield Symptom(signal=SIGNALS[int(found["number"])]), found, Doubt.NAMED
    for words, status in _WINDOWS_FAULTS.items():
        for found in report.find(rf"Windows [ ] fatal [ ] exception: [ ] {words}"):
            yield Symptom(exit_code=status), found, Doubt.SHOWN
    for found in report.find(_HANG):
        yield Symptom(hang=True), found, Doubt.SPOKEN


def _from_code(code: int) -> Symptom | None:
    """None for a code such as 1, which any failure gives."""
    signal = SIGNALS.get(-code if code < 0 else code - _KILLED_BY_SIGNAL)
    if signal:
        return None if signal in _ASKED_TO_STOP else Symptom(signal=signal)
    if abs(code) < 2**32 and unsigned(code) >= _LEAST_STATUS:
        return Symptom(exit_code=unsigned(code))
    return None
