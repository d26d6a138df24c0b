"""`import_report` and `triage`: from a stranger's report to a case, and on to the reply."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from harness.api.answers import answer_and_reply, telling_news
from harness.api.assembly import Assembly
from harness.api.scripts import package_named, read_submission
from harness.api.workspaces import Root, Word, gate
from harness.engine.events import Listener, ignore
from harness.engine.options import EngineOptions, allowed_hosts
from harness.engine.trials.runner import trying
from harness.errors import BadInput
from harness.intake.extract.contents import read
from harness.intake.imported import Imported
from harness.intake.importer import Importer
from harness.intake.report import sources
from harness.intake.report.github import REPLY_MARK, is_reply
from harness.intake.scripts.composer import Composer
from harness.intake.verify.submitted import as_experiment
from harness.intake.verify.writer import WriterCommand
from harness.model.answer.definition import Answer
from harness.model.case.days import parse_day
from harness.record import Record
from harness.search.command import Command
from harness.system.cancellation import Deadline
from harness.system.github import open_issue
from harness.workflows.importing import default_name, store_case
from harness.workspace.habits import read_habits
from harness.workspace.project import current_project
from harness.workspace.root import Workspace

_MOST_CHARACTERS = 65_536
_ACTIONS = "github-actions[bot]"  # who a workflow's own token is


def import_report(
    source: Word,
    *,
    name: str,
    run: bool = False,
    offline: bool = False,
    subject: str | None = None,
    date: str | None = None,
    writer: str | None = None,
    budget: float = 240,
    jobs: int | None = None,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    stdin: IO[bytes] | None = None,
    root: Root = None,
    listener: Listener = ignore,
) -> tuple[Path, Imported]:
    """Makes a case from a bug report.

    Args:
        source: A file, a GitHub issue's address, or `-` for `stdin`.
        name: The new case's name.
        run: Run the report's code, and keep the best evidence. Ctrl-C keeps the best so far.
        offline: Look nothing up in the package index.
        subject: The package that the report is about, if it does not say.
        date: The day of the report, if it does not say.
        writer: A command that proposes more scripts, such as a language model's.
        budget: With `run`, the seconds after which the best so far is kept.
        jobs: How many attempts run at once. By default, one for each core.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        stdin: Is read in place of this process's stdin.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with each event of the progress.

    Returns:
        The case's folder, and what was found in the report.

    Raises:
        BadInput: The name is taken, or the report holds nothing to make a case of.
    """
    deadline = Deadline(budget if run else None)
    workspace = Workspace.find(root)
    workspace.new_folder(name)  # bad input is refused before the slow part
    if writer and not run:
        raise BadInput("a writer's candidates must be tried. Add --run.")
    command = WriterCommand.parse(writer, gate(root)) if writer else None
    with Assembly(
        EngineOptions(jobs=jobs, sandbox=sandbox, downloads=allowed_hosts(allow_download)),
        workspace.root,
    ) as parts:
        composer = read_source(source, stdin, subject, date, workspace, parts, sandbox=sandbox)
        importer = Importer(composer, None if offline else parts, command)
        if not writer:
            importer.check_usable(os.fspath(source))
        if run:
            with (
                parts.open_engine(listener) as engine,
                deadline.enforced(),
                trying(engine) as trials,
            ):
                found = importer.best(trials, name, last_start=deadline)
        else:
            found = importer.first()
    return store_case(workspace, name, found), found


def read_report(
    source: Word | bytes, *, subject: str | None = None, date: str | None = None, root: Root = None
) -> Imported:
    """Reads a report, and drafts a case from its text. Nothing is run, looked up or written.

    Args:
        source: A file, a GitHub issue's address, `-` for stdin, or the report itself as bytes.
        subject: The package that the report is about, if it does not say.
        date: The day of the report, if it does not say.
        root: The workspace, whose `habits.yaml` applies.

    Returns:
        What was found in the report.

    Raises:
        BadInput: The report cannot be read.
    """
    workspace = Workspace.find(root)
    with Assembly(root=workspace.root) as parts:
        composer = read_source(source, None, subject, date, workspace, parts, sandbox=True)
    return Importer(composer, services=None).first()


class Triaged(Record, frozen=True):
    """A triage's case, its answer, and the reply that says it."""

    name: str
    path: str  # of the case's folder
    answer: Answer
    reply: str  # empty if the outcome is `no_answer`

    @property
    def reproduced(self) -> bool:
        return self.answer.outcome == "reproduced"

    @property
    def unfinished(self) -> tuple[str, ...]:
        """The steps for which the time ran out."""
        return self.answer.unfinished


