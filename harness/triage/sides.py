"""The two sides of a bisect's edge, and what tells them apart."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec.structs import replace

from harness.engine.trial import Trial
from harness.engine.trials import Trials
from harness.model.findings import Edge
from harness.model.result import Commit, Culprit
from harness.triage.blame import blame
from harness.triage.links import links, upload_days
from harness.triage.ranges import Range
from harness.triage.to_commits import Onward, onward_from
from harness.triage.yanked import notes_on_yanked


@dataclass(frozen=True)
class Sides:
    trials: Trials
    values: Range
    before: Trial
    after: Trial

    def with_culprits(self, edge: Edge, commit: Commit | None) -> Edge:
        """`commit` is the guilty one, if the values are commits."""
        engine = self.trials.engine
        axis = self.values.axis
        found = blame(self.trials, self.before, self.after, axis.bare_key)
        days = dict(edge.days)
        culprits = []
        addresses = []
        for culprit in found.culprits:
            addresses += links(engine, self.after, culprit)
            is_the_axis = culprit.axis == axis.bare_key and not culprit.builds
            if is_the_axis and not axis.is_conda:  # whose culprit names the builds
                culprits.append(Culprit(culprit.axis, edge.before, edge.after, commit=commit))
            else:
                culprits.append(culprit)
                days |= upload_days(engine, self.after, culprit)
        return replace(
            edge,
            culprits=tuple(culprits),
            companions=found.companions,
            days=days,
            links=tuple(addresses),
        )

    def notes(self, edge: Edge) -> list[str]:
        notes = [*self.before.result.notes, *self.after.result.notes]
        for culprit in edge.culprits:
            if culprit.axis != self.values.axis.bare_key:
                notes += notes_on_yanked(self.trials, self.after, culprit)
        return notes

    def onward(self, edge: Edge) -> Onward | None:
        if self.values.repository or len(edge.culprits) != 1:
            return None
        return onward_from(self.trials, self.after, edge.culprits[0])
