"""Whether a report mentions what a run showed: in an output, a comment, a sentence or its title."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from harness.intake.extract.contents import Reading
from harness.intake.extract.symptoms.mention import Doubt, Mention
from harness.intake.report.blocks.block import Block, Kind, Label
from harness.model.case.symptom import Symptom, generalise, is_a, spans_of
from harness.model.results.run import Attempt, Raised
from harness.model.text.literal import literal_pattern
from harness.model.text.source import has_only_expressions
from harness.model.text.tracebacks import Call, calls_of
from harness.record import replace

# How alike two messages must be: from the same function, and from anywhere.
_ALIKE_IN_PLACE = 0.4
_ALIKE = 0.8
_SHORTEST_MESSAGE = 12
_LONGEST_CLAUSE = 50
_QUOTED_NAME = re.compile(r"""['"]([\w.]+)['"]""")
_COMMENT = re.compile(r"(?:^|\s)#(.*)", re.MULTILINE)
_LIST_NUMBER = re.compile(r"^ *\d+[.)] ", re.MULTILINE)
# The words before a value that the reporter wants: "instead of 600", "it should give `600`"
_WANTS = re.compile(
    r"""
    (?: \b (?: instead [ ] of | rather [ ] than | expect\w* | should | ought | used [ ] to
             | previously | correct\w* | want\w* ) \b | ,[ ] not | 应该 | 期望 | 预期 | 而不是 )
    (?: (?! \b (?: but | got | get | not | actual\w* ) \b ) [^.,;\d\n] )* $
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SPEAKS_OF_FAILURE = r"""
    (?i: \b (?: error | fail | crash | rais | throw | exception | break | broke | refus | reject
              | blows? [ ] up | cannot | can't ) ) | 报错 | 异常 | 失败 | 崩溃
"""
_ASKS_FOR_AN_ERROR = r"""
    (?i: \b (?: should | ought | must | expect\w* )
         (?: (?! \b (?: not | no | never | without | but ) \b | n't ) [^.\n] ){0,30}?
         \b (?: rais | throw | error | exception | reject | refus | fail )
       | \b (?: confusing | misleading | unclear | unhelpful | cryptic | obscure | better | clearer
              | informative | (?: gives | raises | with | is ) [ ] no | without [ ] an? )
         [ ] (?: error | exception )
       | silently [ ] accept | (?: does [ ] not | doesn't | fails [ ] to ) [ ] raise )
    | 应该?(?: 报错 | 抛出 ) | 没有报错
"""


class Quotes:
    """All that a report says beside its code."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    @cached_property
    def _passages(self) -> list[tuple[str, Label]]:
        passages = [(self._reading.report.title or "", Label.NONE)]
        for block in self._reading.blocks:
            passages += [(text, block.label) for text in _passages_of(block) if text]
        return passages

    def labels_of(self, text: str) -> set[Label]:
        """What the report says of a printed text, at each place that holds it."""
        pattern = literal_pattern(text).replace(r"\s+", r"\s*")  # people type [1,2] for [1, 2]
        labels = set()
        for passage, label in self._passages:
            for start, _ in spans_of(pattern, passage):
                is_wanted = _WANTS.search(passage[max(0, start - _LONGEST_CLAUSE) : start])
                labels.add(Label.GOOD if is_wanted else label)
        return labels

    def shows(self, text: str) -> bool:
        """Whether the report holds a printed text, other than as the one that it wants."""
        return bool(self.labels_of(text) - {Label.GOOD, Label.WORKAROUND})

    def mention_of(self, raised: Raised, calls: Sequence[Call] = ()) -> Mention | None:
        """Where the report tells of an exception or a warning, perhaps in other words."""
        own = Attempt(exception=raised)
        is_in_place = self._is_in_same_place(calls)
        for mention in self._reading.failures:
            symptom = mention.symptom
            if mention.doubt is Doubt.FOLLOW_UP or not replace(symptom, message=None).is_raised:
                continue
            if symptom.raised_in(own):
                return mention
            is_same_class = replace(symptom, message=None).raised_in(own)
            if is_same_class and _is_alike(mention.quote, raised.message, is_in_place=is_in_place):
                return replace(mention, symptom=symptom_of(raised))
        message = raised.message.strip().partition("\n")[0].strip("'\". ")
        if len(message) >= _SHORTEST_MESSAGE and not self._reading.shows_failure:
            return Mention(symptom_of(raised), 0, Doubt.QUOTED) if self.shows(message) else None
        return None

    def holds(self, symptom: Symptom, attempt: Attempt) -> bool:
        """Whether the report shows what an attempt with this symptom showed."""
        if symptom.is_raised:
            raised = symptom.raised_in(attempt)
            return bool(raised and self.mention_of(raised, calls_of(attempt)))
        if symptom.prints:
            return self.shows(symptom.prints.strip("<> ") or symptom.prints)
        if symptom.output:
            printed = [
                attempt.tail[start:end] for start, end in spans_of(symptom.output, attempt.tail)
            ]
            return any(self.shows(text) for text in printed if text.strip())
        return any(one.symptom.matches(attempt, ()) for one in self._reading.failures)

    @cached_property
    def speaks_of_failure(self) -> bool:
        return any(re.search(_SPEAKS_OF_FAILURE, text, re.VERBOSE) for text, _ in self._passages)

    @cached_property
    def asks_for_an_error(self) -> bool:
        said = (re.search(_ASKS_FOR_AN_ERROR, text, re.VERBOSE) for text, _ in self._passages)
        return bool(self._reading.wanted) or any(said)

    def _is_in_same_place(self, calls: Sequence[Call]) -> bool:
        frames = self._reading.frames
        if not (calls and frames and calls[0].is_in_package):
            return False
        return calls[0].function == frames[-1].function != "<module>"


def symptom_of(raised: Raised) -> Symptom:
    """The symptom of an exception or a warning, whatever its numbers and paths."""
    message = generalise(raised.message) or None
    if is_a(raised, "Warning"):
        return Symptom(warning=raised.type, message=message)
    # An assertion's message holds the wrong value, and any other wrong value fails it too.
    return Symptom(
        exception=raised.type, message=None if raised.type == "AssertionError" else message
    )


def _passages_of(block: Block) -> Iterator[str]:
    yield from (step.shown for step in block.steps)
    if block.is_python:
        yield from _COMMENT.findall(block.text)
    # Much output parses as Python: `array([1, 2])`.
    may_be_output = block.kind is Kind.CODE and has_only_expressions(block.text)
    if not block.steps or (may_be_output and "print(" not in block.text):
        yield _LIST_NUMBER.sub("", block.text) if block.kind is Kind.PROSE else block.text


def _is_alike(reported: str, seen: str, *, is_in_place: bool) -> bool:
    likeness = SequenceMatcher(None, reported, seen[: 2 * len(reported)]).ratio()
    if is_in_place:
        return likeness >= _ALIKE_IN_PLACE
    # "has no attribute 'a'" is very like "has no attribute 'b'", and is another failure.
    has_same_names = all(name in seen for name in _QUOTED_NAME.findall(reported))
    return likeness >= _ALIKE and has_same_names
