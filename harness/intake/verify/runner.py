"""Running a candidate through a case's files, so that what is tried is what would be written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import TypeVar

from harness.engine.runs.selection import one_cell
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.errors import OutOfTime
from harness.intake.candidate import Candidate, Choice
from harness.intake.environments.base import Base
from harness.intake.scripts.composer import Composer
from harness.intake.verify.observation import Effect, observing, read_effects
from harness.intake.write.case_files import as_case, case_files
from harness.model.answer.definition import Behaviour
from harness.model.answer.results import behaviour_of
from harness.model.case.definition import Cell
from harness.model.case.symptom import Symptom
from harness.model.results.run import CellResult
from harness.record import Record, replace
from harness.system.cancellation import Deadline
from harness.workspace.cases.submission import ANY_FAILURE

R = TypeVar("R")

SECONDS_FOR_AN_ATTEMPT = 120
_ATTEMPTS_TO_CONFIRM = 3
_ATTEMPTS_IF_FLAKY = 8
_HASH_SEEDS = ("0", "1", "2", "3")
_NOTHING = Symptom(output="(?!)")  # with it, no ending counts as a failure


class CandidateRunner(Record, frozen=True):
    """Runs the candidates of one report."""

    trials: Trials
    composer: Composer
    name: str  # of the case
    last_start: Deadline
    is_brief: bool = False  # as in `Importer`. Then other reports keep the cores busy

    def attempt(self, candidate: Candidate) -> Trial:
        return self.trials.attempt(self._cell(candidate))

    def observe(self, program: Candidate) -> tuple[Trial, list[Effect]]:
        """Runs a program one statement at a time."""
        displays = self.composer.displays(program.experiment.code)
        observed = replace(program, experiment=observing(program.experiment, displays))
        trial, log = self.trials.attempt_with_log(self._cell(observed))
        return trial, read_effects(log)

    @contextmanager
    def preparing(
        self, program: Candidate, others: Callable[[Mapping[str, str]], Iterator[Base]]
    ) -> Iterator[None]:
        """Meanwhile an idle core builds the first environment that a program will be compared in.

        `others` gives them, from the versions in the program's own.
        """
        engine = self.trials.engine

        def build() -> None:
            for base in islice(others(engine.resolve(self._cell(program)).lock.versions), 1):
                self.trials.prepare(self._cell(replace(program, base=base)))

        is_needed = not self.composer.reading.tells_of_one_failure
        with ExitStack() as stack:
            if is_needed and engine.jobs > 1 and not self.is_brief:
                # Whoever needs the environment meets any fault again, and reports it.
                stack.callback(self.trials.start(build).cancel)
            yield

    def on_each(self, bases: Iterable[Base], work: Callable[[Base], R]) -> Iterator[R]:
        """One environment is installed while a script runs in the one before it."""
        return self.trials.ahead(
            bases, work, 1 if self.is_brief else min(2, self.trials.engine.jobs)
        )

    def _cell(self, candidate: Candidate) -> Cell:
        if self.last_start.has_passed:
            raise OutOfTime("the time ran out")
        limited = Choice(replace(candidate, timeout=SECONDS_FOR_AN_ATTEMPT))
        case = as_case(case_files(self.composer.reading, limited), self.name)
        unnamed = (_NOTHING,) if candidate.experiment.author == "reporter" else ANY_FAILURE
        case = replace(case, draft=False, symptoms=case.symptoms or unnamed)
        return one_cell(case, self.trials.engine.world, [])

    def right_cell(
        self, candidate: Candidate, failing: Trial, bases: Iterable[Base]
    ) -> CellResult | None:
        """The first of some other environments in which the candidate is right."""
        for trial in self.on_each(bases, lambda base: self.attempt(replace(candidate, base=base))):
            if behaviour_of(failing.cell.case, trial.result, failing.result) is Behaviour.RIGHT:
                trial = self.trials.confirm(trial)
                if trial.passes:
                    return self.trials.to_store(trial)
        return None

    def made_steady(self, candidate: Candidate, *, has_passed: bool) -> Candidate:
        """The candidate as it always fails; or else with enough repeats to fail."""
        if not has_passed and self._always_fails(candidate, _ATTEMPTS_TO_CONFIRM):
            return candidate
        return self.with_a_seed(candidate) or replace(candidate, repeat=_ATTEMPTS_IF_FLAKY)

    def with_a_seed(self, candidate: Candidate) -> Candidate | None:
        """A symptom that comes and goes often depends on the order of a set."""
        for seed in _HASH_SEEDS:
            env = {**candidate.experiment.env, "PYTHONHASHSEED": seed}
            why = f"set PYTHONHASHSEED={seed}, without which the symptom comes and goes"
            experiment = replace(candidate.experiment, env=env).repaired(why)
            seeded = replace(candidate, experiment=experiment)
            if self._always_fails(seeded, 1) and self._always_fails(seeded, _ATTEMPTS_IF_FLAKY):
                return seeded
        return None

    def _always_fails(self, candidate: Candidate, attempts: int) -> bool:
        result = self.attempt(replace(candidate, repeat=attempts)).result
        return {attempt.outcome for attempt in result.attempts} == {"fail"}
