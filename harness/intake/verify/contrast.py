"""Finding the symptom by comparison, once a report's code has run.

The symptom is what the reported release shows, the report mentions, and another release does
otherwise. Nothing runs here.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Context, Decimal
from itertools import product

from harness.intake.extract.contents import Reading
from harness.intake.extract.symptoms.mention import Mention
from harness.intake.report.blocks.block import Label
from harness.intake.report.blocks.code import steps_of
from harness.intake.scripts.experiment import Experiment, Script
from harness.intake.scripts.failures import CLEAN_EXIT, about
from harness.intake.scripts.joins import showing
from harness.intake.scripts.results import marked, printed_by, printing
from harness.intake.verify.observation import Effect
from harness.intake.verify.quotes import Quotes, symptom_of
from harness.model.answer.script import reads_a_version
from harness.model.case.symptom import Symptom, is_a
from harness.model.results.run import Attempt, Raised
from harness.model.text.display import one_line
from harness.record import Record, replace

_SHORTEST_LINE = 8
_FEWEST_DIGITS_SHOWN = 6  # by a library that cuts a number short. With fewer, it was rounded
_TOKEN = re.compile(r"[\w.]+|\S")
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d*)?(?:e[-+]?\d{1,3})?(?!\w)")
# A release that raises one of these has lost or not yet gained a name. That is no refusal.
_OF_ANOTHER_API = ("AttributeError", "ImportError", "NameError")


class OtherRun(Record, frozen=True):
    """The program's run on another release."""

    effects: Sequence[Effect]
    is_called_good: bool = False  # the report says that this release works


