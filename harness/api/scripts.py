"""`try_script` and `skill`: for whoever writes a script and wants it judged."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from harness.api.assembly import Assembly
from harness.api.workspaces import SCRIPT_RUNS_KEPT, Root, Word, for_scripts, gate
from harness.engine.events import Listener, ignore
from harness.engine.options import EngineOptions, allowed_hosts
from harness.errors import BadInput
from harness.intake.names import names
from harness.model.answer.brief import Brief
from harness.model.case.axis import Axis
from harness.render.brief import within_size
from harness.system.files import DATA_FOLDER
from harness.workflows.one_try import try_once
from harness.workspace.cases.bare_script import packages_among
from harness.workspace.cases.submission import Submission
from harness.workspace.root import Workspace

_MOST_BYTES = 2**20
_LOCK_SECONDS = 300  # one try follows another, and resolving would take longer than most scripts


def try_script(
    script: Word | bytes,
    *axes: str,
    symptom: Sequence[str] = (),
    healthy: Sequence[str] = (),
    subject: str | None = None,
    report: Word | bytes | None = None,
    timeout: float = 120,
    repeat: int | None = None,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    stdin: IO[bytes] | None = None,
    root: Root = None,
    listener: Listener = ignore,
) -> Brief:
    """Runs one untrusted script in one environment, and says briefly how it ended.

        brief = api.try_script(b"import numpy; numpy.float(1)", "numpy=1.24.0")
        print(brief.verdict, brief.next)

    Args:
        script: A file, `-` for `stdin`, or the script itself as bytes.
        *axes: Words such as `"numpy=1.24.0"`, with one value each.
        symptom: How the bug shows, such as `["exception=KeyError"]`. By default, any exception
            that nothing handled, or a crash.
        healthy: How a right run looks, with the same keys.
        subject: The package under test. By default, the first that is named.
        report: The report, as a file, an issue's address or bytes, for the evidence `quoted`.
        timeout: The seconds after which an attempt is ended.
        repeat: How many attempts to make.
        sandbox: If off, the script and any build run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        stdin: Is read in place of this process's stdin.
        root: The workspace, whose settings apply. The run itself is stored in the cache.
        listener: Is called with each event of the progress.

    Returns:
        The verdict, its evidence and the next step, without secrets or local paths.

    Raises:
        BadInput: An argument or the script's header is wrong.
        KeyboardInterrupt: It was interrupted.
    """
    workspace = for_scripts(Workspace.find(root))
    submission = read_submission(script, stdin, axes, symptom, healthy)
    subject = package_named(subject)
    options = EngineOptions(
        sandbox=sandbox,
        repeat=repeat,
        lock_age=_LOCK_SECONDS,
        downloads=allowed_hosts(allow_download),
    )
    with Assembly(options, workspace.root) as parts:
        quoted = None
        if report is not None:
            from harness.api.issues import read_source  # the importer is slow to load
            from harness.intake.verify.quotes import Quotes

            composer = read_source(report, stdin, subject, None, workspace, parts, sandbox=sandbox)
            quoted = Quotes(composer.reading).holds
            subject = subject or (None if packages_among(submission.pairs) else composer.subject)
            submission = submission.with_version(subject, composer.reading.packages)
        case = submission.as_case(subject, timeout)
        with parts.open_engine(listener) as engine:
            brief = try_once(engine, parts, workspace, case, submission.pairs, quoted)
    workspace.runs.prune(SCRIPT_RUNS_KEPT)
    return within_size(gate(root).stored(brief))


def read_submission(
    script: Word | bytes,
    stdin: IO[bytes] | None,
    axes: Sequence[str],
    symptom: Sequence[str],
    healthy: Sequence[str],
) -> Submission:
    if isinstance(script, bytes):
        data, path = script, Path("the script")
    elif os.fspath(script) == "-":
        data, path = (stdin or sys.stdin.buffer).read(_MOST_BYTES + 1), Path("stdin")
    elif (path := Path(script)).is_file():
        data = path.read_bytes()
    else:
        raise BadInput(f"there is no script '{path}'. Check its path, or give - for stdin.")
    if not data.strip() or len(data) > _MOST_BYTES:
        raise BadInput(f"{path} is empty, or over 1 MB. Give a short Python script.")
    return Submission.of_words(data, path, axes, symptom, healthy)


def package_named(subject: str | None) -> str | None:
    """PyPI's name for the value of `--subject`."""
    if subject is None:
        return None
    try:
        return names().on_pypi(Axis.for_package(subject).name)
    except ValueError as error:
        raise BadInput(f"--subject {subject}: {error}") from None


def skill() -> str:
    """Gives a `SKILL.md` that teaches an agent with a shell to go from a report to its reply.

    Returns:
        The file's text.
    """
    return (DATA_FOLDER / "SKILL.md").read_text("utf-8")
