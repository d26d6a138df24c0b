"""From a change of verdict on the main line, down into the merges, to the commit that made it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from harness.model.result import Commit
from harness.model.text import short_value
from harness.store.repositories import Repositories
from harness.triage import search

# Whether a commit shows the bug. None if it cannot be tested.
Evidence = Callable[[str], bool | None]


@dataclass(frozen=True)
class Found:
    before: str
    after: str
    untested: tuple[str, ...] = ()
    commit: Commit | None = None  # `after`, if the evidence leaves no other
    note: str = ""


def guilty_commit(
    repositories: Repositories, url: str, before: str, after: str, evidence: Evidence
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
    repositories: Repositories, url: str, tip: str, without: list[str], evidence: Evidence
) -> Found | None:
    """Where the verdict changes between a branch's fork and its tip. None if it does not."""
    own = list(repositories.line(url, tip, without))
    if not own:
        return None
    commits = [*repositories.parents(url, own[0])[:1], *own]
    # The search looks outward from a failure, so the tip's verdict stands for one.
    known: dict[int, bool | None] = {len(commits) - 1: True}
    while (point := search.next_point(len(commits), known)) is not None:
        seen = evidence(commits[point])
        known[point] = None if seen is None else seen == evidence(tip)
    for gap in search.gaps(known)[-1:]:
        untested = tuple(commits[gap.before + 1 : gap.after])
        return Found(commits[gap.before], commits[gap.after], untested)
    return None