def triage(
    source: Word | bytes,
    *,
    name: str | None = None,
    script: Word | bytes | None = None,
    axes: Sequence[str] = (),
    symptom: Sequence[str] = (),
    healthy: Sequence[str] = (),
    subject: str | None = None,
    date: str | None = None,
    writer: str | None = None,
    budget: float = 300,
    jobs: int | None = None,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    stdin: IO[bytes] | None = None,
    root: Root = None,
    listener: Listener = ignore,
) -> Triaged:
    """Goes from a report to its reply: imports it, runs it, and searches for the cause.

    All that is found is stored. Given the same report and name again, it goes on from there.

        found = api.triage("issue.md", name="bug", subject="pandas")
        print(found.answer.outcome, found.reply)

    Args:
        source: A file, a GitHub issue's address, `-` for `stdin`, or the report itself as bytes.
        name: The case's name. By default, one is made of the report's title.
        script: A script to use in place of the report's own: a file, or itself as bytes.
        axes: With `script`, words such as `"numpy=1.24.0"`, laid over the report's environment.
        symptom: With `script`, how the bug shows. By default, as the script first fails.
        healthy: With `script`, how a right run looks.
        subject: The package that the report is about, if it does not say.
        date: The day of the report, if it does not say.
        writer: A command that proposes more scripts, such as a language model's.
        budget: The seconds after which whatever is under way is ended.
        jobs: How many attempts run at once. By default, one for each core.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        stdin: Is read in place of this process's stdin.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with each event of the progress.

    Returns:
        The case, its answer and the reply. A fault of this machine gives the outcome `no_answer`.

    Raises:
        BadInput: The report cannot be read, or another case has the name.
        KeyboardInterrupt: It was interrupted. What was found is stored.
    """
    from harness.workflows import triage as workflow  # its searches are slow to load

    deadline = Deadline(budget)
    workspace = Workspace.find(root)
    if script is None and (axes or symptom or healthy):
        raise BadInput("axes, --symptom and --healthy describe a script. Add --script FILE.py.")
    if script is not None and writer:
        raise BadInput("--script takes the place of all other candidates. Leave --writer out.")
    submission = None if script is None else read_submission(script, stdin, axes, symptom, healthy)
    writer_command = WriterCommand.parse(writer, gate(root)) if writer else None
    options = EngineOptions(jobs=jobs, sandbox=sandbox, downloads=allowed_hosts(allow_download))
    with Assembly(options, workspace.root) as parts:
        composer = read_source(source, stdin, subject, date, workspace, parts, sandbox=sandbox)
        name = name or default_name(composer.reading)
        folder = workspace.folder_of(name)
        submitted = as_experiment(submission, composer, "user") if submission else None
        importer = Importer(composer, parts, writer_command, submitted)
        with parts.open_engine(listener) as engine:
            command, on_news = Command(name, options), telling_news(workspace, listener)
            workflow.triage(engine, workspace, importer, command, deadline, on_news)
    return Triaged(name, str(folder), *answer_and_reply(name, workspace.root))


def read_source(
    source: Word | bytes,
    stdin: IO[bytes] | None,
    subject: str | None,
    date: str | None,
    workspace: Workspace,
    parts: Assembly,
    *,
    sandbox: bool,
) -> Composer:
    package, day = package_named(subject), _day(date)
    habits = read_habits(workspace.root)
    if isinstance(source, bytes):
        stdin, source = io.BytesIO(source), "-"
    report = sources.read_report(os.fspath(source), stdin or sys.stdin.buffer, parts)
    report.subject = package
    report.repository = report.repository or current_project(workspace.root)
    report.day = day or report.day
    return Composer(read(report), habits, may_guess_packages=sandbox)


def _day(date: str | None) -> str | None:
    if date is None:
        return None
    try:
        return parse_day(date).isoformat()
    except ValueError as error:
        raise BadInput(f"--date {date}: {error}") from None


def fetch_issue(url: str) -> dict[str, Any]:
    """Reads an issue and its comments from GitHub.

    Args:
        url: The issue's address.

    Returns:
        A document that, saved as JSON, is a report which needs no token to be read.

    Raises:
        BadInput: The address is no issue's, or the token does not allow it.
        HarnessError: This machine or the network failed.
    """
    with Assembly() as parts, open_issue(url, parts.http) as issue:
        return {"issue": issue.data, "comments": list(issue.comments())}


def post_reply(url: str, text: str, *, author: str = _ACTIONS) -> str:
    """Comments on an issue, or edits the reply that is there already.

    Args:
        url: The issue's address.
        text: The reply.
        author: The login of the token's owner. Only that user's earlier reply is edited.

    Returns:
        The comment's address.

    Raises:
        BadInput: The reply is empty or too long, or the token does not allow it.
        HarnessError: This machine or the network failed.
    """
    body = f"{REPLY_MARK}\n\n{text}"
    if not text.strip() or len(body) > _MOST_CHARACTERS:
        raise BadInput("the reply is empty, or too long for a comment. Post one of `repro reply`.")
    with Assembly() as parts, open_issue(url, parts.http) as issue:
        # Anybody can copy the mark, so only the author's own comment counts.
        own = [one for one in issue.comments() if (one.get("user") or {}).get("login") == author]
        earlier = next(filter(is_reply, own), None)
        return str(issue.put_comment(body, in_place_of=earlier).get("html_url", url))
