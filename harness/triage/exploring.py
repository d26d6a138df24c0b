"""The order in which `explain` follows its leads, and which of them it moves in groups."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from harness.engine.trials import OutOfRuns, Trials
from harness.model.text import count
from harness.triage.clues import Clues
from harness.triage.groups import Group, Outcome, Sweep
from harness.triage.leads import Lead, Step
from harness.triage.moves import Moves

_SIDES = 2  # of a package: its newer releases, and its older


class Exploration:
    """`prime` are the labels of the packages to move alone. With no `clues`, all are."""

    def __init__(
        self, trials: Trials, moves: Moves, clues: Clues | None, prime: Sequence[str]
    ) -> None:
        self._trials = trials
        self._moves = moves
        self._clues = clues
        self._prime = prime

    def explore(self, leads: Sequence[Lead], *, thorough: bool) -> None:
        grouped = [lead for lead in leads if self._may_be_grouped(lead)]
        single = [lead for lead in leads if not self._may_be_grouped(lead)]
        single.sort(key=self._rank)
        tasks = [partial(self._follow, lead, leads) for lead in single]
        tasks += [partial(self._sweep, grouped, side, thorough) for side in range(_SIDES)]
        self._share_the_cores(tasks)
        self._share_the_cores([partial(self._follow, one, leads) for one in grouped if one.cures()])

    def _may_be_grouped(self, lead: Lead) -> bool:
        """A conda package is not: its builds seldom fit together unless the solver picks them."""
        is_plain = lead.axis.is_package and not lead.builds
        return bool(self._clues) and is_plain and lead.axis.label not in self._prime

    def _rank(self, lead: Lead) -> int:
        """Settings, which take one run each; then the prime suspects; then the rest."""
        if not lead.axis.is_installable:
            return -1
        label = lead.axis.label
        return self._prime.index(label) if label in self._prime else len(self._prime)

    def _share_the_cores(self, tasks: Sequence[Callable[[], None]]) -> None:
        def as_far_as_the_runs_last(task: Callable[[], None]) -> None:
            with suppress(OutOfRuns):
                task()

        self._trials.each(tasks, as_far_as_the_runs_last)

    def _follow(self, lead: Lead, leads: Sequence[Lead]) -> None:
        self._moves.follow(lead)
        if cures := lead.cures():
            left = count(sum(bool(one.next_step()) for one in leads), "lead")
            cure = f"{lead.failing or 'null'} fails, {cures[0] or 'null'} passes"
            self._trials.note(f"found: {lead.axis.label} {cure}; {left} left")

    def _sweep(self, leads: Sequence[Lead], side: int, thorough: bool) -> None:
        by_name = {lead.axis.name: lead for lead in leads if side < len(lead.sides)}
        sides = {name: lead.sides[side] for name, lead in by_name.items()}

        def test(group: Group) -> Outcome:
            steps = [Step(by_name[name], sides[name], place) for name, place in group.items()]
            if len(steps) == 1:
                return self._moves.alone(steps[0])
            assert self._clues
            return self._moves.together(steps, self._clues)

        Sweep(sides, test, thorough=thorough).run()
