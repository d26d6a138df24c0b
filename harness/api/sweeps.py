"""`sweep`: which issues of a backlog are fixed already."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO, get_args

from harness.api.assembly import Assembly, worker_factory
from harness.api.cases import as_export
from harness.api.scripts import package_named
from harness.api.workspaces import Root, Word, gate
from harness.engine.events import Listener, Note, ignore
from harness.engine.options import EngineOptions, allowed_hosts
from harness.engine.runs.batch import run_here
from harness.engine.runs.cluster import Cluster
from harness.engine.runs.selection import one_cell
from harness.engine.trials.runner import Trials
from harness.errors import BadInput
from harness.export.pytest import regression_test
from harness.intake.environments.releases import Releases
from harness.intake.extract.contents import read
from harness.intake.importer import Importer
from harness.intake.names import names
from harness.intake.report.backlog import BacklogIssue, Selection, State, read_backlog
from harness.intake.scripts.composer import Composer
from harness.intake.verify.writer import WriterCommand
from harness.model.answer.record import CaseRecord
from harness.model.results.lock import digest
from harness.model.results.sweep import Sweep
from harness.record import replace
from harness.render.sweep.pages import page_of, write_sweep
from harness.system import machine
from harness.system.cancellation import Deadline
from harness.system.files import near
from harness.system.github import repository_name
from harness.workflows.sweep.backlog import Backlog, Means
from harness.workflows.sweep.examiner import Examiner
from harness.workspace.habits import read_habits
from harness.workspace.project import current_project
from harness.workspace.root import Workspace
from harness.workspace.stored.published import censor_for


def sweep(
    source: Word,
    *,
    subject: str | None = None,
    state: State = "open",
    labels: Sequence[str] = (),
    limit: int | None = None,
    budget: float | None = None,
    writer: str | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    stdin: IO[bytes] | None = None,
    root: Root = None,
    listener: Listener = ignore,
    raise_on_interrupt: bool = True,
) -> Sweep:
    """Runs each issue of a backlog at its own time and on the newest release.

    It goes on from the last sweep, posts nothing, and writes its page into `reports/site`.

        found = api.sweep("issues.json", subject="pandas", budget=3600)
        print([issue.number for issue in found.issues if issue.status == "fixed"])

    Args:
        source: A GitHub repository's address, a file of `gh issue list --json` (or `-` for
            `stdin`), or a folder of reports.
        subject: The package that the issues are about. By default, the repository's.
        state: Only the issues that are `open`, or `closed`; or `all`.
        labels: Only the issues that have all of these.
        limit: Only the first so many.
        budget: The seconds after which whatever is under way is ended.
        writer: A command that proposes more scripts, such as a language model's.
        scheduler: The address of a Dask scheduler, whose workers run the scripts.
        jobs: How many attempts run at once. By default, one for each core.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        stdin: Is read in place of this process's stdin.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with a note on each issue that is done.
        raise_on_interrupt: If off, an interrupted sweep is returned as far as it came.

    Returns:
        A row for each issue, and what has changed since the last sweep.

    Raises:
        BadInput: The source cannot be read, or another sweep of it is under way.
        HarnessError: GitHub or the scheduler does not answer.
        KeyboardInterrupt: It was interrupted. What was found is stored.
    """
    if state not in get_args(State):
        raise BadInput(f"'{state}' is no state of an issue. Choose from: open, closed, all.")
    deadline, source = Deadline(budget), os.fspath(source)
    workspace, package = Workspace.find(root), package_named(subject)
    habits, project = read_habits(workspace.root), current_project(workspace.root)
    command = WriterCommand.parse(writer, gate(root)) if writer else None
    writer_words = command.words if command else []
    options = EngineOptions(jobs=jobs, sandbox=sandbox, downloads=allowed_hosts(allow_download))

    def say(text: str) -> None:
        listener(Note(text))

    with ExitStack() as held:
        workers = None
        if scheduler:
            cluster = Cluster(scheduler, worker_factory(options, workspace.root))
            workers = held.enter_context(cluster.workers())
            options = replace(options, jobs=jobs or workers.threads)
        parts = held.enter_context(Assembly(options, workspace.root))
        engine = held.enter_context(parts.open_engine(ignore))
        wanted = Selection(state, labels, limit)
        issues = read_backlog(source, wanted, stdin or sys.stdin.buffer, parts, say)
        addresses = [source, *(issue.url for issue in issues[:1])]
        repository = next(filter(None, map(repository_name, addresses)), project)
        stored = workspace.sweep(_name_of(package or repository))

        def importer_for(issue: BacklogIssue) -> Importer:
            report = issue.report(parts)
            report.subject, report.repository = package, report.repository or repository
            composer = Composer(read(report), habits, may_guess_packages=sandbox)
            kept = stored.writer_answers(digest(issue.digest, writer_words))
            its_writer = command and replace(command, kept_answers=kept)
            return Importer(composer, parts, its_writer, is_brief=True)

        def write_test(trials: Trials, record: CaseRecord) -> str:
            cell = one_cell(record.case, engine.world, [])
            return regression_test(as_export(engine, workspace, cell), cell, trials, record)

        examiner = Examiner(engine, workspace, stored, write_test, run_here)
        if workers:
            run_cell = partial(workers.run, engine)
            examiner = replace(examiner, execute=workers.execute, run_cell=run_cell)
        means = Means(
            importer_for,
            releases=lambda: Releases(parts.index, machine.host()),
            say=say,
            subject=package,
            writer=writer_words,
            hosts=list(map(str, options.downloads)),
            clone_of=project and names().on_pypi(project),
        )
        found = Backlog(issues, examiner, means).sweep(deadline)

    found = replace(found, page=str(near(page_of(workspace, found.name))))
    write_sweep(workspace, found, censor_for(workspace, engine.store.root))
    if raise_on_interrupt and found.stopped == "interrupted":
        raise KeyboardInterrupt
    return found


def _name_of(project: str | None) -> str:
    """The same for `--subject sklearn` and for the repository `scikit-learn`."""
    return (
        re.sub(r"[^a-z0-9]+", "-", names().on_pypi(project or "issue"))[:40].strip("-") or "issue"
    )
