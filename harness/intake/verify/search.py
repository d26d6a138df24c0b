"""The order in which candidates are tried, and the one with the best evidence so far."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import partial

from harness.engine.judge.interference import may_be_a_failed_request
from harness.engine.trials.trial import Trial
from harness.intake.candidate import Candidate, Choice, Tried
from harness.intake.environments.base import Base
from harness.intake.environments.guesses import Environments
from harness.intake.extract.symptoms.mention import Mention
from harness.intake.scripts.composer import flaw_of
from harness.intake.scripts.experiment import Experiment
from harness.intake.scripts.programs import with_its_last_value_shown
from harness.intake.verify.contrast import Contrast, OtherRun
from harness.intake.verify.false_positives import INCOMPLETE, NO_CONTRAST, why_it_does_not_count
from harness.intake.verify.observation import Effect
from harness.intake.verify.quotes import Quotes
from harness.intake.verify.repairs import Repairer
from harness.intake.verify.runner import SECONDS_FOR_AN_ATTEMPT, CandidateRunner
from harness.intake.verify.submitted import FAILED_ASSERTION, symptom_to_take
from harness.model.answer.evidence import Failure
from harness.model.case.hosts import describe_blocked
from harness.model.results.run import CellResult
from harness.model.results.verdict import describe_raised
from harness.model.text.display import one_line
from harness.model.text.tracebacks import calls_of
from harness.record import Record, replace
from harness.system import machine

_MOST_REPAIRS = 10
_MOST_READINGS = 4  # of one program's run
_TRIED_ELSEWHERE = 2  # how many of the best experiments of each kind go on to other environments
_BASES_TRIED_ON_BOTH = 2  # where the report is from another system than this
_ONLY_ON_WINDOWS = ("WinError", "DLL", ".dll", "OMP:")
_NOTHING_MENTIONED = "it shows no failure or changed result that the report mentions"


class Progress(IntEnum):
    """How far an experiment got."""

    STAGED = 0  # it shows the symptom, which does not count
    NOT_RUN = 1
    ERROR = 2
    CLEAN = 3
    SHOWN = 4


class Standing(Record, eq=False):
    """An experiment as far as it has been mended, and how it has fared."""

    experiment: Experiment
    places: Iterator[tuple[str | None, int]]  # to try it in: a platform, and its nth environment
    progress: Progress = Progress.NOT_RUN
    ending: str = ""  # of its last run
    is_done: bool = False  # no other environment can help it

    @property
    def is_a_slip(self) -> bool:
        """Whether a writer's script only ever broke off, which says nothing of the report."""
        return self.experiment.author == "writer" and self.progress is Progress.ERROR


