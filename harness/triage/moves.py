"""Trying the leads of `explain` on the failing cell: one at a time, or as a group."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from harness.engine.core import FAULTS
from harness.engine.trial import Inconclusive, Trial
from harness.engine.trials import OutOfRuns, Trials
from harness.envs.conflict import Conflict
from harness.model.axis import Axis
from harness.model.result import Culprit
from harness.triage.blame import (
    differences,
    mix,
    other_versions,
    with_release,
    with_setting,
    with_tool,
)
from harness.triage.clues import Clues
from harness.triage.groups import Outcome
from harness.triage.leads import Lead, Step


class Moves:
    def __init__(self, trials: Trials, failing: Trial) -> None:
        self._trials = trials
        self._failing = failing
        self.passing_groups: list[Trial] = []

    def follow(self, lead: Lead) -> None:
        """Tries a lead alone, up to its nearest cure if it has one."""
        while True:
            try:
                while step := lead.next_step():
                    self.alone(step)
            finally:  # even when the runs are used up, since a repeat is no further run
                with suppress(OutOfRuns):
                    self._confirm_cures(lead)
            if not lead.next_step():
                return

    def alone(self, step: Step) -> Outcome:
        axis = step.lead.axis
        if builds := step.lead.builds:
            trial = with_tool(self._trials, self._failing, builds, axis, step.value or "")
        elif axis.is_installable:
            trial = self._with_release(axis, step.value or "")
        else:
            trial = with_setting(self._trials, self._failing, axis, step.value)
        self._record(step, trial)
        return Outcome(trial.evidence)

    def together(self, steps: Sequence[Step], clues: Clues) -> Outcome:
        """Nothing else moves along, so a release that needs that makes the group untestable."""
        cell = self._failing.cell
        versions = {step.lead.axis.key: step.value or "" for step in steps}
        variation = other_versions(self._failing, versions)
        try:
            with self._trials.in_time():
                resolution = self._trials.engine.resolve(cell, variation)
        except Conflict as conflict:
            return Outcome(None, accused=_at_fault(conflict, steps))
        except FAULTS:
            return Outcome(None)

        trial = self._trials.attempt(cell, resolution)
        self._trials.show(replace(trial, cell=replace(cell, axes=versions)))
        if trial.passes:
            self.passing_groups.append(trial)
            return Outcome(False)
        if trial.evidence is None:
            return Outcome(None, accused=clues.to_the_error(trial))
        for step in steps:
            step.lead.trials[step.value] = trial
        return Outcome(True)

    def moved_along(self, axis: Axis, trial: Trial) -> list[Culprit]:
        """What else the failing cell had, and this trial has otherwise or not at all."""
        if self._failing.resolution is None:
            return []
        changes = differences(self._failing, trial)
        return [change for change in changes if change.axis != axis.key and change.before]

    def _confirm_cures(self, lead: Lead) -> None:
        """Repeats the cure that would be reported, since one clean attempt may have been luck."""
        for side in lead.sides:
            while (place := side.nearest_cure) is not None:
                once = lead.trials[side.values[place]]
                again = self._trials.attempt(once.cell, once.resolved, least=once.worth_repeating)
                if again.passes:
                    break
                self._record(Step(lead, side, place), again)

    def _record(self, step: Step, trial: Trial) -> None:
        shown = replace(trial.cell, axes={step.lead.axis.key: step.value or "null"})
        self._trials.show(replace(trial, cell=shown))
        step.lead.trials[step.value] = trial
        step.side.known[step.place] = trial.evidence

    def _with_release(self, axis: Axis, version: str) -> Trial:
        trial = with_release(self._trials, self._failing, axis, version)
        if not trial.passes:
            return trial
        moved = self.moved_along(axis, trial)
        if moved and mix(self._trials, self._failing, trial, moved).passes:
            name = Axis.parse(moved[0].axis).label
            why = Inconclusive(f"it moves {name}, which cures the bug by itself")
            return replace(trial, inconclusive=why)
        return trial


def _at_fault(conflict: Conflict, steps: Sequence[Step]) -> list[str]:
    """A release that makes a demand comes before one that fails to meet it."""
    demanding = {demand.by for demand in conflict.demands}
    involved = conflict.involved_among(step.lead.axis.name for step in steps)
    return sorted(involved, key=lambda name: name not in demanding)
