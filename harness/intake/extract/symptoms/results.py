"""Wrong results: what a report shows that its code gave, and what it should have given.

>>> total([1, 2])
4

That should be `3`.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from harness.intake.report.blocks.block import Block, Kind, Label, Step
from harness.model.text.source import has_only_expressions
from harness.record import Record, replace

_LONGEST = 4000

# What maintainers ask reporters to run. It gives the same whether or not the bug is there.
CHECK_UP = re.compile(
    r"run_check|show_versions|__version__|collect_env|print_config|sys\.version|is_available"
)
FAILURE = re.compile(
    r"Traceback \(most|File \"|^\s*[\w.]*(?:Error|Exception)\b|Warning: ", re.MULTILINE
)
_NOT_A_RESULT = re.compile(
    r"""
      (?: ^ | \s ) \.\.\. \s* $ | [ ] at [ ] 0x  # cut short, or with an address
    | INSTALLED [ ] VERSIONS | (?i: python | version ) [ :]+ \d+\.\d | \w == \d+\.\d
    | [ ] per [ ] loop
    """,
    re.MULTILINE | re.VERBOSE,
)
_SPAN = r"\s{0,4} `{1,2} (?P<text> [^`\n]{1,400} ) `"
_SAID_TO_BE = re.compile(
    rf"""
    (?i: (?: output | result ) [ ] (?: is | was )
       | (?: it | this ) [ ] (?: gives | returns | prints )
       | I [ ] (?: get | got ) ) :? {_SPAN}
    """,
    re.VERBOSE,
)
_SAID_TO_BE_RIGHT = re.compile(
    rf"""
    (?i: should [ ] (?: be | return | give | print | produce | output ) | was [ ] after
       | expect (?: ed )? (?: [ ] (?: is | output | result | to [ ] get | to [ ] see ) )? )
    :? (?: {_SPAN} | [ ] (?P<number> -? \d+ (?: \.\d+ )? ) (?= [.,]? (?: \s*$ | [ ] [A-Z(] ) ) )
    """,
    re.VERBOSE | re.MULTILINE,
)


class Result(Record, frozen=True):
    """What some code gave. With no `step` it is the output of the whole block."""

    block: Block
    step: Step | None
    text: str
    line: int
    label: Label
    expected: str | None = None

    @property
    def is_called_wrong(self) -> bool:
        """Whether the report says so, and does not merely show it."""
        return self.label is Label.BAD or self.expected is not None


def read_wrong_results(blocks: Sequence[Block]) -> list[Result]:
    """The results that a report holds to be wrong.

    The likeliest first. A transcript also shows right results, so few are taken.
    """
    shown = [one for one in _results(blocks) if _is_a_result(one.text)]
    if changed := _given_two_ways(shown):
        return [changed]
    suspects = [one for one in shown if one.label not in (Label.GOOD, Label.WORKAROUND)]
    # A transcript builds up to its point, so of each block only the last result counts.
    lasts = list({one.block: one for one in suspects}.values())
    chosen = [one for one in lasts if one.label is Label.BAD] or lasts[:1]
    return [replace(one, expected=_expected(one, shown, blocks)) for one in chosen]


def _results(blocks: Sequence[Block]) -> Iterator[Result]:
    code = None
    for block in blocks:
        if block.is_python:
            code = code if block.is_inline else block
            for step in block.steps:
                if step.shown and not CHECK_UP.search(step.source):
                    yield Result(block, step, step.shown, step.line, block.label)
        elif code and not CHECK_UP.search(code.text.strip().rpartition("\n")[2]):
            yield from _output_of(code, block)


def _output_of(code: Block, block: Block) -> Iterator[Result]:
    label = code.label if block.label is Label.NONE else block.label
    is_a_file = block.filename and block.text.startswith("#")
    if block.kind is Kind.OUTPUT and not is_a_file and not any(step.shown for step in code.steps):
        if label is Label.GOOD or _prints_or_shows(code):
            yield Result(code, None, block.text.strip("\n"), block.line, label)
    elif block.kind is Kind.PROSE and (said := _SAID_TO_BE.search(block.text)):
        yield Result(code, None, said["text"], block.line, code.label)


def _prints_or_shows(code: Block) -> bool:
    last_line = code.steps[-1].source.strip().partition("\n")[0] if code.steps else ""
    is_assignment = re.match(r"[\w., ]+=[^=]|def |class |import |from ", last_line)
    return "print" in code.text or not is_assignment


def _is_a_result(text: str) -> bool:
    has_content = any(character.isalnum() or character in "[({" for character in text)
    is_other = FAILURE.search(text) or _NOT_A_RESULT.search(text)
    return has_content and len(text) <= _LONGEST and not is_other


def _given_two_ways(shown: Sequence[Result]) -> Result | None:
    """One statement with another result in a later block, as under two releases."""
    earlier: dict[str, Result] = {}
    for result in shown:
        if result.step is None:
            continue
        first = earlier.setdefault(result.step.source, result)
        if first.block is result.block or first.text.split() == result.text.split():
            continue
        if _inputs_of(result) not in ([], _inputs_of(first)):
            continue
        is_later_right = result.label is Label.GOOD or first.label is Label.BAD
        wrong, right = (first, result) if is_later_right else (result, first)
        return replace(wrong, expected=right.text)
    return None


def _inputs_of(result: Result) -> list[str]:
    """The statements of its block, before it, that give names a value."""
    steps = itertools.takewhile(lambda step: step is not result.step, result.block.steps)
    return [step.source for step in steps if not has_only_expressions(step.source)]


def _expected(wrong: Result, shown: Sequence[Result], blocks: Sequence[Block]) -> str | None:
    texts = []
    for other in shown:
        if other.label is Label.GOOD and other.step is None and other.block is wrong.block:
            texts.append(other.text)
    following = [block for block in blocks if block.end >= wrong.line and block.kind is Kind.PROSE]
    for block in following[:1]:
        if said := _SAID_TO_BE_RIGHT.search(block.text):
            texts.append(said["text"] or said["number"])
    return next((text for text in texts if text.split() != wrong.text.split()), None)
