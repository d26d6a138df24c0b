"""What a sweep finds. These structures are stored, and are its JSON: rename no field."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, get_args

from harness.record import Record, replace

# In the order of the table.
Status = Literal[
    "fixed",
    "still_fails",
    "changed",
    "reproduced",
    "unconfirmed",
    "not_reproduced",
    "not_a_bug",
    "needs_information",
    "no_answer",
]
STATUSES: tuple[Status, ...] = get_args(Status)


class Basis(Record, frozen=True, kw_only=True):
    """What an issue's row was made from. The next sweep redoes it only if some of this is new."""

    report: str = ""  # a hash of the issue's text
    case_files: str = ""  # a hash too
    means: tuple[str, ...] = ()  # the writer and the allowed hosts
    newest: str | None = None  # the subject's newest release on the index
    runs: tuple[str, ...] = ()  # the ids of the case's runs, the newest first
    is_settled: bool = False  # if not, the time ran out or a fault came that may pass
    has_sought_commit: bool = False


class SweptIssue(Record, frozen=True, kw_only=True):
    """One row of a sweep."""

    id: str  # its number, or its file's name
    number: int | None
    title: str
    url: str | None = None
    status: Status = "no_answer"
    case: str | None = None  # None if there was nothing to run
    subject: str | None = None
    fails_in: str | None = None  # the release on which it was seen to fail
    fixed_in: str | None = None  # a release of the subject, or a dependency's name and release
    is_exact: bool = False  # whether the release before `fixed_in` is known to fail
    commit: str | None = None  # that fixed it
    newest: str | None = None  # the newest release that was run
    needs: str | None = None
    shows: str = ""  # how the script ended, or why there is no answer
    failure: str | None = None  # a hash of the failure, its place and its edges
    duplicates: tuple[str, ...] = ()  # the ids of the other issues with that hash
    test: str | None = None  # the regression test's path in the workspace
    basis: Basis = Basis()

    @property
    def label(self) -> str:
        return self.id if self.number is None else f"#{self.number}"


class StatusChange(Record, frozen=True):
    """An issue that is new since the last sweep, or has another status or fixing release."""

    id: str
    number: int | None
    before: Status | None
    after: Status


class Sweep(Record, frozen=True, kw_only=True):
    """All issues of a backlog that were asked for."""

    name: str  # of the backlog, with which each case's name starts
    day: str
    issues: tuple[SweptIssue, ...] = ()
    changes: tuple[StatusChange, ...] | None = None  # None for a backlog's first sweep
    examined: int = 0  # the issues that this sweep ran something for
    stopped: Literal["budget", "interrupted"] | None = None
    page: str = ""  # the path of its page of the site

    @property
    def tally(self) -> dict[Status, int]:
        counts = Counter(issue.status for issue in self.issues)
        return {status: counts[status] for status in STATUSES if counts[status]}

    @property
    def unsettled(self) -> int:
        return sum(not issue.basis.is_settled for issue in self.issues)

    @property
    def exit_code(self) -> int:
        """3 if a fault of this machine or the network left every script unrun."""
        if self.stopped:
            return 130 if self.stopped == "interrupted" else 0
        has_a_result = any(issue.case and issue.basis.is_settled for issue in self.issues)
        return 3 if self.unsettled and not has_a_result else 0


def as_table(issues: Iterable[SweptIssue]) -> tuple[SweptIssue, ...]:
    """In the order of their statuses and numbers, each with its likely duplicates."""
    rows = sorted(issues, key=lambda one: (STATUSES.index(one.status), one.number or 0, one.id))
    alike = defaultdict(list)
    for row in rows:
        if row.failure:
            alike[row.failure].append(row.id)
    return tuple(
        replace(row, duplicates=tuple(one for one in alike[row.failure or ""] if one != row.id))
        for row in rows
    )


def changes_since(
    earlier: Mapping[str, SweptIssue], issues: Sequence[SweptIssue]
) -> tuple[StatusChange, ...]:
    changes = []
    for issue in issues:
        old = earlier.get(issue.id)
        if old is None or (old.status, old.fixed_in) != (issue.status, issue.fixed_in):
            before = old.status if old else None
            changes.append(StatusChange(issue.id, issue.number, before, issue.status))
    return tuple(changes)
