"""Exceptions and warnings: at the end of a traceback, quoted, or named in a sentence.

shop.errors.CartError: no such item
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.intake.extract.symptoms.mention import Doubt, Mention
from harness.intake.report.text import Report
from harness.model.case.symptom import Symptom, generalise
from harness.model.text import tracebacks

_MOST = 500
_LONGEST_MESSAGE = 400

_MODULES = r"(?: [A-Za-z_] \w{0,40} \. ){0,8}"
_CLASS = r"""
    (?P<name> _? [A-Z] \w{0,60} (?: Error | Exception | Warning ) | Exception | StopIteration )
"""
_QUOTED = rf"""
    (?<! [\w.] ) (?<! except[ ] ) (?<! class[ ] ) (?<! raise[ ] )
    {_MODULES} {_CLASS} (?: (?: \*\* | ` )? : (?= [ ] | $ ) | $ )
"""
# After a traceback's last frame, any name is a class.
_AFTER_FRAMES = rf"""
    ^ (?P<margin> [ ]{{0,4}} ) [ ]{{1,4}} File [ ] " [^\n]{{1,500}} \n
    (?: (?P=margin) (?: [ ]{{4}} | \t ) [^\n]{{0,500}} \n ){{0,6}}
    (?P=margin) {_MODULES} (?P<name> _? [A-Za-z] \w{{0,60}} ) (?: : (?= [ ] | $ ) | $ )
"""
# Django's debug page
_DEBUG_PAGE = r"Exception [ ] Type: [ ] (?P<name> \w{1,60} ) .{0,200} \n Exception [ ] Value:"
_ARTICLE = r"[ ] (?: an? [ ] | the [ ] )? `?"
_NAMED = rf"""
    (?i: rais (?: es | ed | ing ) | throw (?: s | ing ) | threw | gives | causes | I [ ] get | got
       | (?: fails | crashes | dies | ends ) [ ] with | results [ ] in )
    {_ARTICLE} {_MODULES} {_CLASS} \b (?! `? : )
"""
_WANTED = rf"""
    (?i: (?: should | ought [ ] to ) [ ] (?: raise | throw | get | give | be )
       | expect (?: ed )? | instead [ ] of | rather [ ] than )
    {_ARTICLE} {_MODULES} {_CLASS} \b
"""
_FAILED_ASSERT = r"""
    (?i: (?: trips | fails | hits ) [ ] (?: the | this | my ) [ ] assert
       | assert (?: ion )? [ ] (?: fails | trips | is [ ] triggered ) )
"""
# pytest leaves the class out for a bare `assert`.
_PYTESTS_ASSERT = r"^ E [ ]{2,12} assert [ ]"

_FRAME = re.compile(
    rf"{tracebacks.START} | ^ {tracebacks.IPYTHON_ARROW} \d | ^ E [ ]{{3}}",
    re.MULTILINE | re.VERBOSE,
)
_CHAINED = re.compile(r"During handling of the above|was the direct cause|Original Traceback")
_MESSAGE_END = re.compile(
    r"""
      Traceback [ ] \(most | File [ ] "   # the next traceback, in a flattened report
    | [^\x00-\x7f]                        # the reporter's comment, or a system's own language
    | [ ] \[Hint | \.? [ ] Did [ ] you [ ] mean   # these come and go with releases
    | \{ [^{}:]{1,200} , [^{}:]{1,200} \}  # a set, whose order changes from run to run
    | (?<= .{20} ) \. [ ]                 # the end of a sentence
    | ``` | '[\w.]{0,80}\.\.'             # a fence, or a name that was cut short
    """,
    re.VERBOSE,
)
# What a launcher, or the other end of a pipe, says when the real failure is elsewhere.
_FOLLOW_UP = re.compile(
    r"""
      (?: ChildFailed | ProcessExited | CalledProcess | BrokenPipe | ConnectionReset | Fatal )
      (?: Error | Exception )
    | EOFError: [ ] Ran [ ] out | PermissionError: [ ] \[WinError [ ] 5\]
    | OSError: [ ] \[WinError [ ] (?: 6 | 87 ) \] | SystemError: [ ] \(Fatal\) [ ] Blocking
    """,
    re.VERBOSE,
)
_SPEAKS_OF_WARNINGS = re.compile(r"(?<![a-z])[Ww]arn(?:s|ings?)\b(?![.:]\w)|警告")


def read(report: Report) -> Iterator[Mention]:
    yield from _with_messages(report)
    for found in report.find(_NAMED):
        yield Mention(_symptom(found["name"], ""), report.line_at(found.start()), Doubt.NAMED)
    for found in report.find(_FAILED_ASSERT):
        line = report.line_at(found.start())
        yield Mention(Symptom(exception="AssertionError"), line, Doubt.NAMED)
    for found in report.find(_PYTESTS_ASSERT):
        line = report.line_at(found.start())
        yield Mention(Symptom(exception="AssertionError"), line, Doubt.SHOWN)


def read_wanted(report: Report) -> Iterator[Mention]:
    """The exceptions that a reporter asks for, as in "I should get a TypeError"."""
    for found in report.find(_WANTED):
        if not found["name"].endswith("Warning"):
            line = report.line_at(found.start())
            yield Mention(Symptom(exception=found["name"]), line, Doubt.NAMED)


def _with_messages(report: Report) -> Iterator[Mention]:
    by_end: dict[int, re.Match[str]] = {}
    for pattern in (_QUOTED, _AFTER_FRAMES, _DEBUG_PAGE):
        by_end |= {found.end(): found for found in report.find(pattern)}
    matches = [by_end[end] for end in sorted(by_end)][:_MOST]
    is_about_warnings = bool(_SPEAKS_OF_WARNINGS.search(report.text))

    for place, found in enumerate(matches):
        name, message = found["name"], _message(found)
        previous_end = matches[place - 1].end() if place else 0
        next_start = matches[place + 1].start("name") if place + 1 < len(matches) else found.end()
        is_chained = _CHAINED.search(report.text, found.end(), next_start)
        if is_chained or _FOLLOW_UP.match(f"{name}: {message}"):
            doubt = Doubt.FOLLOW_UP
        elif name.endswith("Warning"):
            doubt = Doubt.QUOTED if is_about_warnings else Doubt.FOLLOW_UP
        elif _FRAME.search(report.text, previous_end, found.start("name")):
            doubt = Doubt.SHOWN
        else:
            doubt = Doubt.QUOTED if message or _stands_alone(report, found) else Doubt.NAMED
        if name != "KeyboardInterrupt":
            line = report.line_at(found.end() - 1)
            yield Mention(_symptom(name, message), line, doubt, message)


def _stands_alone(report: Report, found: re.Match[str]) -> bool:
    return not report.before(found, 200).rpartition("\n")[2].strip()


def _message(found: re.Match[str]) -> str:
    rest = found.string[found.end() : found.end() + _LONGEST_MESSAGE].partition("\n")[0]
    opening = found.string[max(0, found.start() - 1) : found.start()]
    if opening in ("`", '"') and opening in rest:  # the sentence goes on after the quotation
        rest = rest.partition(opening)[0]
    message = _MESSAGE_END.split(rest)[0].strip(" .*")
    return message.removesuffix("`") if message.count("`") % 2 else message


def _symptom(name: str, message: str) -> Symptom:
    pattern = generalise(message) or None
    if name.endswith("Warning"):
        return Symptom(warning=name, message=pattern)
    # NumPy shows its private class under a name that the class itself does not have.
    if name.endswith("MemoryError"):
        name = "MemoryError"
    return Symptom(exception=name, message=pattern)
