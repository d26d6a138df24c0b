"""A whole backlog: every issue is read first, and then those that are due are examined."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from functools import cache

from packaging.version import Version

from harness.errors import BadInput, HarnessError, Interrupted, OutOfTime, Unbuildable
from harness.intake.environments.releases import Releases
from harness.intake.importer import Importer
from harness.intake.report.backlog import BacklogIssue
from harness.model.case.package_spec import as_version
from harness.model.results.lock import digest
from harness.model.results.sweep import Basis, Status, Sweep, SweptIssue, as_table, changes_since
from harness.model.text.display import count, describe_seconds, one_line
from harness.record import Record, replace
from harness.system import cancellation, machine
from harness.system.cancellation import Deadline
from harness.workflows.importing import discard_case
from harness.workflows.sweep.examiner import Examiner
from harness.workflows.sweep.needs import A_GPU, A_SCRIPT, MORE_TIME, insists_on_a_gpu

log = logging.getLogger(__name__)

# An issue's share of the budget lies between these, in seconds.
_LEAST_SHARE = 45
_MOST_SHARE = 300
_SHARES_FOR_ONE = 3  # most issues take far less than the mean
_SECONDS_BETWEEN_NOTES = 10
_DECIDED = ("fixed", "still_fails", "changed")  # which neither a writer nor a download would alter


class Means(Record, frozen=True):
    """What a sweep has to work with, beside its examiner."""

    importer_for: Callable[[BacklogIssue], Importer]
    releases: Callable[[], Releases]
    say: Callable[[str], None]
    subject: str | None = None
    writer: Sequence[str] = ()
    hosts: Sequence[str] = ()  # that scripts may download from
    clone_of: str | None = None  # the package whose repository the workspace lies in

    @property
    def names(self) -> tuple[str, ...]:
        writer = [f"writer {digest(list(self.writer))}"] if self.writer else []
        return (*writer, *self.hosts)


class _Due(Record, frozen=True, order=True):
    """An issue to examine. Neighbours in this order share most of their environments."""

    subject: str
    version: Version
    python: str
    day: str
    id: str


class Backlog:
    """One sweep of a backlog."""

    def __init__(self, issues: Sequence[BacklogIssue], examiner: Examiner, means: Means) -> None:
        self._issues = {issue.id: issue for issue in issues}
        self._examiner = examiner
        self._stored = examiner.stored
        self._means = means
        self._newest = cache(self._look_up_newest)
        self._waiting: set[str] = set()
        self._examined: set[str] = set()

    def sweep(self, deadline: Deadline) -> Sweep:
        """Ctrl-C gives what is known by then, and so does the deadline."""
        is_interrupted = False
        with self._stored.claimed():
            try:
                due = [one.id for one in sorted(self._read_all())]
                self._waiting.update(due)
                while due and not deadline.has_passed:  # those that ran out get what is left
                    due = _Round(self, due, deadline).run()
                _Round(self, self._lacking_a_commit(), deadline, to_the_commit=True).run()
            except (KeyboardInterrupt, Interrupted):
                is_interrupted = True
            rows = as_table(map(self._row_to_show, self._issues.values()))
            self._stored.end()
        is_spent = deadline.has_passed and any(row.needs == MORE_TIME for row in rows)
        return Sweep(
            name=self._stored.folder.name,
            day=machine.today(),
            issues=rows,
            changes=changes_since(self._stored.last, rows) if self._stored.last else None,
            examined=len(self._examined),
            stopped="interrupted" if is_interrupted else "budget" if is_spent else None,
        )

    def _row(self, issue: BacklogIssue) -> SweptIssue:
        return self._stored.rows.get(issue.id) or _unswept(issue)

    def _row_to_show(self, issue: BacklogIssue) -> SweptIssue:
        """One that was due, and never had its turn, may no longer be what it was."""
        row = self._row(issue)
        return _as_cut_short(row) if issue.id in self._waiting else row

    def _read_all(self) -> list[_Due]:
        """Settles each issue that has nothing to run. Nothing is installed yet."""
        due: list[_Due] = []
        said = time.monotonic()
        for number, issue in enumerate(self._issues.values()):
            if time.monotonic() - said > _SECONDS_BETWEEN_NOTES:
                self._means.say(f"read {number:,} of {count(len(self._issues), 'issue')}")
                said = time.monotonic()
            try:
                due += filter(None, [self._read(issue)])
            except Exception as error:  # one bad issue must not end the sweep
                self._stored.add(_as_failed(_unswept(issue), error))
        self._means.say(f"read {count(len(self._issues), 'issue')}; {len(due):,} to run")
        return due

    def _read(self, issue: BacklogIssue) -> _Due | None:
        row, means = self._row(issue), self._means
        report = digest(issue.digest, means.subject)
        has_new_means = row.status not in _DECIDED and set(means.names) - set(row.basis.means)
        if row.basis.report != report or has_new_means:
            if row.basis.report:  # then a case of its name is a sweep's, and not the user's
                discard_case(self._examiner.workspace, self._examiner.case_name(row))
            row = replace(_unswept(issue), basis=Basis(report=report, means=means.names))
        elif self._is_up_to_date(row):
            return None

        importer = means.importer_for(issue)
        reading, code = importer.reading, importer.code
        row = replace(row, title=issue.title if issue.file is None else reading.title)
        need = A_SCRIPT if code is None else A_GPU if insists_on_a_gpu(code) else None
        if need and not means.writer:
            status: Status = "needs_information" if need == A_SCRIPT else "no_answer"
            basis = replace(row.basis, is_settled=True)
            self._stored.add(replace(row, status=status, needs=need, basis=basis))
            return None
        self._stored.add(row)
        subject = importer.composer.subject or ""
        version = as_version(reading.packages.get(subject, "")) or Version("0")
        return _Due(subject, version, reading.value("python") or "", reading.day or "", issue.id)

    def _is_up_to_date(self, row: SweptIssue) -> bool:
        basis = row.basis
        if not (basis.is_settled and row.case):
            return basis.is_settled
        runs = self._examiner.workspace.runs
        is_intact = basis.case_files == self._examiner.case_files(row.case)
        if not (is_intact and all(map(runs.has, basis.runs))):
            return False
        return basis.newest is None or self._newest(row.subject) in (None, basis.newest)

    def _look_up_newest(self, subject: str | None) -> str | None:
        with suppress(Unbuildable):
            return self._means.releases().newest(subject) if subject else None
        return None

    def _lacking_a_commit(self) -> list[str]:
        rows = map(self._row, self._issues.values())
        fixed = [
            row for row in rows if row.status == "fixed" and row.subject == self._means.clone_of
        ]
        return [row.id for row in fixed if not (row.commit or row.basis.has_sought_commit)]

    def examine(
        self, id: str, deadline: Deadline, *, is_last: bool, to_the_commit: bool
    ) -> SweptIssue:
        """With `is_last`, it has all the time that an issue gets, and no later turn."""
        issue = self._issues[id]
        before = self._row(issue)
        self._examined.add(id)
        try:
            importer = self._means.importer_for(issue)
            row = self._examiner.examine(before, importer, deadline, to_the_commit=to_the_commit)
        except OutOfTime:
            row = _as_cut_short(before)
        except Interrupted:
            raise
        except Exception as error:  # one bad issue must not end the sweep
            row = _as_failed(before, error)

        if to_the_commit:  # a search that is cut short takes nothing from what was known
            basis = replace(before.basis, has_sought_commit=row.basis.is_settled)
            row = replace(row if row.basis.is_settled else before, basis=basis)
        else:
            is_settled = row.basis.is_settled or (is_last and row.needs == MORE_TIME)
            newest = self._newest(row.subject) if row.newest else None
            row = replace(row, basis=replace(row.basis, is_settled=is_settled, newest=newest))
        self._stored.add(row)
        self._waiting.discard(id)
        return row

    @property
    def threads(self) -> int:
        """One more than the cores, since an issue also waits for installs."""
        return self._examiner.engine.jobs + 1

    def say(self, text: str) -> None:
        self._means.say(text)


class _Round:
    """Some issues, examined side by side, each in its share of the time."""

    def __init__(
        self, backlog: Backlog, ids: Sequence[str], deadline: Deadline, to_the_commit: bool = False
    ) -> None:
        self._backlog = backlog
        self._ids = ids
        self._deadline = deadline
        self._to_the_commit = to_the_commit
        self._began = time.monotonic()
        self._done = 0
        self._guard = threading.Lock()

    def run(self) -> list[str]:
        """Gives those whose share was too small."""
        if self._to_the_commit and self._ids and not self._deadline.has_passed:
            self._backlog.say(f"on to the commits of {count(len(self._ids), 'fixed issue')}")
        with cancellation.child().threads(self._backlog.threads) as pool:
            futures = [pool.submit(self._examine, place) for place in range(len(self._ids))]
            while wait(futures, timeout=0.5).not_done:  # in steps, so that Ctrl-C gets through
                cancellation.check()
        return [id for id, future in zip(self._ids, futures, strict=True) if future.result()]

    def _examine(self, place: int) -> bool:
        left = self._deadline.seconds_left
        if not left:
            return False
        fair = left * self._backlog.threads / (len(self._ids) - place)
        share = min(left, _MOST_SHARE, max(_LEAST_SHARE, _SHARES_FOR_ONE * fair))
        row = self._backlog.examine(
            self._ids[place],
            self._deadline if self._to_the_commit else Deadline(share),
            is_last=share == _MOST_SHARE,
            to_the_commit=self._to_the_commit,
        )
        self._tell_of(row)
        return row.needs == MORE_TIME and not row.basis.is_settled

    def _tell_of(self, row: SweptIssue) -> None:
        with self._guard:
            self._done += 1
            line = f"[{self._done}/{len(self._ids)}] {row.label}: {row.status.replace('_', ' ')}"
            line += f" in {row.fixed_in}" if row.fixed_in else ""
            line += f", needs {row.needs}" if row.needs else ""
            if waiting := len(self._ids) - self._done:
                estimate = waiting * (time.monotonic() - self._began) / self._done
                line += (
                    f"; about {describe_seconds(min(estimate, self._deadline.seconds_left))} left"
                )
            self._backlog.say(line)


def _unswept(issue: BacklogIssue) -> SweptIssue:
    url = issue.url or None
    return SweptIssue(id=issue.id, number=issue.number, title=issue.title, url=url, needs=MORE_TIME)


def _as_cut_short(row: SweptIssue) -> SweptIssue:
    return replace(row, needs=MORE_TIME, basis=replace(row.basis, is_settled=False))


def _as_failed(row: SweptIssue, error: Exception) -> SweptIssue:
    """It is tried again next time."""
    log.debug("%s failed", row.label, exc_info=error)
    why = (
        str(error)
        if isinstance(error, HarnessError | OSError)
        else f"the harness failed: {error!r}"
    )
    blank = SweptIssue(id=row.id, number=row.number, title=row.title, url=row.url)
    basis = replace(row.basis, is_settled=False)
    needs = "a readable report" if isinstance(error, BadInput) and not basis.report else None
    return replace(blank, shows=one_line(why, 300), needs=needs, basis=basis)
