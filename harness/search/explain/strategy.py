"""The order in which `explain` follows its suspects, and which of them it moves in groups."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from harness.engine.core import FAULTS
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Inconclusive, Trial
from harness.envs.conflict import Conflict
from harness.errors import OutOfRuns
from harness.model.case.axis import Axis
from harness.model.results.run import Culprit
from harness.model.text.display import count
from harness.record import replace
from harness.search.blame import (
    differences,
    mix,
    other_versions,
    with_release,
    with_setting,
    with_tool,
)
from harness.search.explain.clues import Clues
from harness.search.explain.group_testing import Group, GroupResult, Sweep
from harness.search.explain.suspects import Step, Suspect

_SIDES = 2  # of a package: its newer releases, and its older


class Exploration:
    """Follows all suspects, alone or in groups.

    `prime` are the labels of the packages to move alone. With no `clues`, all are.
    """

    def __init__(
        self, trials: Trials, moves: Moves, clues: Clues | None, prime: Sequence[str]
    ) -> None:
        self._trials = trials
        self._moves = moves
        self._clues = clues
        self._prime = prime

    def explore(self, suspects: Sequence[Suspect], *, thorough: bool) -> None:
        grouped = [suspect for suspect in suspects if self._may_be_grouped(suspect)]
        single = [suspect for suspect in suspects if not self._may_be_grouped(suspect)]
        single.sort(key=self._rank)
        tasks = [partial(self._follow, suspect, suspects) for suspect in single]
        tasks += [partial(self._sweep, grouped, side, thorough) for side in range(_SIDES)]
        self._share_the_cores(tasks)
        self._share_the_cores(
            [partial(self._follow, one, suspects) for one in grouped if one.fixes()]
        )

    def _may_be_grouped(self, suspect: Suspect) -> bool:
        """A conda package is not: its builds seldom fit together unless the solver picks them."""
        is_plain = suspect.axis.is_package and not suspect.builds
        return bool(self._clues) and is_plain and suspect.axis.label not in self._prime

    def _rank(self, suspect: Suspect) -> int:
        """Settings, which take one run each; then the prime suspects; then the rest."""
        if not suspect.axis.is_installable:
            return -1
        label = suspect.axis.label
        return self._prime.index(label) if label in self._prime else len(self._prime)

    def _share_the_cores(self, tasks: Sequence[Callable[[], None]]) -> None:
        def as_far_as_the_runs_last(task: Callable[[], None]) -> None:
            with suppress(OutOfRuns):
                task()

        self._trials.each(tasks, as_far_as_the_runs_last)

    def _follow(self, suspect: Suspect, suspects: Sequence[Suspect]) -> None:
        self._moves.follow(suspect)
        if fixes := suspect.fixes():
            left = count(sum(bool(one.next_step()) for one in suspects), "suspect")
            fix = f"{suspect.failing or 'null'} fails, {fixes[0] or 'null'} passes"
            self._trials.note(f"found: {suspect.axis.label} {fix}; {left} left")

    def _sweep(self, suspects: Sequence[Suspect], side: int, thorough: bool) -> None:
        by_name = {suspect.axis.name: suspect for suspect in suspects if side < len(suspect.sides)}
        sides = {name: suspect.sides[side] for name, suspect in by_name.items()}

        def test(group: Group) -> GroupResult:
            steps = [Step(by_name[name], sides[name], place) for name, place in group.items()]
            if len(steps) == 1:
                return self._moves.alone(steps[0])
            assert self._clues
            return self._moves.together(steps, self._clues)

        Sweep(sides, test, thorough=thorough).run()


class Moves:
    """Tries the failing cell with one suspect moved, or several."""

    def __init__(self, trials: Trials, failing: Trial) -> None:
        self._trials = trials
        self._failing = failing
        self.passing_groups: list[Trial] = []

    def follow(self, suspect: Suspect) -> None:
        """Tries a suspect alone, up to its nearest fix if it has one."""
        while True:
            try:
                while step := suspect.next_step():
                    self.alone(step)
            finally:  # even when the runs are used up, since a repeat is no further run
                with suppress(OutOfRuns):
                    self._confirm_fixes(suspect)
            if not suspect.next_step():
                return

    def alone(self, step: Step) -> GroupResult:
        axis = step.suspect.axis
        if builds := step.suspect.builds:
            trial = with_tool(self._trials, self._failing, builds, axis, step.value or "")
        elif axis.is_installable:
            trial = self._with_release(axis, step.value or "")
        else:
            trial = with_setting(self._trials, self._failing, axis, step.value)
        self._record(step, trial)
        return GroupResult(trial.shows_bug)

    def together(self, steps: Sequence[Step], clues: Clues) -> GroupResult:
        """Tries several moves at once.

        Nothing else moves along, so a release that needs that makes the group untestable.
        """
        cell = self._failing.cell
        versions = {step.suspect.axis.key: step.value or "" for step in steps}
        variation = other_versions(self._failing, versions)
        try:
            resolution = self._trials.engine.resolve(cell, variation)
        except Conflict as conflict:
            return GroupResult(None, accused=_at_fault(conflict, steps))
        except FAULTS:
            return GroupResult(None)

        trial = self._trials.attempt(cell, resolution)
        self._trials.show(replace(trial, cell=replace(cell, axes=versions)))
        if trial.passes:
            self.passing_groups.append(trial)
            return GroupResult(False)
        if trial.shows_bug is None:
            return GroupResult(None, accused=clues.to_the_error(trial))
        for step in steps:
            step.suspect.trials[step.value] = trial
        return GroupResult(True)

    def moved_along(self, axis: Axis, trial: Trial) -> list[Culprit]:
        """What else the failing cell had, and this trial has otherwise or not at all."""
        if self._failing.resolution is None:
            return []
        changes = differences(self._failing, trial)
        return [change for change in changes if change.axis != axis.key and change.before]

    def _confirm_fixes(self, suspect: Suspect) -> None:
        """Repeats the fix that would be reported, since one clean attempt may have been luck."""
        for side in suspect.sides:
            while (place := side.nearest_fix) is not None:
                once = suspect.trials[side.values[place]]
                least = once.repeats_within(self._trials.patience)
                again = self._trials.attempt(once.cell, once.resolved, least=least)
                if again.passes:
                    break
                self._record(Step(suspect, side, place), again)

    def _record(self, step: Step, trial: Trial) -> None:
        shown = replace(trial.cell, axes={step.suspect.axis.key: step.value or "null"})
        self._trials.show(replace(trial, cell=shown))
        step.suspect.trials[step.value] = trial
        step.side.known[step.place] = trial.shows_bug

    def _with_release(self, axis: Axis, version: str) -> Trial:
        trial = with_release(self._trials, self._failing, axis, version)
        if not trial.passes:
            return trial
        moved = self.moved_along(axis, trial)
        if moved and mix(self._trials, self._failing, trial, moved).passes:
            name = Axis.parse(moved[0].axis).label
            why = Inconclusive(f"it moves {name}, which fixes the bug by itself")
            return replace(trial, inconclusive=why)
        return trial


def _at_fault(conflict: Conflict, steps: Sequence[Step]) -> list[str]:
    """A release that makes a demand comes before one that fails to meet it."""
    demanding = {demand.by for demand in conflict.demands}
    involved = conflict.involved_among(step.suspect.axis.name for step in steps)
    return sorted(involved, key=lambda name: name not in demanding)