class Contrast:
    """One program's run on the reported release, to compare with its runs on others."""

    def __init__(
        self, program: Experiment, effects: Sequence[Effect], reading: Reading, *, is_sure: bool
    ) -> None:
        """`is_sure` says whether the report names that release, or its day."""
        self._program = program
        self._steps = steps_of(program.code)
        # A printed version is mentioned in the report and differs on every release, yet is no bug.
        self._effects = [
            replace(effect, printed="", values={}) if reads_a_version(step.source) else effect
            for step, effect in zip(self._steps, effects, strict=False)
        ]
        self._reading = reading
        self._quotes = Quotes(reading)
        self._is_sure = is_sure
        self._mentioned = list(self._mentions())

    def experiments(self, others: Iterable[OtherRun]) -> Iterator[Experiment]:
        """Those that should show the bug, the likeliest first. `others` is read only as needed."""
        leaves_no_doubt = len(self._mentioned) == 1 and self._reading.tells_of_one_failure
        if self._has_suspects() and (not leaves_no_doubt or self._quotes.asks_for_an_error):
            for other in others:
                yield from (replace(one, differs_elsewhere=True) for one in self._contrasts(other))
        yield from self._without_contrast()

    def _mentions(self) -> Iterator[tuple[int, Mention]]:
        """Each exception and warning that the report tells of, with its statement's place."""
        for place, effect in enumerate(self._effects):
            for raised in filter(None, (effect.raised, *effect.warnings)):
                if mention := self._quotes.mention_of(raised, effect.calls):
                    yield place, mention
                    break

    def _has_suspects(self) -> bool:
        if self._mentioned or self._reading.shows_failure:
            return bool(self._mentioned)
        for effect in self._effects:
            lines = [line for text in effect.texts.values() for line in (text, *_lines(text))]
            if self._may_be_meant(effect) or any(map(self._quotes.shows, lines)):
                return True
        return self._quotes.asks_for_an_error

    def _contrasts(self, run: OtherRun) -> Iterator[Experiment]:
        # After a statement that only the other release cannot run, the two are not comparable.
        pairs = []
        for effect, other in zip(self._effects, run.effects, strict=False):
            pairs.append((effect, other))
            if other.raised and not effect.raised:
                break

        for place, mention in self._mentioned:
            if place < len(pairs) and self._does_otherwise(run.effects[place], place, mention):
                yield self._of_failure(place, mention, run.effects[place])
        if self._reading.shows_failure:
            return
        # A transcript builds up to its point, so its last result is the likeliest.
        for place, (effect, _) in reversed(list(enumerate(pairs))):
            if not effect.raised and (experiment := self._of_result(place, run)):
                yield experiment
        for place, (effect, other) in enumerate(pairs):
            if effect.raised and not other.raised and self._may_be_meant(effect):
                yield self._of_unmentioned(place, effect.raised)
            elif not effect.raised and (refusal := self._wanted_refusal(other)):
                silent = self._up_to(place, CLEAN_EXIT, (refusal,))
                yield replace(silent, is_quoted=False)

    def _without_contrast(self) -> Iterator[Experiment]:
        """What the report itself calls wrong. A bug may be in every release."""
        for place, mention in sorted(self._mentioned, key=lambda one: (one[1].doubt, one[1].line)):
            yield self._of_failure(place, mention)
        if self._reading.shows_failure:
            return
        for result in self._reading.wrong_results:
            for place, effect in enumerate(self._effects):
                for display, text in effect.texts.items():
                    if result.is_called_wrong and _is_same(text, result.text):
                        yield self._printing(place, display, text, result.expected)
        for place, effect in enumerate(self._effects):
            if effect.raised and effect.raised.type == "AssertionError":
                yield self._of_unmentioned(place, effect.raised)

    # Exceptions and warnings

    def _does_otherwise(self, other: Effect, place: int, mention: Mention) -> bool:
        if mention.symptom.warning:
            same = Symptom(warning=mention.symptom.warning)
            return not other.raised and not same.raised_in(Attempt(warnings=other.warnings))
        raised = self._effects[place].raised
        if not (raised and other.raised) or other.raised.type != raised.type:
            return True
        return self._wanted_in_place_of(place, mention, other) is not None

    def _may_be_meant(self, effect: Effect) -> bool:
        """Whether an exception that the report does not show may be the one that it speaks of."""
        if effect.raised is None or any(one.is_called_wrong for one in self._reading.wrong_results):
            return False
        if effect.raised.type == "AssertionError":
            return True
        lacks_a_name = effect.raised.message.startswith(("module ", "No module "))
        return effect.is_from_a_package and not lacks_a_name and self._quotes.speaks_of_failure

    def _wanted_refusal(self, other: Effect) -> Symptom | None:
        """Another release's exception, if the report asks for one."""
        raised = other.raised
        if raised is None or any(is_a(raised, name) for name in _OF_ANOTHER_API):
            return None
        if self._is_named(raised) or (other.is_from_a_package and self._quotes.asks_for_an_error):
            return Symptom(exception=raised.type)
        return None

    def _is_named(self, raised: Raised) -> bool:
        return any(is_a(raised, one.symptom.exception or "") for one in self._reading.wanted)

    def _wanted_in_place_of(self, place: int, mention: Mention, other: Effect) -> Symptom | None:
        """Another release's exception, if the report shows it, names it or asks for it.

        Any other may be a new refusal of the script, which has nothing to do with the report.
        """
        if other.raised is None or mention.symptom.raised_in(Attempt(exception=other.raised)):
            return None
        shown = self._quotes.mention_of(other.raised)
        if shown and shown.line != mention.line and shown.symptom.message:
            return shown.symptom
        is_other_class = not is_a(other.raised, mention.symptom.exception or "")
        is_asked_for = self._quotes.asks_for_an_error and other.raises_where(self._effects[place])
        is_wanted = is_other_class and (is_asked_for or self._is_named(other.raised))
        return Symptom(exception=other.raised.type) if is_wanted else None

    def _of_failure(self, place: int, mention: Mention, other: Effect | None = None) -> Experiment:
        blank = about(mention, self._reading)
        wanted = other and self._wanted_in_place_of(place, mention, other)
        healthy = (wanted, CLEAN_EXIT) if wanted else blank.healthy
        experiment = self._up_to(place, mention.symptom, healthy)
        if mention.line and mention not in self._reading.failures:
            experiment = experiment.repaired("took the symptom's message from the run")
        return replace(experiment, quote=mention.quote, symptom_line=mention.line)

    def _of_unmentioned(self, place: int, raised: Raised) -> Experiment:
        return replace(self._up_to(place, symptom_of(raised), ()), is_quoted=False)

    # Results

    def _of_result(self, place: int, run: OtherRun) -> Experiment | None:
        effect, other = self._effects[place], run.effects[place]
        refusal = self._wanted_refusal(other)
        if other.raised and not refusal:
            return None
        if not self._is_sure and self._is_shown_otherwise(place, effect):
            return None
        for display, text in effect.texts.items():
            theirs = other.texts.get(display, "")
            if _is_same(text, theirs) or self._is_backwards(text, theirs):
                continue
            is_good = run.is_called_good and not _only_adorns(theirs, text)
            right = theirs if theirs and (is_good or self._is_right(theirs)) else None
            if self._quotes.shows(text) and (right or not _only_adorns(theirs, text)):
                experiment = self._printing(place, display, text, right or self._expected(text))
                return replace(experiment, healthy=(refusal,)) if refusal else experiment
            # The rest of a long output may hold random numbers, or be left out of the report.
            own = [line for line in _lines(text) if not _is_within(line, theirs)]
            shown = list(filter(self._quotes.shows, own))
            if theirs and shown and 2 * len(shown) >= len(own):
                last = showing(self._steps[place], display) if display else None
                return self._up_to(place, Symptom(prints=max(shown, key=len)), (), last)
        return None

    def _is_right(self, text: str) -> bool:
        return bool(self._quotes.labels_of(text) - {Label.BAD})

    def _expected(self, text: str) -> str | None:
        results = self._reading.wrong_results
        return next((one.expected for one in results if _is_same(one.text, text)), None)

    def _is_backwards(self, text: str, theirs: str) -> bool:
        """Whether the report holds this release's result to be right, and the other's wrong."""
        results = [
            one for one in self._reading.wrong_results if one.is_called_wrong or not self._is_sure
        ]
        if any(_is_same(one.text, text) for one in results):
            return False
        return any(
            _is_same(one.text, theirs) or _is_same(one.expected or "", text) for one in results
        )

    def _is_shown_otherwise(self, place: int, effect: Effect) -> bool:
        """Whether the report gives another output for this very statement.

        Then this release is not like the reporter's, and what it shows may be the wanted result.
        """
        shown = [
            result.text
            for result in self._reading.wrong_results
            if (result.step or result.block.steps[-1]).source == self._steps[place].source
        ]
        pairs = list(product(shown, effect.texts.values()))
        return bool(pairs) and not any(_is_either_within(*pair) for pair in pairs)

    def _printing(
        self, place: int, display: str | None, text: str, right: str | None
    ) -> Experiment:
        step = self._steps[place]
        arguments = display or printed_by(step)
        if arguments and display:
            last = showing(step, marked(display))
        elif arguments:
            last = f"print({marked(arguments)})\n"
        else:
            last = None
        healthy = (printing(right, bool(last)),) if right else ()
        return self._up_to(place, printing(text, bool(last)), healthy, last)

    def _up_to(
        self, place: int, symptom: Symptom, healthy: tuple[Symptom, ...], last: str | None = None
    ) -> Experiment:
        """The program as far as one statement, for which `last` may stand in."""
        step, effects = self._steps[place], self._effects
        if effects[place].fails_to_display:
            last = showing(step, "repr({value})")
        earlier = list(zip(self._steps[:place], effects, strict=False))
        code = "".join(one.source for one, effect in earlier if not effect.raised)
        code += last or step.source
        later = [effect.raised for effect in effects[place + 1 :] if effect.raised]
        if symptom.exception and not healthy and all(one.type == "NameError" for one in later):
            code += "".join(one.source for one in self._steps[place + 1 :])

        repairs = [
            f"left out `{one_line(one.source.strip(), 40)}`, which raises {effect.raised.type}"
            for one, effect in earlier
            if effect.raised
        ]
        experiment = replace(self._program, script=Script(code), symptom=symptom, healthy=healthy)
        return replace(experiment, flaw=None).repaired(*repairs)


