"""The order in which candidates are tried, and the best one so far."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from enum import IntEnum

from harness.engine.runs.selection import one_cell
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.errors import OutOfTime
from harness.intake.candidate import Candidate, Choice, Tried
from harness.intake.environments.guesses import Environments
from harness.intake.scripts.composer import Composer, flaw_of
from harness.intake.scripts.experiment import Experiment
from harness.intake.verify.false_positives import INCOMPLETE, why_it_does_not_count
from harness.intake.verify.repairs import Repairer
from harness.intake.write.case_files import as_case, case_files
from harness.model.results.run import CellResult
from harness.model.text.display import one_line
from harness.record import replace
from harness.system import machine
from harness.system.cancellation import Deadline

_SECONDS_FOR_AN_ATTEMPT = 120
_MOST_REPAIRS = 10
_ATTEMPTS_TO_CONFIRM = 3
_ATTEMPTS_IF_FLAKY = 8
_HASH_SEEDS = ("0", "1", "2", "3")
_TRIED_ELSEWHERE = 2  # how many of the best experiments go on to other environments
_BASES_TRIED_ON_BOTH = 2  # where the report is from another system than this
_ONLY_ON_WINDOWS = ("WinError", "DLL", ".dll", "OMP:")


class Progress(IntEnum):
    """How far an experiment got."""

    STAGED = 0  # it shows the symptom, which does not count
    NOT_RUN = 1
    ERROR = 2
    CLEAN = 3
    REPRODUCED = 4


class Search:
    """Tries experiments in their environments, and mends them, until one shows the symptom."""

    def __init__(
        self,
        trials: Trials,
        composer: Composer,
        environments: Environments,
        name: str,
        last_start: Deadline,
    ) -> None:
        self._trials = trials
        self._reading = composer.reading
        self._environments = environments
        self._repairer = Repairer(composer, trials.engine)
        self._name = name
        self._last_start = last_start
        # Each as far as it has been mended, and how far it got.
        self.standings: list[tuple[Experiment, Progress]] = []
        self.endings: dict[int, str] = {}  # the last of each, by its place in `standings`
        self._tried: list[Tried] = []
        self._unbuildable: set[object] = set()
        self._has_timed_out = False
        self._results: dict[object, CellResult] = {}  # by the experiment's and the base's identity
        self._fault: str | None = None
        self._blocked: set[int] = set()  # the places of those that need the network
        self.found: Candidate | None = None

    def add(self, experiments: Sequence[Experiment]) -> None:
        """Tries each in the likeliest environment, and the best of them in the others."""
        start = len(self.standings)
        self.standings += [(experiment, Progress.NOT_RUN) for experiment in experiments]
        places = [start + offset for offset, one in enumerate(experiments) if one.is_worth_trying]
        for number in itertools.count():
            has_tried = False
            for platform in self._platforms(experiments, number):
                for place in places:
                    has_tried |= self._try_with_repairs(place, platform, number)
                    if self.found:
                        return
                places = self._best_of(places)[:_TRIED_ELSEWHERE]
                places = [one for one in places if self.standings[one][0].is_runnable]
            if not has_tried:
                return

    def choice(self, stopped: str | None) -> Choice:
        tried = tuple(self._tried)
        if self.found:
            return Choice(self.found, True, tried, stopped, self._result_of(self.found))
        best, _ = self.standings[self._best_of(range(len(self.standings)))[0]]
        base = self._environments.of(best, self._reading.value("platform"))[0]
        timeout = _SECONDS_FOR_AN_ATTEMPT if self._has_timed_out else None
        candidate = Candidate(best, base, timeout)
        return Choice(candidate, False, tried, stopped, self._result_of(candidate), self._fault)

    def _result_of(self, candidate: Candidate) -> CellResult | None:
        return self._results.get((candidate.experiment.identity, candidate.base.identity))

    def _best_of(self, places: Sequence[int]) -> list[int]:
        def rank(place: int) -> tuple[bool, int]:
            experiment, progress = self.standings[place]
            return not experiment.is_runnable, -progress

        return sorted(places, key=rank)

    def _platforms(self, experiments: Sequence[Experiment], number: int) -> list[str | None]:
        """This machine's own comes first, since it is the fastest and most bugs show anywhere."""
        reported = self._reading.value("platform")
        if reported in (None, machine.PLATFORM):
            return [reported]
        if reported == "windows" and any(map(_needs_windows, experiments[:1])):
            return [reported]
        if reported != "macos" and number < _BASES_TRIED_ON_BOTH:
            both: list[str | None] = [machine.PLATFORM, reported]
            return both[::-1] if self._reading.conda else both  # conda's builds are for one system
        return [machine.PLATFORM]

    def _try_with_repairs(self, place: int, platform: str | None, number: int) -> bool:
        """Tries an experiment in its nth environment. False if it has fewer, or none can help."""
        experiment, reached = self.standings[place]
        for _ in range(_MOST_REPAIRS):
            bases = self._environments.of(experiment, platform)
            if number >= len(bases) or place in self._blocked:
                return False
            if bases[number].identity in self._unbuildable:
                return True
            candidate = Candidate(replace(experiment, flaw=None), bases[number])
            if self._last_start.has_passed:
                raise OutOfTime("the time ran out")
            trial = self._attempt(candidate)
            if trial.passes and number == 0:  # or another environment would get chance's credit
                trial = self._trials.confirm(trial)
            if trial.verdict == "unbuildable":
                self._unbuildable.add(candidate.base.identity)
            progress, objection = self._weigh(candidate, trial)
            self._record(place, candidate, trial, objection)
            if progress is Progress.REPRODUCED:
                self._settle(candidate, trial)
                return True
            mended = None if objection else self._repairer.mended(experiment, trial)
            if mended is None:
                break
            experiment = replace(mended, flaw=flaw_of(mended) if mended.script else None)
        if objection:
            self.standings[place] = replace(experiment, flaw=objection), progress
        elif progress is Progress.CLEAN:
            self.standings[place] = candidate.experiment, progress
        elif progress >= reached:
            self.standings[place] = experiment, progress
        return True

    def _weigh(self, candidate: Candidate, trial: Trial) -> tuple[Progress, str | None]:
        if trial.shows_bug:
            experiment = candidate.experiment
            objection = why_it_does_not_count(experiment, trial, self._reading)
            return (Progress.STAGED if objection else Progress.REPRODUCED), objection
        if trial.passes:
            return Progress.CLEAN, None
        return (Progress.ERROR if trial.result.attempts else Progress.NOT_RUN), None

    def _record(
        self, place: int, candidate: Candidate, trial: Trial, objection: str | None
    ) -> None:
        self._has_timed_out |= any(attempt.timed_out for attempt in trial.result.attempts)
        result = self._trials.to_store(trial)
        if objection != INCOMPLETE:
            self._results[candidate.experiment.identity, candidate.base.identity] = result
        if any(attempt.needs_network for attempt in result.attempts):
            self._blocked.add(place)
        if place in self._blocked or result.transient:
            self._fault = self._fault or result.reason
        tried = Tried(
            candidate.experiment.script_line,
            str(candidate.base),
            "does not count" if objection else trial.verdict,
            objection or one_line(trial.reason, 160),
        )
        self._tried.append(tried)
        stacks = [attempt.stack or attempt.printed or "" for attempt in trial.result.attempts]
        self.endings[place] = "\n".join([str(tried), *stacks[:1]])
        self._trials.note(f"tried {tried}")

    def _attempt(self, candidate: Candidate) -> Trial:
        """Through a case's files, so that what is tried is what would be written."""
        limited = Choice(replace(candidate, timeout=_SECONDS_FOR_AN_ATTEMPT))
        case = as_case(case_files(self._reading, limited), self._name)
        return self._trials.attempt(one_cell(case, self._trials.engine.world, []))

    def _settle(self, candidate: Candidate, trial: Trial) -> None:
        """Each step is kept as soon as it is made, since the time may run out at the next."""
        self.found = candidate
        if trial.is_quick and not trial.failed_to_install:
            self.found = self._made_steady(candidate, was_steady=not self._has_passed(candidate))

    def _has_passed(self, candidate: Candidate) -> bool:
        result = self._result_of(candidate)
        return result is not None and result.verdict == "flaky"

    def _made_steady(self, candidate: Candidate, *, was_steady: bool) -> Candidate:
        """A symptom that comes and goes often depends on the order of a set."""
        if was_steady and self._always_fails(candidate, _ATTEMPTS_TO_CONFIRM):
            return candidate
        for seed in _HASH_SEEDS:
            env = {**candidate.experiment.env, "PYTHONHASHSEED": seed}
            why = f"set PYTHONHASHSEED={seed}, without which the symptom comes and goes"
            seeded = replace(
                candidate, experiment=replace(candidate.experiment, env=env).repaired(why)
            )
            if self._always_fails(seeded, 1) and self._always_fails(seeded, _ATTEMPTS_IF_FLAKY):
                return seeded
        return replace(candidate, repeat=_ATTEMPTS_IF_FLAKY)

    def _always_fails(self, candidate: Candidate, attempts: int) -> bool:
        result = self._attempt(replace(candidate, repeat=attempts)).result
        return {attempt.outcome for attempt in result.attempts} == {"fail"}


def _needs_windows(experiment: Experiment) -> bool:
    has_status = bool(experiment.symptom and experiment.symptom.exit_code)
    return has_status or any(sign in experiment.quote for sign in _ONLY_ON_WINDOWS)
