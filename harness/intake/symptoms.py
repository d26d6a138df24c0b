"""The symptom that a report describes: an exception, a crash or a hang."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.intake.report import Report
from harness.model.status import SIGNALS, unsigned
from harness.model.symptom import Symptom, generalise

_CLASS = r"(?:[A-Za-z_][\w]{0,40}\.){0,8}"
_ENDING = r"(?:[A-Z]\w{0,60}(?:Error|Exception)|Exception|StopIteration|KeyboardInterrupt)"
_NAMED = rf"(?<![\w.])(?<!except )(?<!class )(?<!raise ){_CLASS}({_ENDING})(?:(?:\*\*)?:(?= |$)|$)"
_AFTER_FRAMES = (
    rf'^ {{2,8}}File "[^\n]{{1,500}}\n(?: {{4}}[^\n]{{0,500}}\n){{0,6}}'
    rf"{_CLASS}([A-Za-z]\w{{0,60}})(?::(?= |$)|$)"
)
_FRAME = re.compile(
    r'File "[^"\n]{0,400}", line \d|^-{1,4}> {0,4}\d|Traceback \(most recent', re.MULTILINE
)
_CHAINED = re.compile(r"During handling of the above|was the direct cause|Original Traceback")
_MESSAGE_END = re.compile(
    r'Traceback \(most|File "|[^\x00-\x7f]| \[Hint|\.? Did you mean'
    r"|(?<=.{20})\. |`{3}|\'[\w.]{0,80}\.\.\'"
)
# What a launcher, or the other end of a pipe, says when the real failure is elsewhere.
_FOLLOW_UP = re.compile(
    r"(ChildFailed|ProcessExited|CalledProcess|BrokenPipe|ConnectionReset|Fatal)(Error|Exception)|KeyboardInterrupt"
    r"|EOFError: Ran out of input|PermissionError: \[WinError 5\]|OSError: \[WinError (6|87)\]"
    r"|SystemError: \(Fatal\) Blocking queue"
)
_SPOKEN_SIGNALS = {
    "SIGSEGV": r"Segmentation fault|段错误|(?i:seg-?fault)",
    "SIGABRT": r"Aborted \(core dumped\)|^Aborted$|Fatal Python error: Aborted|Abort trap|已放弃",
    "SIGILL": r"Illegal (?:hardware )?instruction|非法指令",
    "SIGBUS": r"Bus error|总线错误",
    "SIGFPE": r"Floating point exception|浮点数?例外",
    "SIGKILL": r"^(?:zsh: k|K)illed\b|已杀死",
}
_CODE = (
    r"(?i:exit(?:ed)?[ _]?(?:with )?(?:code|status)|return ?code|ExitCode"
    r"|退出代?码|返回值|错误代?码)"
)
_CODE += r"\s{0,4}[:=为是]?\s{0,3}(-?(?:0x[0-9A-Fa-f]{1,8}|\d{1,10}))(?!\w)"
_STATUS = r"(?<![\w.])(0[xX][cC]0000[0-9A-Fa-f]{3}|-10737[34]\d{4}|32212[23]\d{4})(?!\w)"
_HANG = r"(?i:\b(?:hang(?:s|ing)?|hung|freez(?:es|ing)|frozen|deadlocks?|stuck"
_HANG += (
    r"|never (?:returns|finishes|ends)|(?:infinite|endless) loop)\b)|卡住|卡死|无响应|死锁|死循环"
)


@dataclass(frozen=True)
class Sighting:
    """Lower `doubt` wins: 0 is a tool's output, 1 a mention, 2 a hang, 3 what may follow from
    another failure.
    """

    symptom: Symptom
    line: int
    doubt: int


def _exceptions(report: Report) -> Iterator[tuple[Sighting, tuple[int, int]]]:
    ends = {
        found.end(): found for pattern in (_NAMED, _AFTER_FRAMES) for found in report.find(pattern)
    }
    matches = [ends[end] for end in sorted(ends)]
    for place, found in enumerate(matches):
        before = matches[place - 1].end() if place else 0
        after = matches[place + 1].start(1) if place + 1 < len(matches) else len(report.text)
        line = report.text[found.end() : found.end() + 400].partition("\n")[0]
        message = _MESSAGE_END.split(line)[0].strip(" .*")
        message = message.removesuffix("`") if message.count("`") % 2 else message
        has_frames = _FRAME.search(report.text, before, found.start(1))
        chained = (
            _CHAINED.search(report.text, found.end(), after) if place + 1 < len(matches) else None
        )
        doubt = (
            3 if _FOLLOW_UP.match(f"{found[1]}: {message}") or chained else 0 if has_frames else 1
        )
        if found[1] != "KeyboardInterrupt":
            symptom = Symptom(exception=found[1], message=generalise(message) or None)
            yield (
                Sighting(symptom, report.line_at(found.start(1)), doubt),
                (found.end(), found.end() + len(line) * (doubt < 3)),
            )


def _from_code(code: int) -> tuple[Symptom, int]:
    number = -code if code < 0 else code - 128
    if number in SIGNALS and abs(code) < 160:
        return Symptom(signal=SIGNALS[number]), 3 if SIGNALS[number] in (
            "SIGTERM",
            "SIGINT",
            "SIGHUP",
        ) else 0
    return Symptom(exit_code=unsigned(code)), 0 if unsigned(
        code
    ) >= 0x80000000 and code != -1 else 4


def _crashes(report: Report) -> Iterator[tuple[Symptom, re.Match[str], int]]:
    for found in (*report.find(_CODE), *report.find(_STATUS)):
        if code := int(found[1], 16 if "x" in found[1].lower() else 10):
            symptom, doubt = (
                _from_code(code) if code != -1 else (Symptom(exit_code=unsigned(code)), 4)
            )
            yield symptom, found, doubt
    for name, pattern in _SPOKEN_SIGNALS.items():
        for found in report.find(rf"{pattern}|\b{name}\b"):
            yield Symptom(signal=name), found, int(found[0].lower().startswith(("segf", "seg-")))
    for found in report.find(r"(?i:signal:? )(4|6|7|8|9|11)\b"):
        yield Symptom(signal=SIGNALS[int(found[1])]), found, 1
    for found in report.find(r"Windows fatal exception: (access violation|stack overflow)"):
        yield Symptom(exit_code=0xC0000005 if "access" in found[1] else 0xC00000FD), found, 0
    for found in report.find(_HANG):
        yield Symptom(hang=True), found, 2


def read_symptom(report: Report) -> tuple[Sighting | None, list[int]]:
    """The best sighting, and every line that shows that symptom."""
    raised = list(_exceptions(report))
    sightings = [sighting for sighting, _ in raised]
    messages = {sighting.line: span for sighting, span in raised}
    for symptom, found, doubt in _crashes(report):
        line = report.line_at(found.start())
        start, end = messages.get(line, (0, 0))
        if (
            not start <= found.start() < end
        ):  # a worker's crash that the main process reports is that exception
            sightings.append(Sighting(symptom, line, doubt))
    if not sightings:
        return None, []
    best = min(
        sightings,
        key=lambda one: (one.line >= (report.others_from or one.line + 1), one.doubt, one.line),
    )
    return best, [one.line for one in sightings if one.symptom == best.symptom]
