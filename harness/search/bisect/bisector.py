"""The probes of one bisect: which value is tried when, until each edge is confirmed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

from harness.engine.core import FAULTS
from harness.engine.judge.verdicts import judge_fault
from harness.engine.trials.runner import Started, Trials
from harness.engine.trials.trial import Inconclusive, Trial
from harness.envs.backend import Variation
from harness.errors import Unbuildable
from harness.model.case.axis import Axes, Axis
from harness.model.case.definition import Cell
from harness.model.case.symptom import SAME_OUTPUT
from harness.model.results.lock import Lock
from harness.model.text.display import count, short_value
from harness.record import replace
from harness.search.baseline import first_look
from harness.search.bisect import algorithm
from harness.search.bisect.costs import BuildCosts
from harness.search.bisect.probes import Probes
from harness.search.bisect.ranges import Range, between, too_old_to_compile

# After so many faults the index is taken to be down, and is not asked about each remaining day.
_MOST_FAULTS = 8
_MOST_OTHER_LINES = 4
_TOO_OLD = "it is older than any wheel that fits. Start the range there to try it"


def _outcome(trial: Trial) -> tuple[str | None, str, str]:
    return trial.result.lock, trial.verdict, trial.reason


class Bisector:
    """Chooses and runs the probes of one bisect, along one line of history at a time.

    A point is the index of a value in that line, `range`. Trials are kept by label, since
    lines share releases, and the points move when yanked releases join.
    """

    def __init__(self, trials: Trials, base: Cell, values: Range, *, everything: bool) -> None:
        self.base = base
        self.values = values
        self.lines = values.lines()
        self._line = 0
        self.tried: dict[str, Trial] = {}
        self._trials = trials
        self._everything = everything
        self._variation = Variation(changed=values.axis.key, may_force=())
        self._start: str | None = None  # a label that fails
        self._too_old: list[str] = []
        self._is_calibrated = False
        self._repeats: tuple[Trial, Started[None]] | None = None  # of the base, until they count
        self._probes = Probes(trials, self.probe)
        self._confirmed: set[str] = set()
        self._announced: set[str] = set()
        self._steps_left: int | None = None
        self._costs = BuildCosts(values, trials.engine)
        self._choose: Callable[[algorithm.Known, str | None], int | None] = self._from_a_failure

    @property
    def range(self) -> Range:
        """The line that is being searched."""
        return self.lines[self._line]

    @property
    def known(self) -> algorithm.Known:
        return self.known_on(self.range)

    def known_on(self, line: Range) -> algorithm.Known:
        points = {label: point for point, label in enumerate(line.labels)}
        return {
            points[label]: one.shows_bug for label, one in self.tried.items() if label in points
        }

    def from_the_base(self) -> None:
        """Searches the base's own line in both directions, and then how the other lines end."""
        self._probes.forget()
        self._begin()
        own = self._line
        self._search(own, self._from_a_failure)
        for number in self._other_lines(own):
            has_failure = any(trial.shows_bug for trial in self.tried.values())
            if self._everything or not has_failure:
                self._search(number, self._from_a_failure)
            elif self._is_worth_a_look(number):
                self._search(number, self._from_the_tip)

    def _other_lines(self, own: int) -> list[int]:
        others = [number for number in range(len(self.lines)) if number != own]
        return others if self._everything else others[:_MOST_OTHER_LINES]

    def among_failures(self, samples: int) -> None:
        """Tries so many values between failing ones, since a bug may have gone and come back."""
        self._probes.forget()
        while samples > 0 and (batch := self._next_samples(min(samples, self._trials.engine.jobs))):
            samples -= len(batch)
            self._trials.each([label for _, label in batch], self.probe)  # which are remembered
            for number, label in batch:
                self._search(number, partial(self._from_a_sample, label))

    def _next_samples(self, most: int) -> list[tuple[int, str]]:
        """The next values to try if each of them fails too, with the numbers of their lines."""
        lines_of: dict[str, int] = {}
        for number, line in enumerate(self.lines):
            known = dict(self.known_on(line))
            while (
                len(lines_of) < most and (point := algorithm.next_among_failures(known)) is not None
            ):
                known[point] = True
                lines_of.setdefault(line.labels[point], number)
        return [(number, label) for label, number in lines_of.items()]

    def between_ends(self) -> None:
        """Searches only between the range's ends, after another search has calibrated."""
        self._is_calibrated = True
        self._search(0, self._from_the_ends)

    def beyond_the_edges(self) -> Iterator[tuple[str, Range]]:
        """Each stretch that passes, with its value next to a failure. Not one of a single value."""
        for line in self.lines:
            gaps = algorithm.gaps(self.known_on(line))
            for place, gap in enumerate(gaps):
                end = gaps[place + 1].before + 1 if place + 1 < len(gaps) else None
                labels = (
                    line.labels[: gap.before + 1] if gap.broke else line.labels[gap.after : end]
                )
                if len(labels) > 1 and not (gap.broke and place):  # the gap before it gave that one
                    yanked = between(line.yanked, labels[0], labels[-1])
                    is_open = line.is_open_below and gap.broke
                    rest = replace(line, labels=labels, yanked=yanked, is_open_below=is_open)
                    yield line.labels[gap.passing], rest

    def _begin(self) -> None:
        """Starts from the base cell, if that fails."""
        try:
            resolution = self._trials.engine.resolve(self.base)
        except FAULTS:
            return
        self._variation = replace(self._variation, may_force=resolution.forced)
        if self.base.python_is_default:  # or each day would choose its own
            self.base = self.base.with_axis("python", resolution.lock.interpreter.minor)
        lock = resolution.lock
        self._costs.learn_from(lock)
        self._too_old = too_old_to_compile(self._trials.engine, self.base, self.values, lock)
        if self._too_old:
            releases = count(len(self._too_old), "release")
            self._trials.note(f"passing over {releases} from before the first wheel that fits")
        own = lock.by_axis.get(self.values.axis.bare_key)
        holding = (n for n, line in enumerate(self.lines) if own and own.version in line.labels)
        self._line = next(holding, 0)
        self._choose = self._from_a_failure
        with self._scouting(lock):
            base = first_look(self._trials, self.base, resolution)
            if base.shows_bug:
                self._calibrate_meanwhile(base)
                self._start = self.range.label_of(base.result)

    @contextmanager
    def _scouting(self, lock: Lock) -> Iterator[None]:
        """While the base is tried, another core searches as if it had failed already.

        The search itself then finds those results remembered. They are remembered by their
        symptom, so with one that is still to be learnt they would be lost.
        """
        own = lock.by_axis.get(self.range.axis.bare_key)
        has_a_use = (
            self._trials.engine.jobs > 1 and self.base.case.symptoms and not self._costs.compiles
        )
        if not (has_a_use and own and own.label in self.range.labels):
            yield
            return
        is_over = threading.Event()

        def scout() -> None:
            known: dict[int, bool | None] = {self.range.labels.index(own.label): True}
            while (
                not is_over.is_set()
                and (point := self._from_a_failure(known, own.label)) is not None
            ):
                known[point] = self.probe(self.range.labels[point]).shows_bug

        self._trials.start(scout)
        try:
            yield
        finally:
            is_over.set()

    def _calibrate_meanwhile(self, failing: Trial) -> None:
        """Repeats the failure on an idle core, while the search takes the bug for steady."""
        if not failing.cell.case.symptoms or self._trials.engine.jobs == 1:
            self._calibrate(failing)
            return
        self._is_calibrated = True
        self._repeats = failing, self._trials.start(partial(self._trials.repeat, failing))

    def _await_the_repeats(self) -> bool:
        """Whether they show the bug to be flaky, so that each pass must be tried again."""
        if self._repeats is None:
            return False
        failing, _ = self._repeats
        self._trials.calibrate(failing)
        self._repeats = None
        if self._trials.rate.is_flaky:
            self._calibrate(failing)
        return self._trials.rate.is_flaky

    def _calibrate(self, failing: Trial) -> None:
        """What passed before the symptom and its rate were known must be tried again."""
        had_symptom = failing.cell.case.symptoms or self._trials.learnt
        self._trials.calibrate(failing)
        self._is_calibrated = True
        self._probes.forget()
        self._confirmed.clear()
        for label, trial in list(self.tried.items()):
            if trial.passes or not had_symptom:
                del self.tried[label]

    def _is_worth_a_look(self, number: int) -> bool:
        """The newest release's line is, and so is one that was maintained since the bug."""
        line = self.lines[number]
        days = self.values.days
        failing = [days.get(label, "") for label, trial in self.tried.items() if trial.shows_bug]
        return bool(line.labels) and (number == 0 or days.get(line.labels[-1], "") >= min(failing))

    def _next(self, known: algorithm.Known, start: str | None) -> int | None:
        point = self._choose(known, start)
        if point is None or self._everything or not self._costs.compiles:
            return point
        if self._choose == self._from_a_failure:
            point = algorithm.short_of_the_end(point, len(self.range.labels), known)
        return algorithm.cheapest(point, known, self._costs.work)

    def _from_the_ends(self, known: algorithm.Known, _: str | None) -> int | None:
        return self._these_then_gaps([len(self.range.labels) - 1, 0], known)

    def _from_a_sample(self, label: str, known: algorithm.Known, _: str | None) -> int | None:
        return self._these_then_gaps([self.range.labels.index(label)], known)

    def _from_the_tip(self, known: algorithm.Known, start: str | None) -> int | None:
        """The line's last release, and the one that it had on the day of the failing release."""
        days, labels = self.values.days, self.range.labels
        day = days.get(start or "", "")
        of_that_day = [point for point, label in enumerate(labels) if days.get(label, "") <= day]
        return self._these_then_gaps([*range(len(labels))[-1:], *of_that_day[-1:]], known)

    def _these_then_gaps(self, points: list[int], known: algorithm.Known) -> int | None:
        untried = [point for point in points if point not in known]
        return untried[0] if untried else algorithm.next_in_a_gap(known, self.range.leaps)

    def _from_a_failure(self, known: algorithm.Known, start: str | None) -> int | None:
        first = list(self._hints(start)) if start in self.range.labels else []
        size = len(self.range.labels)
        leaps = self.range.leaps
        if self.range.is_of_releases and not self._everything:
            known = algorithm.with_hopeless(known, self._errors())
        return algorithm.next_point(
            size, known, first=first, leaps=leaps, everything=self._everything
        )

    def _errors(self) -> dict[int, str]:
        """How the script broke off, at each point where it did."""
        trials = enumerate(map(self.tried.get, self.range.labels))
        return {point: one.reason for point, one in trials if one and one.is_broken_off}

    def _hints(self, start: str) -> Iterator[int]:
        """The failure; on each side, the nearest value that passed in a stored run; the neighbour.

        Many reports are about the first bad release, and one probe shows that.
        """
        labels = self.range.labels
        here = labels.index(start)
        yield here
        passed = [labels.index(one) for one in self._passed_before if one in labels]
        yield from sorted(point for point in passed if point < here)[-1:]
        yield from sorted(point for point in passed if point > here)[:1]
        if self.range.is_of_releases and here > 0:
            yield here - 1

    @cached_property
    def _passed_before(self) -> set[str | None]:
        """The values that passed in stored runs of cells like the base."""
        others = self._other_axes(self.base.axes)
        stored = self._trials.stored_passes(self.base.case)
        return {self.range.label_of(one) for one in stored if self._other_axes(one.axes) == others}

    def _other_axes(self, axes: Axes) -> Axes:
        """Less the day and the Python, which often move with a release."""
        moving = (self.range.axis.bare_key, "as_of", "python")
        return {key: one for key, one in axes.items() if Axis.parse(key).bare_key not in moving}

    def _search(
        self, line: int, choose: Callable[[algorithm.Known, str | None], int | None]
    ) -> None:
        self._line, self._choose = line, choose
        self._narrow()
        while self._await_the_repeats() or self._admit_yanked():
            self._narrow()

    def _narrow(self) -> None:
        while (point := self._next(self.known, self._start)) is not None:
            label = self.range.labels[point]
            trial = self._infer(label) or self._try(point)
            self.tried[label] = trial
            if trial.shows_bug and not self._is_calibrated:
                self._calibrate(trial)
                self._start = label
                continue
            self._probes.end_all_but(self._wanted(self._next(self.known, self._start)))
            self._confirm_edges()
            if label in self._probes and not self._everything:
                self._note_progress()

    def _note_progress(self) -> None:
        known = self.known
        left = algorithm.steps_left(len(self.range.labels), known)
        if left != self._steps_left and self._next(known, self._start) is not None:
            self._trials.note(f"about {count(left, 'step')} left")
        self._steps_left = left

    def _infer(self, day: str) -> Trial | None:
        """A day between two days of one lock has that lock too."""
        earlier = [other for other in self.tried if other < day]
        later = [other for other in self.tried if other > day]
        if not (self.range.is_of_days and earlier and later):
            return None
        low = self.tried[max(earlier)]
        high = self.tried[min(later)]
        if _outcome(low) != _outcome(high):
            return None
        if low.met_a_fault:  # which says nothing of another day
            faults = sum(trial.met_a_fault for trial in self.tried.values())
            if faults < _MOST_FAULTS:
                return None
        return replace(low, cell=self.range.cell(self.base, day))

    def _try(self, point: int) -> Trial:
        """Idle cores go to the points that may come next."""
        label, *ahead = self._wanted(point)
        if label in self._too_old:  # there may be dozens, and one note has told of them all
            return self.probe(label)
        probe = self._probes.start(label)
        for other in ahead:
            is_repeating = self._repeats is not None and not self._repeats[1].future.done()
            has_room = len(self._probes.under_way) + is_repeating < self._trials.engine.jobs
            if has_room and self._costs.compiles is False:
                self._probes.start(other)
        return self._trials.show(probe.future.result())

    def _wanted(self, point: int | None) -> list[str]:
        """A point's label, and then those of the points that may follow it, the likelier first.

        None follows a point that may end the search: it usually does, and repeats need the cores.
        """
        if point is None:
            return []
        futures = algorithm.likelier_first(point, self.known, self.range.leaps)
        ahead = [self._next(known, self._start) for known in futures if self._is_calibrated]
        points = [point] if None in ahead else [point, *ahead]
        return [self.range.labels[one] for one in points if one is not None]

    def probe(self, label: str) -> Trial:
        cell = self.range.cell(self.base, label)
        if label in self._too_old:
            return Trial(cell, None, judge_fault(cell, Unbuildable(_TOO_OLD)))
        trial = self._trials.attempt(cell, self._variation)
        if trial.resolution:
            self._costs.learn_from(trial.resolution.lock)
        if self.range.is_of_days and trial.resolution:
            day = trial.resolution.as_of
            if day != cell.axes["as_of"]:
                too_early = Inconclusive(f"nothing fits before {day}", stored_as="unbuildable")
                return replace(trial, inconclusive=too_early)
        return trial

    def _admit_yanked(self) -> bool:
        """Takes in the yanked releases inside an edge, or all if there is no edge. False if none.

        A release is often yanked for the very bug that is being searched for.
        """
        labels = self.range.labels
        left_out = [version for version in self.range.yanked if version not in labels]
        gaps = algorithm.gaps(self.known)
        wanted = left_out if not gaps and self._choose == self._from_a_failure else []
        for gap in gaps:
            wanted += between(left_out, labels[gap.before], labels[gap.after])
        self.lines = [
            line.admitting([one for one in wanted if one in line.yanked]) for line in self.lines
        ]
        return bool(wanted)

    def _confirm_edges(self) -> None:
        """Each edge that can be narrowed no further is tried again on its passing side."""
        labels = self.range.labels
        if algorithm.closed_gaps(self.known):
            self._await_the_repeats()
        while gap := next(filter(self._is_unconfirmed, algorithm.closed_gaps(self.known)), None):
            self._confirm(labels[gap.passing])
        for gap in algorithm.closed_gaps(self.known):
            ends = " and ".join(map(short_value, (labels[gap.before], labels[gap.after])))
            if ends not in self._announced:
                self._announced.add(ends)
                change = "broke" if gap.broke else "fixed"
                if SAME_OUTPUT in self.base.case.symptoms:
                    change = "the output changes"
                self._trials.note(f"found: {change} between {ends}")

    def _is_unconfirmed(self, gap: algorithm.Gap) -> bool:
        """Each pass of a flaky bug has been repeated already."""
        is_confirmed = self.range.labels[gap.passing] in self._confirmed
        return not is_confirmed and not self._trials.rate.is_flaky

    def _confirm(self, label: str) -> None:
        self._confirmed.add(label)
        if self._choose == self._from_a_failure and self._trials.engine.jobs > 1:
            # Another line's end comes next. Its environment is built beside the repeats.
            lines = filter(self._is_worth_a_look, self._other_lines(self._line))
            tips = [self.lines[number].labels[-1] for number in lines]
            for tip in [one for one in tips if one not in self.tried][:1]:
                self._probes.start(tip)
        again = self._trials.confirm(self.tried[label])
        if again.shows_bug:
            self._trials.suspect_flakiness()
            self._calibrate(again)
        elif not again.passes:
            self._withdraw(self.tried[label], self._trials.show(again))

    def _withdraw(self, passed: Trial, again: Trial) -> None:
        """Takes back a pass, with those of the other days that have its lock."""
        for label, trial in self.tried.items():
            if _outcome(trial) == _outcome(passed):
                self.tried[label] = replace(again, cell=trial.cell)
