"""The state that the steps of a triage share: what is known so far, and how to add to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from harness.engine.runs.selection import Pairs, one_cell
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.model.answer.definition import Answer, Claim, ClaimKind
from harness.model.answer.outcome import answer_for
from harness.model.answer.record import CaseRecord
from harness.model.answer.results import Results
from harness.model.results.searches import Finding, FollowUp, Workaround
from harness.record import replace
from harness.search.bisect.driver import Bisect
from harness.search.command import Command
from harness.system import cancellation


class Investigation:
    """A failing case under investigation. Each finding is saved as soon as it is made."""

    def __init__(
        self,
        trials: Trials,
        record: CaseRecord,
        command: Command,
        save: Callable[[Finding], None],
        on_news: Callable[[CaseRecord], None] = lambda _: None,
    ) -> None:
        self.trials = trials
        self.command = command
        self.case = record.case
        # What an earlier triage followed up may be out of date. Its trials are still remembered.
        self.record = replace(record, follow_up=None)
        self.bisects: dict[tuple[str, str], Bisect] = {}  # by their axis and range
        self._save = save
        self._on_news = on_news
        self._follow_up = FollowUp(case=self.case.name, bug_id=self.case.bug_id)

        results = Results(self.record)
        assert results.failing
        # The cell that the reply will be about, as arguments: without its subject, and with it.
        self.conditions = list(results.conditions(results.failing, self.case.subject_key).items())
        self.failing_axes = list(results.conditions(results.failing, None).items())

    @property
    def answer(self) -> Answer:
        """What would be answered now."""
        return answer_for(self.record)

    def claims(self, *kinds: ClaimKind) -> list[Claim]:
        """Those that hold under the failing cell's own conditions."""
        own = dict(self.conditions)
        claims = [claim for claim in self.answer.claims if claim.kind in kinds]
        released = [claim for claim in claims if not claim.is_proposed]
        return [claim for claim in released if claim.conditions.items() <= own.items()]

    def failing(self) -> Trial:
        """The failing cell. A flaky bug is given every chance to show."""
        return self.try_cell(self.failing_axes)

    def try_cell(self, axes: Pairs) -> Trial:
        """Tries the case's base with these axes, and repeats a pass."""
        trial = self.trials.attempt(one_cell(self.case, self.trials.engine.world, axes))
        return self.trials.confirm(trial) if trial.passes else trial

    def try_release(self, value: str, *axes: tuple[str, str]) -> Trial:
        """The failing cell with another value of its subject. The result is kept."""
        trial = self.try_cell([*self.conditions, (self.case.subject_key or "", value), *axes])
        self.keep_trial(self.trials.show(trial))
        return trial

    def bisect(self, axis: str, span: str) -> None:
        if (axis, span) not in self.bisects:
            fixed = [(key, value) for key, value in self.conditions if key != axis]
            pairs = [(axis, span), *fixed]
            self.bisects[axis, span] = Bisect.of(self.trials, self.case, pairs, self.command)
        self.keep(self.bisects[axis, span].find_edges())

    def keep(self, found: Finding) -> None:
        """Stores a finding. Then raises OutOfTime if the step's time is over."""
        self._keep(found)
        cancellation.check()

    def keep_runs(self, record: CaseRecord) -> None:
        """Takes the cells of a record that has one more run. Then as `keep`."""
        self.record = replace(self.record, cells=record.cells, last_run=record.last_run)
        cancellation.check()

    def keep_trial(self, trial: Trial) -> None:
        cell = self.trials.to_store(trial)
        others = [one for one in self._follow_up.cells if one.id != cell.id]
        self._follow(replace(self._follow_up, cells=(*others, cell)))

    def keep_workarounds(self, workarounds: Sequence[Workaround]) -> None:
        self._follow(replace(self._follow_up, workarounds=tuple(workarounds)))

    def keep_open_questions(self, unfinished: Sequence[str], failed: Sequence[str]) -> None:
        self._follow(replace(self._follow_up, unfinished=tuple(unfinished), failed=tuple(failed)))

    def _follow(self, follow_up: FollowUp) -> None:
        self._follow_up = follow_up
        self._keep(follow_up)

    def _keep(self, found: Finding) -> None:
        self.record = self.record.including(found)
        self._save(found)
        self._on_news(self.record)