def _is_same(one: str, other: str) -> bool:
    return one.split() == other.split()


def _lines(text: str) -> list[str]:
    """Those of a text of several lines that are too long to stand in a report by chance."""
    lines = [line.strip() for line in text.split("\n")]
    return [line for line in lines if len(line) >= _SHORTEST_LINE] if len(lines) > 1 else []


def _is_within(text: str, other: str) -> bool:
    """Whether all of a text's words stand in another, in their order."""
    rest = iter(_TOKEN.findall(other))
    return all(token in rest for token in _TOKEN.findall(text))


def _is_either_within(one: str, other: str) -> bool:
    return _is_within(one, other) or _is_within(other, one)


def _only_adorns(new: str, old: str) -> bool:
    """Whether a release only displays the same result otherwise.

    Such as `np.float64(0.5)` for `0.5`, or `0.3333333333333333` for `0.333333333333`.
    """
    numbers = _NUMBER.findall(new), _NUMBER.findall(old)
    has_same_numbers = len(numbers[0]) == len(numbers[1]) and all(map(_is_same_number, *numbers))
    new, old = _NUMBER.sub("0", new), _NUMBER.sub("0", old)
    return bool(new) and has_same_numbers and _is_either_within(old, new)


def _is_same_number(one: str, other: str) -> bool:
    """Whether they are the same, or one is the other as a display would cut it short."""
    short, long = sorted(map(Decimal, (one, other)), key=lambda number: len(str(number)))
    digits = len(short.as_tuple().digits)
    return one == other or (digits >= _FEWEST_DIGITS_SHOWN and Context(digits).plus(long) == short)
