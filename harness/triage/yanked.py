"""The yanked releases of a dependency that a bisect blames. No day resolves to one."""

from __future__ import annotations

from harness.engine.core import FAULTS
from harness.engine.trial import Trial
from harness.engine.trials import Trials
from harness.model.axis import Axis
from harness.model.result import Culprit
from harness.triage.blame import with_release, with_tool
from harness.triage.ranges import between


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
