"""`repro import`: a report in, a case's files out."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from itertools import takewhile

from harness.engine.trials.runner import Trials, why_stopped
from harness.engine.trials.trial import FOR_A_FLAKY_REPORT, FOR_A_REPLY, USUAL, Patience
from harness.errors import BadInput
from harness.intake.candidate import Candidate, Choice
from harness.intake.environments.guesses import Environments
from harness.intake.extract.contents import Reading
from harness.intake.imported import Imported
from harness.intake.scripts import propose
from harness.intake.scripts.composer import Composer
from harness.intake.scripts.experiment import Experiment
from harness.intake.scripts.programs import programs
from harness.intake.services import Services
from harness.intake.verify.runner import CandidateRunner
from harness.intake.verify.search import Search
from harness.intake.verify.writer import Writer, WriterCommand
from harness.record import Record, replace
from harness.system.cancellation import Deadline

_SPEAKS_OF_CHANCE = r"""
    (?i: \b (?: flak[iy] | sometimes | intermittent | occasional | sporadic | randomly
              | non-?determinis | race [ ] condition | at [ ] random | now [ ] and [ ] then
              | (?: not | n't ) [ ] (?: always | every [ ] (?: time | run ) )
              | (?: once | runs? | times? ) [ ] (?: in | out [ ] of ) [ ] \w+
              | of [ ] (?: the [ ] )? (?: time | runs ) ) )
    | 偶尔 | 偶现 | 有时 | 随机 | 概率
"""


class Importer(Record, frozen=True, dict=True):
    """Makes a case of one report. With no `services`, nothing is looked up."""

    composer: Composer
    services: Services | None
    writer: WriterCommand | None = None  # it proposes more candidates
    submitted: Experiment | None = None  # the user's script, which takes the place of all others
    is_brief: bool = False  # few environments are tried, and none once a script lacks its data

    @property
    def reading(self) -> Reading:
        return self.composer.reading

    @cached_property
    def experiments(self) -> list[Experiment]:
        """What is worth trying, the likeliest first."""
        return propose(self.composer)

    @property
    def code(self) -> str | None:
        """What would be run first. None if the report holds nothing to run."""
        worth_trying = (one for one in self._in_order_of_trial() if one.is_worth_trying)
        return next((one.code for one in worth_trying), None)

    @property
    def patience(self) -> Patience:
        """How far a pass is repeated: further if the report says that the bug comes and goes."""
        if next(self.reading.report.find(_SPEAKS_OF_CHANCE), None):
            return FOR_A_FLAKY_REPORT
        return USUAL if self.is_brief else FOR_A_REPLY

    def check_usable(self, source: str) -> None:
        """Checks that there is enough to draft a case from.

        Raises BadInput unless there is enough to draft a case from. "It hangs" alone is not.
        """
        first, reading = self.experiments[0], self.reading
        cut = [block for block in reading.blocks if block.is_cut]
        if cut and first.script_line == cut[0].line:
            fix = "Make its data in the script, or start from `repro new NAME`."
            raise BadInput(f"{source}:{cut[0].line}: this code is too long to be read. {fix}")
        has_symptom = first.symptom and not first.symptom.hang
        if not (first.script or has_symptom or reading.packages or reading.report.subject):
            fix = "Start from `repro new NAME` instead."
            raise BadInput(f"{source}: found no script, symptom or package version. {fix}")

    def first(self) -> Imported:
        """The likeliest candidate. Nothing is run."""
        first = self.experiments[0]
        environments = Environments(self.reading, self.services)
        base, *_ = environments.of(first, self.reading.value("platform"))
        return Imported(self.reading, Choice(Candidate(first, base)))

    def best(
        self,
        trials: Trials,
        name: str,
        last_start: Deadline,
        on_enough: Callable[[Imported], None] = lambda _: None,
    ) -> Imported:
        """The candidate with the best evidence, or else the one that came nearest.

        `on_enough` is given the first that reproduces the report, while a better one is sought.
        """
        trials.patience = self.patience
        runner = CandidateRunner(trials, self.composer, name, last_start, self.is_brief)
        search = Search(
            runner,
            Environments(self.reading, self.services),
            lambda choice: on_enough(Imported(self.reading, choice)),
        )
        writer = Writer(self.writer, self.composer, trials.note) if self.writer else None

        def work() -> None:
            search.add([self.submitted] if self.submitted else self._in_order_of_trial())
            if writer:
                writer.consult(search)
            search.try_other_environments()
            search.run_the_nearest()

        stopped = why_stopped(work)
        notes = writer.notes if writer else None
        return Imported(self.reading, replace(search.choice(stopped), writer=notes))

    def _in_order_of_trial(self) -> list[Experiment]:
        """The report's code is run before its text is believed, where a run can show the bug."""
        experiments = self.experiments
        leading = list(takewhile(lambda one: one.symptom and not one.can_be_observed, experiments))
        found = programs(self.composer)
        rest = [one for one in experiments[len(leading) :] if one.symptom or not found]
        # Observing tries every result. One is kept, to say what was looked for in vain.
        observed = [one for one in rest if one.can_be_observed]
        results = [one for one in observed if one.symptom and one.symptom.prints]
        return [*leading, *found, *(one for one in rest if not found or one not in results[1:])]
