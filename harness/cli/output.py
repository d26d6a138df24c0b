"""What the commands print. Imports are late, so that `--help` loads none of them."""

from __future__ import annotations

import itertools
import logging
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from harness import api
from harness.cli.options import root
from harness.system.files import near, write_output

if TYPE_CHECKING:
    from harness.cli.progress import Progress
    from harness.engine.events import Event
    from harness.model.results.run import Run

T = TypeVar("T")
_PIPE_WIDTH = 160
_FORMAT_BY_SUFFIX = {".xml": "junit", ".csv": "csv", ".json": "json"}
_printed_documents: list[type] = []


_log = logging.getLogger("harness")


def print_json(value: object) -> None:
    from harness.workspace.stored.runs import to_json

    document = to_json(value)
    # Noted first, so that a signal that arrives while it is printed adds no second document.
    _printed_documents.append(type(value))
    click.echo(document, nl=False)


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    from harness.model.text.display import plain

    click.echo(plain("\n".join(lines)), err=err)


def print_either(as_json: bool, document: object, lines: Iterable[str]) -> None:
    if as_json:
        print_json(document)
    else:
        print_lines(lines)


def print_note(event: Event) -> None:
    """The listener of a command that runs no cells."""
    from harness.engine.events import Note

    if isinstance(event, Note):
        print_lines([event.text], err=True)


def print_slow_steps(event: Event) -> None:
    """The listener of a command that runs one cell, and must start fast."""
    from harness.engine.events import Doing

    if isinstance(event, Doing) and event.is_slow and ":" not in event.what:
        print_lines([event.what], err=True)
    print_note(event)


def progress() -> Progress:
    from harness.cli.progress import Progress

    return Progress()


def show_run(run: Run, as_json: bool) -> None:
    from harness.workspace.cases.bare_script import is_script

    if as_json:
        print_json(run)
    else:
        _print_tables(run)
    folder = api.run_folder(run, root=root())
    line = f"stored in {near(folder)}"
    if len(run.cases) == 1 and is_script(name := next(iter(run.cases))):
        line = f"`repro keep {name}`, with the same axes, makes a case of it"
    if not run.finished:
        line += "; finish it with --resume"
    print_lines([line], err=True)


def _print_tables(run: Run) -> None:
    from rich.console import Console
    from rich.text import Text

    from harness.render.terminal import run_tables

    console = Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    console.line()
    flags = ["--root", str(root())] if root() else []
    with console.capture() as captured:
        for part in run_tables(run, console.width, flags):
            console.print(part, soft_wrap=isinstance(part, Text))
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


class _ToStderr(logging.Handler):
    """Looks up `sys.stderr` for each line, since the live progress display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        from harness.model.text.display import plain
        from harness.model.text.redaction import redact

        sys.stderr.write(plain(redact(self.format(record))) + "\n")
        sys.stderr.flush()


def start_logging() -> None:
    _log.addHandler(_ToStderr())


def print_error(message: object, code: int) -> int:
    """Prints it to stderr, and gives the exit code back."""
    from harness.model.text.redaction import redact

    print_lines([redact(f"error: {message}")], err=True)
    return code


def print_error_document(message: object, code: int) -> None:
    """`--json` promises one document on stdout, even from a command that fails."""
    from harness.model.text.redaction import redact

    own_words = itertools.takewhile(lambda word: word != "--", sys.argv[1:])
    if "--json" in own_words and not _printed_documents:
        print_json({"error": redact(str(message)), "exit_code": code})


def print_in_format(
    found: T,
    lines: Iterable[str],
    renderers: Mapping[str, Callable[[T], str]],
    kind: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """For a command with `--format`, `-o` and `--json`. A file does not replace the table."""
    from harness.workspace.stored.runs import to_json

    if output or (kind and not as_json):
        by_suffix = _FORMAT_BY_SUFFIX.get(output.suffix if output else "", "markdown")
        kind = kind or (by_suffix if by_suffix in (*renderers, "json") else "markdown")
        text = renderers[kind](found) if kind in renderers else to_json(found).decode()
        write_output(text, output or Path("-"))
    if as_json or (str(output) != "-" if output else not kind):
        print_either(as_json, found, ["", *lines])
