"""Whether the current repository's default branch has a fix that the newest release lacks."""

from __future__ import annotations

from pathlib import Path

from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.model.case.axis import Axis
from harness.model.case.package_spec import THIS_REPOSITORY
from harness.model.results.searches import Bisection
from harness.record import replace
from harness.search.bisect.commits import Onward, clone_of, held_in_time
from harness.search.bisect.driver import lasting_change
from harness.search.command import Command
from harness.system.git import git

_USUAL_NAMES = ("main", "master", "trunk")


def search_default_branch(trials: Trials, newest: Trial, command: Command) -> Bisection | None:
    """Bisects the default branch's commits since the newest release.

    `newest` is the subject's newest release, which fails. None outside the subject's clone.
    """
    case = newest.cell.case
    subject = Axis.parse(case.subject_key or "")
    version = newest.result.release_of(subject)
    clone = version and not case.tests_install and clone_of(case, subject, [version])
    branch = clone and _default_branch(clone)
    if not (version and clone and branch):
        return None

    # The search starts where the two part. A clone that is older than the bug passes there too.
    repositories, url = trials.engine.stage.repositories, clone.as_uri()
    fork = repositories.fork(
        url, repositories.release_tag(url, version, subject.name) or version, branch
    )
    if fork in (None, repositories.commit(url, branch)):
        return None
    onward = Onward(held_in_time(newest), subject, THIS_REPOSITORY, fork or "", branch)
    _, found = lasting_change(trials, onward, command)
    return replace(found, branch=branch, command=command.line("bisect", onward.axes))


def _default_branch(clone: Path) -> str | None:
    """The remote's default branch, or the clone's own copy of it if that is ahead."""
    remote = git(
        "symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD", cwd=clone
    ).text.strip()
    if remote:
        own = remote.removeprefix("origin/")
        return own if git("merge-base", "--is-ancestor", remote, own, cwd=clone).ok else remote
    branches = git("branch", "--format=%(refname:short)", cwd=clone).text.split()
    usual = [name for name in _USUAL_NAMES if name in branches]
    return usual[0] if usual else (branches[0] if len(branches) == 1 else None)
