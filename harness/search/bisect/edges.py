"""The two sides of a bisect's edge, and what tells them apart."""

from __future__ import annotations

from harness.engine.core import FAULTS, Engine
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.model.case.axis import Axis
from harness.model.case.package_spec import as_version
from harness.model.results.run import Commit, Culprit
from harness.model.results.searches import Edge
from harness.record import Record, replace
from harness.search.bisect.commits import Onward, onward_from
from harness.search.bisect.links import links
from harness.search.bisect.ranges import Range, between
from harness.search.blame import blame, with_release, with_tool


class Sides(Record, frozen=True):
    """The two trials on either side of an edge."""

    trials: Trials
    values: Range
    before: Trial
    after: Trial

    def with_culprits(self, edge: Edge, commit: Commit | None) -> Edge:
        """The edge, with what makes the difference.

        `commit` is the guilty one, if the values are commits.
        """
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


def notes_on_yanked(trials: Trials, after: Trial, culprit: Culprit) -> list[str]:
    """The verdict of each yanked release that the culprit's move passes over."""
    axis = Axis.parse(culprit.axis)
    if not (axis.is_package and culprit.before and culprit.after):
        return []
    try:
        releases = trials.engine.backend.releases(after.cell.case, axis)
    except FAULTS:
        return []
    yanked = [str(release.version) for release in releases if release.is_yanked]

    notes = []
    for version in between(yanked, culprit.before, culprit.after):
        if culprit.builds:
            verdict = with_tool(trials, after, culprit.builds, axis, version).verdict
        else:
            verdict = with_release(trials, after, axis, version).verdict
        place = f"between {culprit.before} and {culprit.after}"
        notes.append(f"{axis.name} {version}, {place}, is yanked; it gives `{verdict}`")
    return notes


def upload_days(engine: Engine, after: Trial, culprit: Culprit) -> dict[str, str]:
    """The days of a culprit's two releases, such as {"numpy 1.19.3": "2020-10-29"}."""
    axis = Axis.parse(culprit.axis)
    if not axis.is_package:
        return {}
    try:
        releases = engine.backend.releases(after.cell.case, axis)
    except FAULTS:
        return {}
    day_of = {release.version: release.day for release in releases}
    days = {}
    for text in filter(None, (culprit.before, culprit.after)):
        version = as_version(text)
        if version and (day := day_of.get(version)):
            days[f"{axis.name} {text}"] = day
    return days
