"""The order in which candidates are tried, and the best one so far."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from enum import IntEnum

from harness.engine.runs.selection import one_cell
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.intake.candidate import Candidate, Choice, Tried
from harness.intake.environments.guesses import Environments
from harness.intake.scripts.composer import Composer, flaw_of
from harness.intake.scripts.experiment import Experiment
from harness.intake.verify.false_positives import why_it_does_not_count, why_staged
from harness.intake.verify.repairs import Repairer
from harness.intake.write.case_files import case_files
from harness.model.case.definition import CASE_FILE
from harness.model.text.display import one_line
from harness.record import replace
from harness.system import machine
from harness.workspace.cases.reader import read_case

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
    def __init__(
        self,
        trials: Trials,
        composer: Composer,
        environments: Environments,
        name: str,
    ) -> None:
        self._trials = trials
        self._reading = composer.reading
        self._environments = environments
        self._repairer = Repairer(composer, trials.engine)
        self._name = name
        # Each as far as it has been mended, and how far it got.
        self.standings: list[tuple[Experiment, Progress]] = []
        self.endings: dict[int, str] = {}  # the last of each, by its place in `standings`
        self._tried: list[Tried] = []
        self._unbuildable: set[object] = set()
        self._has_timed_out = False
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
            return Choice(self.found, reproduced=True, tried=tried, stopped=stopped)
        best, _ = self.standings[self._best_of(range(len(self.standings)))[0]]
        base = self._environments.of(best, self._reading.value("platform"))[0]
        timeout = _SECONDS_FOR_AN_ATTEMPT if self._has_timed_out else None
        return Choice(
            Candidate(best, base, timeout), reproduced=False, tried=tried, stopped=stopped
        )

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
        """In its environment of this number. False if it has no more."""
        experiment, reached = self.standings[place]
        for _ in range(_MOST_REPAIRS):
            bases = self._environments.of(experiment, platform)
            if number >= len(bases):
                return False
            if bases[number].identity in self._unbuildable:
                return True
            candidate = Candidate(replace(experiment, flaw=None), bases[number])
            trial = self._attempt(candidate)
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
        if trial.evidence:
            experiment = candidate.experiment
            objection = why_staged(experiment)
            objection = objection or why_it_does_not_count(experiment, trial, self._reading)
            return (Progress.STAGED if objection else Progress.REPRODUCED), objection
        if trial.passes:
            return Progress.CLEAN, None
        return (Progress.ERROR if trial.result.attempts else Progress.NOT_RUN), None

    def _record(
        self, place: int, candidate: Candidate, trial: Trial, objection: str | None
    ) -> None:
        self._has_timed_out |= any(attempt.timed_out for attempt in trial.result.attempts)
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

    def _attempt(self, candidate: Candidate, **axes: str) -> Trial:
        """Through a case's files, so that what is tried is what would be written."""
        engine = self._trials.engine
        limited = Choice(replace(candidate, timeout=_SECONDS_FOR_AN_ATTEMPT))
        with engine.store.scratch() as folder:
            for filename, text in case_files(self._reading, limited).items():
                (folder / filename).write_text(text, "utf-8")
            case = read_case(folder / CASE_FILE, self._name)
            return self._trials.attempt(one_cell(case, engine.world, list(axes.items())))

    def _settle(self, candidate: Candidate, trial: Trial) -> None:
        """Each step is kept as soon as it is made, since the time may run out at the next."""
        self.found = candidate
        self.found = self._with_checked_health(candidate)
        if trial.is_quick and not trial.failed_to_install:
            self.found = self._made_steady(self.found)

    def _made_steady(self, candidate: Candidate) -> Candidate:
        """A symptom that comes and goes often depends on the order of a set."""
        if self._always_fails(candidate, _ATTEMPTS_TO_CONFIRM):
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

    def _with_checked_health(self, candidate: Candidate) -> Candidate:
        """People paraphrase what they expect, and then no fixed release could ever pass."""
        experiment = candidate.experiment
        if not any(sign.prints for sign in experiment.healthy):
            return candidate
        newest = self._attempt(candidate, subject="latest")
        ran_cleanly = [attempt.exit_code for attempt in newest.result.attempts] == [0]
        if newest.evidence is not None or not ran_cleanly:
            return candidate
        why = (
            "left out `healthy`: the newest release prints neither the wrong nor the expected text"
        )
        return replace(candidate, experiment=replace(experiment, healthy=()).repaired(why))


def _needs_windows(experiment: Experiment) -> bool:
    has_status = bool(experiment.symptom and experiment.symptom.exit_code)
    return has_status or any(sign in experiment.quote for sign in _ONLY_ON_WINDOWS)
