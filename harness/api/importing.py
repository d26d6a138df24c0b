"""`import_report`: from a stranger's report to a case."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import IO

from harness.api.assembly import Assembly
from harness.api.types import Root, Word
from harness.engine.events import Listener, ignore
from harness.engine.options import EngineOptions
from harness.engine.trials import trying
from harness.errors import BadInput
from harness.intake.importing import Imported, best_candidate, check_usable, first_candidate
from harness.intake.names import names
from harness.intake.proposing.composing import Composer
from harness.intake.reading import read
from harness.intake.sources import read_report
from harness.intake.trying.writer import writer_command
from harness.model.axis import Axis
from harness.model.days import parse_day
from harness.workspace.habits import read_habits
from harness.workspace.root import Workspace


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
    stdin: IO[bytes] | None = None,
    root: Root = None,
    listener: Listener = ignore,
) -> tuple[Path, Imported]:
    """Makes a case from a file, a GitHub issue's address, or `-` for `stdin`.

    With `run`, it tries candidates for up to `budget` seconds; Ctrl-C keeps the best so far.
    Gives the case's folder, and what was found.
    """
    workspace = Workspace.find(root)
    workspace.new_folder(name)  # bad input is refused before the slow part
    if writer and not run:
        raise BadInput("a writer's candidates must be tried. Add --run.")
    command = writer_command(writer) if writer else []
    package, day = _package(subject), _day(date)
    habits = read_habits(workspace.root)

    with Assembly(EngineOptions(jobs=jobs, sandbox=sandbox), workspace.root) as parts:
        report = read_report(os.fspath(source), stdin or sys.stdin.buffer, parts)
        report.subject = package
        report.day = day or report.day
        composer = Composer(read(report), habits, may_guess_packages=sandbox)
        if not writer:
            check_usable(composer, os.fspath(source))
        services = None if offline else parts
        if not run:
            found = first_candidate(composer, services)
            return workspace.add_case(name, found.files), found

        engine = parts.engine(listener)
        with closing(engine), engine.cancellation.applied(), trying(engine) as trials:
            found = best_candidate(
                composer, services, trials, name=name, budget=budget, writer=command
            )
    return workspace.add_case(name, found.files), found


def _package(subject: str | None) -> str | None:
    if subject is None:
        return None
    try:
        return names().on_pypi(Axis.for_package(subject).name)
    except ValueError as error:
        raise BadInput(f"--subject {subject}: {error}") from None


def _day(date: str | None) -> str | None:
    if date is None:
        return None
    try:
        return parse_day(date).isoformat()
    except ValueError as error:
        raise BadInput(f"--date {date}: {error}") from None
