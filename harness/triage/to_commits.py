"""From two releases of a culprit to the commit between their tags."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from harness.engine.trial import Trial
from harness.engine.trials import Trials
from harness.model.axis import Axis
from harness.model.case import Cell
from harness.model.expand import name_axes
from harness.model.result import Culprit
from harness.model.wants import THIS_REPOSITORY, as_version, tag_of
from harness.system import machine
from harness.system.git import current_repository, git
from harness.triage.links import repository_of
from harness.workspace.project import project_names


@dataclass(frozen=True)
class Onward:
    """A search over commits that would go on from an edge."""

    base: Cell
    axis: Axis
    text: str  # its range
    is_here: bool  # whether the repository is the current one, so that nothing need be fetched

    def command(self, name: str, flags: list[str]) -> str:
        """`name` is the case as it was typed."""
        words = [name, f"{self.axis.key}={self.text}"]
        for key, value in self.base.shown.items():
            is_searched = Axis.parse(key).bare_key == self.axis.bare_key
            usual = self.base.case.base.get(key, machine.PLATFORM if key == "platform" else None)
            if not is_searched and value != usual:
                words.append(f"{key}={value}")
        return shlex.join(["repro", "bisect", *words, *flags])


def onward_from(trials: Trials, after: Trial, culprit: Culprit) -> Onward | None:
    """None unless the culprit is a step between two releases, and its repository is known."""
    axis = Axis.parse(culprit.axis)
    ends = [culprit.before or "", culprit.after or ""]
    if not axis.is_package or culprit.builds or not all(map(as_version, ends)):
        return None
    if not after.resolution or after.cell.case.tests_install:
        return None

    is_here = _is_the_current_project(after.cell, axis, ends)
    address = THIS_REPOSITORY if is_here else repository_of(trials.engine, after, axis)
    if not address:
        return None
    # A commit has no day of its own, and today's dependencies could hide the bug.
    cell = after.cell.with_axis("as_of", after.resolved.as_of)
    if cell.python_is_default:
        cell = cell.with_axis("python", after.resolved.lock.interpreter.minor)
    (key,) = name_axes(cell.case, {axis.key: ()})
    cell = replace(cell, python_may_rise=False)
    return Onward(cell, Axis.parse(key), f"git+{address}@{'..'.join(ends)}", is_here)


def _is_the_current_project(cell: Cell, axis: Axis, versions: list[str]) -> bool:
    top = current_repository(cell.case.folder)
    if top is None or axis.name not in {canonicalize_name(name) for name in project_names(top)}:
        return False
    tags = git("tag", cwd=top).text.split()
    return all(tag_of(version, tags) for version in versions)
