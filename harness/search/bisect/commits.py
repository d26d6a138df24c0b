"""From a change of verdict on the main line, down into the merges, to the commit that made it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.engine.runs.selection import Pairs
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.model.case.axis import Axis
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import name_axes
from harness.model.case.package_spec import THIS_REPOSITORY, as_version, tag_of
from harness.model.case.pythons import is_path
from harness.model.results.run import Commit, Culprit
from harness.model.text.display import short_value
from harness.record import Record, replace
from harness.search.bisect import algorithm
from harness.search.bisect.links import repository_of
from harness.search.command import axes_of
from harness.store.repositories import Repositories
from harness.system.git import current_repository, git
from harness.workspace.project import project_names

# Whether a commit shows the bug. None if it cannot be tested.
ShowsBug = Callable[[str], bool | None]


class Found(Record, frozen=True):
    """Two commits between which the verdict changes."""

    before: str
    after: str
    untested: tuple[str, ...] = ()
    commit: Commit | None = None  # `after`, if the evidence leaves no other
    note: str = ""


def guilty_commit(
    repositories: Repositories, url: str, before: str, after: str, evidence: ShowsBug
) -> Found:
    """A commit is guilty if its verdict is that of none of its parents."""
    new = evidence(after)
    with_old_verdict = [before]
    pull_request = None
    while True:
        commit = repositories.describe(url, after)
        pull_request = commit.pull_request or pull_request
        parents = {parent: evidence(parent) for parent in repositories.parents(url, after)}
        tip = next((parent for parent in parents if parents[parent] == new), None)
        found = Found(before, after, commit=replace(commit, pull_request=pull_request))
        if tip is None and None not in parents.values():
            return found

        inner = tip and _on_branch(repositories, url, tip, with_old_verdict, evidence)
        if inner and not inner.untested:
            before, after = inner.before, inner.after
            with_old_verdict.append(before)
        elif parents.get(before) is None:  # the range starts on another branch than this commit
            note = f"the change is older than {short_value(after)}, on its branch"
            return Found(before, after, note=note)
        else:
            why = "some of them cannot be tested" if inner or not tip else "they all behave so"
            note = f"{short_value(after)} is a merge, and none of its commits is named: {why}"
            return Found(before, after, commit=found.commit, note=note)


def _on_branch(
    repositories: Repositories, url: str, tip: str, without: list[str], evidence: ShowsBug
) -> Found | None:
    """Where the verdict changes between a branch's fork and its tip. None if it does not."""
    own = list(repositories.line(url, tip, without))
    if not own:
        return None
    commits = [*repositories.parents(url, own[0])[:1], *own]
    # The search looks outward from a failure, so the tip's verdict stands for one.
    known: dict[int, bool | None] = {len(commits) - 1: True}
    while (point := algorithm.next_point(len(commits), known)) is not None:
        seen = evidence(commits[point])
        known[point] = None if seen is None else seen == evidence(tip)
    for gap in algorithm.gaps(known)[-1:]:
        untested = tuple(commits[gap.before + 1 : gap.after])
        return Found(commits[gap.before], commits[gap.after], untested)
    return None


class Onward(Record, frozen=True):
    """A search over commits that would go on from an edge between two releases."""

    base: Cell
    axis: Axis
    address: str  # of the repository, or `.`
    first: str
    last: str

    @property
    def is_here(self) -> bool:
        """Whether the repository is the current one, so that nothing need be fetched."""
        return self.address == THIS_REPOSITORY

    @property
    def text(self) -> str:
        return f"git+{self.address}@{self.first}..{self.last}"

    @property
    def axes(self) -> Pairs:
        """The arguments of that search."""
        return [(self.axis.key, self.text), *axes_of(self.base, without=self.axis)]


def onward_from(trials: Trials, after: Trial, culprit: Culprit) -> Onward | None:
    """The search over commits that would follow an edge.

    None unless the culprit is a step between two releases, and its repository is known.
    """
    axis = Axis.parse(culprit.axis)
    ends = [culprit.before or "", culprit.after or ""]
    if not axis.is_package or culprit.builds or not all(map(as_version, ends)):
        return None
    if not after.resolution or after.cell.case.tests_install:
        return None
    is_here = clone_of(after.cell.case, axis, ends)
    address = THIS_REPOSITORY if is_here else repository_of(trials.engine, after, axis)
    if not address:
        return None
    (key,) = name_axes(after.cell.case, {axis.key: ()})
    return Onward(held_in_time(after), Axis.parse(key), address, *ends)


def held_in_time(trial: Trial) -> Cell:
    """A trial's cell, for a commit: the packages of that one's own day could hide the bug."""
    cell = trial.cell.with_axis("as_of", trial.resolved.as_of)
    if cell.python_is_default or cell.python_may_rise:
        minor = trial.resolved.lock.interpreter.minor
        cell = cell.with_axis(
            "python", cell.axes["python"] if is_path(cell.axes["python"]) else minor
        )
    return cell


def clone_of(case: Case, package: Axis, versions: Sequence[str]) -> Path | None:
    """The current repository, if it is the package's and has a tag for each of these releases."""
    top = current_repository(case.folder)
    if top is None or package.name not in {canonicalize_name(one) for one in project_names(top)}:
        return None
    tags = git("tag", cwd=top).text.split()
    return top if all(tag_of(version, tags, package.name) for version in versions) else None