class Search:
    """Tries experiments in their environments, and mends them, until the evidence is enough."""

    def __init__(
        self,
        runner: CandidateRunner,
        environments: Environments,
        on_enough: Callable[[Choice], None],
    ) -> None:
        """`on_enough` is told at once of the first candidate that reproduces the report."""
        self._on_enough = on_enough
        self._is_brief = runner.is_brief
        self._runner = runner
        self._trials = runner.trials
        self._reading = runner.composer.reading
        self._environments = environments
        self._repairer = Repairer(runner.composer, runner.trials.engine)
        self.standings: list[Standing] = []
        self.best: Choice | None = None  # of those that showed their symptom
        self._tried: list[Tried] = []
        self._unbuildable: set[object] = set()
        self._has_timed_out = False
        self._results: dict[object, CellResult] = {}  # by the experiment's and the base's identity
        self._fault: str | None = None
        self._blocked_hosts: tuple[str, ...] | None = None
        self._lacks_a_file = False
        self._platforms_run: set[str] = set()

    def add(self, experiments: Sequence[Experiment]) -> None:
        """Tries each in its likeliest environment."""
        new = [Standing(one, self._places(one)) for one in experiments]
        self.standings += new
        self._advance([one for one in new if one.experiment.is_worth_trying])

    def try_other_environments(self) -> None:
        """Gives the most promising experiments the rest of their environments."""
        while not self._is_enough:
            hopeful = [
                one for one in self._best_first() if not (one.is_done or one.experiment.flaw)
            ]
            programs = [one for one in hopeful if one.experiment.is_program]
            submitted = [one for one in hopeful if one.experiment.author != "reporter"]
            read = [one for one in hopeful if one.experiment.symptom and one not in submitted]
            chosen = [*submitted[-1:], *programs[:_TRIED_ELSEWHERE], *read[:_TRIED_ELSEWHERE]]
            if not self._advance(chosen) or self._is_brief:
                return

    def run_the_nearest(self) -> None:
        """With no symptom to look for, an answer can still say what the report's code does."""
        experiment = self.choice(None).candidate.experiment
        if experiment.is_program and experiment.is_worth_trying and not self._has_given_up:
            platform, *_ = self._platforms(experiment, 0)
            candidate = Candidate(experiment, self._environments.of(experiment, platform)[0])
            trial = self._runner.attempt(candidate)
            self._results[_identity(candidate)] = self._trials.to_store(trial)

    def choice(self, stopped: str | None) -> Choice:
        if self.best:
            return replace(self.best, tried=tuple(self._tried), stopped=stopped)
        nearest = next(one for one in self._best_first() if not one.is_a_slip).experiment
        if nearest.is_program:
            nearest = with_its_last_value_shown(nearest)
        reported = self._reading.value("platform")
        timeout = SECONDS_FOR_AN_ATTEMPT if self._has_timed_out else None
        bases = [
            self._environments.of(nearest, one)[0]
            for one in (reported, *self._platforms(nearest, 0))
        ]
        candidates = [Candidate(nearest, base, timeout) for base in bases]
        # The case keeps the reporter's system, even if only this machine's could run it.
        ran = [one for one in map(self._result_of, candidates) if one and one.attempts]
        cell = next(iter(ran), self._result_of(candidates[0]))
        return replace(
            Choice(candidates[0], False, tuple(self._tried), stopped, cell, self._fault),
            blocked_hosts=self._blocked_hosts,
            lacks_a_file=self._lacks_a_file,
            platforms=tuple(self._platforms_run),
        )

    @property
    def _has_given_up(self) -> bool:
        """On the reporter's scripts, which need what no release will give them."""
        return self._blocked_hosts is not None or (self._is_brief and self._lacks_a_file)

    @property
    def _is_enough(self) -> bool:
        return bool(self.best and self.best.evidence and self.best.evidence.is_enough)

    @property
    def _has_contrast(self) -> bool:
        return bool(self.best and self.best.evidence and self.best.evidence.contrast)

    def _result_of(self, candidate: Candidate) -> CellResult | None:
        return self._results.get(_identity(candidate))

    def _best_first(self) -> list[Standing]:
        def rank(standing: Standing) -> tuple[bool, bool, int]:
            experiment = standing.experiment
            is_whole = bool(experiment.script or experiment.command) and not experiment.flaw
            return not experiment.is_runnable, not is_whole, -standing.progress

        return sorted(self.standings, key=rank)

    def _advance(self, standings: Sequence[Standing]) -> bool:
        """Tries each in its next environment. False if none has another."""
        has_tried = False
        for standing in standings:
            # A report often shows a rightful exception beside its bug. Only a contrast tells which.
            if self._has_contrast or (self._is_enough and standing.experiment.is_read):
                break
            if self._has_given_up and standing.experiment.author == "reporter":
                continue
            has_tried |= self._try_with_repairs(standing, *next(standing.places))
        return has_tried

    def _places(self, experiment: Experiment) -> Iterator[tuple[str | None, int]]:
        for number in itertools.count():
            yield from ((platform, number) for platform in self._platforms(experiment, number))

    def _platforms(self, experiment: Experiment, number: int) -> list[str | None]:
        """This machine's own comes first, since it is the fastest and most bugs show anywhere."""
        reported = self._reading.value("platform")
        if "platform" in experiment.axes:
            return [experiment.axes["platform"]]
        if reported in (None, machine.PLATFORM):
            return [reported]
        if reported == "windows" and any(map(_needs_windows, self._reading.failures[:1])):
            return [reported]
        if reported != "macos" and number < _BASES_TRIED_ON_BOTH:
            both: list[str | None] = [machine.PLATFORM, reported]
            return both[::-1] if self._reading.conda else both  # conda's builds are for one system
        return [machine.PLATFORM]

    def _try_with_repairs(self, standing: Standing, platform: str | None, number: int) -> bool:
        """Tries an experiment in its nth environment. False if it has fewer, or none can help."""
        experiment = standing.experiment
        for _ in range(_MOST_REPAIRS):
            bases = self._environments.of(experiment, platform)
            if number >= len(bases) or standing.is_done:
                return False
            if bases[number].identity in self._unbuildable:
                return True
            candidate = Candidate(replace(experiment, flaw=None), bases[number])
            if experiment.is_program:
                others = partial(self._environments.to_compare_with, candidate.base)
                with self._runner.preparing(candidate, others):
                    mended = self._observe(standing, candidate)
            else:
                mended = self._attempt(standing, candidate, repeats_a_pass=number == 0)
            if mended is None:
                break
            is_reporters = mended.script and mended.author == "reporter"
            experiment = replace(mended, flaw=flaw_of(mended) if is_reporters else None)
        return True

    def _observe(self, standing: Standing, program: Candidate) -> Experiment | None:
        """Runs a program, and tries each symptom that this suggests. Or else gives a repair."""
        trial, effects = self._runner.observe(program)
        quotes = Quotes(self._reading)
        unmentioned = [one for one in effects if one.raised and not quotes.mention_of(one.raised)]
        first = next((one for one in effects if one.raised), Effect())
        if (
            first.raised
            and trial.result.blocked_hosts
            and (first in unmentioned or may_be_a_failed_request(first.raised))
        ):
            self._record(standing, program, _as_blocked(trial))
            return None
        if mended := self._repairer.mended(program.experiment, trial, unmentioned):
            return mended

        def on_release(base: Base) -> OtherRun:
            subject = base.subject or ""
            good = self._reading.other_versions(subject, worked=True)
            self._trials.note(f"comparing with {base}")
            _, effects = self._runner.observe(replace(program, base=base))
            return OtherRun(effects, is_called_good=base.packages[subject] in good)

        others = self._environments.to_compare_with(program.base, trial.result.installed)
        is_named = program.base.subject in self._reading.packages or self._reading.day
        is_sure = bool(is_named) and not program.base.guess
        contrast = Contrast(program.experiment, effects, self._reading, is_sure=is_sure)
        seen = set()
        for experiment in contrast.experiments(self._runner.on_each(others, on_release)):
            if experiment.identity not in seen:
                seen.add(experiment.identity)
                self._confirm(standing, replace(program, experiment=experiment))
            if standing.is_done or len(seen) == _MOST_READINGS:
                return None

        raised = first.raised
        if trial.passes:
            reason = f"{describe_raised(raised)}; " if raised else ""
            ending = replace(trial.result, verdict="error" if raised else "pass")
            trial = replace(trial, result=replace(ending, reason=reason + _NOTHING_MENTIONED))
        self._record(standing, program, trial)
        standing.is_done |= any(one.lacks_something for one in effects[-1:] if one in unmentioned)
        self._lacks_a_file |= first.lacks_a_file
        return None

    def _confirm(self, standing: Standing, observed: Candidate) -> None:
        """Tries a symptom that was just observed. If it is gone, it may hang on the hash seed."""
        if self._runner.attempt(observed).passes:
            observed = self._runner.with_a_seed(observed) or observed
        self._attempt(standing, observed)

    def _attempt(
        self, standing: Standing, candidate: Candidate, *, repeats_a_pass: bool = False
    ) -> Experiment | None:
        """Tries a candidate, and keeps it if its evidence is the best. Or else gives a repair."""
        trial = self._runner.attempt(candidate)
        if trial.shows_bug and not candidate.experiment.symptom:
            symptom = symptom_to_take(candidate.experiment, trial, self._reading)
            experiment = replace(candidate.experiment, symptom=symptom or FAILED_ASSERTION)
            candidate = replace(candidate, experiment=experiment)
            trial = self._runner.attempt(candidate)
        if trial.passes and repeats_a_pass:  # or another environment would get chance's credit
            trial = self._trials.confirm(trial)

        experiment = candidate.experiment
        objection = trial.shows_bug and why_it_does_not_count(experiment, trial, self._reading)
        if objection != INCOMPLETE:
            self._results[_identity(candidate)] = self._trials.to_store(trial)
        self._record(standing, candidate, trial, objection or None)
        if trial.shows_bug and not objection:
            self._settle(candidate, trial)
        if trial.shows_bug or not trial.result.attempts:
            return None
        last = trial.result.attempts[-1]
        ending = Effect(raised=last.disrupting_exception, calls=tuple(calls_of(last)))
        mended = self._repairer.mended(experiment, trial, [ending])
        standing.is_done |= ending.lacks_something and not mended
        self._lacks_a_file |= ending.lacks_a_file
        return mended

    def _record(
        self, standing: Standing, candidate: Candidate, trial: Trial, objection: str | None = None
    ) -> None:
        attempts = trial.result.attempts
        verdict = "does not count" if objection else trial.verdict
        reason = objection or one_line(trial.reason, 160)
        tried = Tried(candidate.experiment.script_line, str(candidate.base), verdict, reason)
        self._tried.append(tried)
        self._trials.note(f"tried {tried}")
        if trial.verdict == "unbuildable":
            self._unbuildable.add(candidate.base.identity)
        needs_network = any(attempt.needs_network for attempt in attempts)
        if needs_network:
            self._blocked_hosts = trial.result.blocked_hosts
        if attempts:
            self._platforms_run.add(trial.cell.axes["platform"])
        if needs_network or trial.result.transient:
            self._fault = self._fault or trial.result.reason
        timed_out = any(attempt.timed_out for attempt in attempts)
        self._has_timed_out |= timed_out

        was_program = standing.experiment.is_program
        standing.is_done = needs_network or bool(trial.shows_bug) or (timed_out and was_program)
        outputs = [attempt.stack or attempt.printed or "" for attempt in attempts[:1]]
        standing.ending = "\n".join([str(tried), *outputs])
        progress = _progress(trial, objection)
        if objection == NO_CONTRAST:
            self._forget_the_guess(standing, candidate)
        elif objection:
            standing.experiment = replace(candidate.experiment, flaw=objection)
            standing.progress = progress
        elif progress >= standing.progress and not (
            was_program and candidate.experiment.symptom and not trial.shows_bug
        ):
            experiment = candidate.experiment
            is_doubtful = progress < Progress.CLEAN and experiment.author == "reporter"
            flaw = flaw_of(experiment) if is_doubtful and experiment.script else None
            standing.experiment, standing.progress = replace(experiment, flaw=flaw), progress

    def _forget_the_guess(self, standing: Standing, candidate: Candidate) -> None:
        """The result is as the report shows it, and may well be right."""
        del self._results[_identity(candidate)]
        standing.experiment = replace(candidate.experiment, symptom=None, healthy=())
        standing.progress = Progress.SHOWN

    def _settle(self, candidate: Candidate, trial: Trial) -> None:
        """Each step is kept as soon as it is made, since the time may run out at the next."""
        cell = self._trials.to_store(trial)
        failure = Failure(trial.cell.case, cell)
        experiment = candidate.experiment
        assert experiment.symptom
        if experiment.author != "reporter":
            is_quoted = Quotes(self._reading).holds(experiment.symptom, cell.first_failure)
            candidate = replace(candidate, experiment=replace(experiment, is_quoted=is_quoted))
        found = Choice(
            candidate, True, cell=cell, evidence=failure.graded(candidate.experiment.is_quoted)
        )
        self._keep(found)

        can_be_right = experiment.healthy or not experiment.symptom.is_text
        is_worth_seeking = experiment.differs_elsewhere or not found.is_beyond_doubt
        if is_worth_seeking and can_be_right and failure.may_have_contrast:
            others = self._environments.to_compare_with(candidate.base, cell.installed)
            if right := self._runner.right_cell(candidate, trial, others):
                evidence = replace(failure.graded(candidate.experiment.is_quoted), contrast=True)
                found = replace(found, evidence=evidence, right_cell=right)
                self._keep(found)
        is_cheap = trial.is_quick and not (trial.failed_to_install or self._is_brief)
        if self.best is found and is_cheap:
            steady = self._runner.made_steady(candidate, has_passed=cell.verdict == "flaky")
            is_same_cell = steady.experiment == candidate.experiment
            self.best = replace(found, candidate=steady, cell=cell if is_same_cell else None)

    def _keep(self, found: Choice) -> None:
        if self.best is None or found.strength > self.best.strength:
            was_enough, self.best = self._is_enough, found
            if self._is_enough and not was_enough:
                self._on_enough(self.choice(None))


def _identity(candidate: Candidate) -> object:
    return candidate.experiment.identity, candidate.base.identity


def _as_blocked(trial: Trial) -> Trial:
    """The observer goes on after an exception, so the engine took the attempt for a pass."""
    result = trial.result
    attempts = tuple(replace(attempt, needs_network=True) for attempt in result.attempts)
    reason = describe_blocked(result.blocked_hosts)
    return replace(trial, result=replace(result, verdict="error", reason=reason, attempts=attempts))


def _progress(trial: Trial, objection: str | None) -> Progress:
    if trial.shows_bug:
        return Progress.STAGED if objection else Progress.SHOWN
    if trial.passes:
        return Progress.CLEAN
    return Progress.ERROR if trial.result.attempts else Progress.NOT_RUN


def _needs_windows(mention: Mention) -> bool:
    return bool(mention.symptom.exit_code) or any(one in mention.quote for one in _ONLY_ON_WINDOWS)
