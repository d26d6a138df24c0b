"""Whether the current repository's default branch has a fix that the newest release lacks."""

from __future__ import annotations

from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.model.case.axis import Axis
from harness.model.case.package_spec import THIS_REPOSITORY
from harness.model.results.searches import Bisection
from harness.record import replace
from harness.search.bisect.commits import Onward, clone_of, held_in_time
from harness.search.bisect.driver import lasting_change
from harness.search.command import Command
from harness.system.git import default_branch


def search_default_branch(trials: Trials, newest: Trial, command: Command) -> Bisection | None:
    """Bisects the default branch's commits since the newest release.

    `newest` is the subject's newest release, which fails. None outside the subject's clone.
    """
    case = newest.cell.case
    subject = Axis.parse(case.subject_key or "")
    version = newest.result.release_of(subject)
    clone = version and not case.tests_install and clone_of(case, subject, [version])
    branch = clone and default_branch(clone)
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
