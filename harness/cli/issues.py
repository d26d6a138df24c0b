"""`log`, `reply`, `triage` and `github`: from what was run to the answer on an issue."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import click

from harness import api
from harness.cli import options
from harness.cli.options import root
from harness.cli.output import print_either, print_error, print_json, print_lines, progress
from harness.errors import HarnessError
from harness.system.files import write_output

_output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout."
)


def _write_reply(
    answer: api.Answer, text: str, keys: dict[str, object], output: Path | None, as_json: bool
) -> int:
    """Writes a reply, or says why there is none. Gives the exit code."""
    from harness.api.answers import no_answer
    from harness.render.answer import answer_document

    if text and (output or not as_json):
        write_output(text, output or Path("-"))
    if as_json:
        print_json(keys | answer_document(answer) | {"reply": text})
    return 0 if text else print_error(no_answer(answer), HarnessError.exit_code)


@click.command()
@click.argument("words", nargs=-1, metavar="[CASE|FILE.py] [AXIS=V]...")
@click.option("--cell", metavar="ID", help="The cell with this id.")
@click.option("--run", metavar="RUN", help="Default: the newest that has such a cell.")
@options.common_options
def log(words: Sequence[str], as_json: bool, **given: Any) -> None:
    """Show what a stored cell printed, its stacks and its install log.

    By default it is the last run's first cell that is not `pass`.
    """
    from harness.render.log import log_lines

    found = api.log(*words, root=root(), **given)
    print_either(as_json, found, log_lines(found.run, found.cell, found.logs))


@click.command()
@click.argument("case", metavar="CASE|FILE.py")
@_output_option
@options.common_options
def reply(case: str, output: Path | None, as_json: bool) -> int:
    """Print the answer for the issue, from the stored runs and searches."""
    from harness.api.answers import answer_and_reply

    return _write_reply(*answer_and_reply(case, root()), {"case": case}, output, as_json)


@click.command()
@click.argument("source", metavar="FILE|URL|-")
@click.argument("axes", nargs=-1, metavar="[AXIS=V]...")
@click.option("--name", help="The case's name. Default: one made of the report's title.")
@click.option("--script", metavar="FILE.py", help="Use this script in place of the report's own.")
@options.combined(options.symptom_option, options.healthy_option)
@options.combined(*options.REPORT_OPTIONS)
@click.option(
    "--budget",
    default="5m",
    show_default=True,
    metavar="TIME",
    callback=options.seconds,
    help="Reply after this time, with what is known by then.",
)
@_output_option
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@options.combined(options.jobs_option, options.sandbox_options, options.common_options)
def triage(source: str, output: Path | None, quiet: bool, as_json: bool, **given: Any) -> int:
    """Go from a report to the reply: import, run, bisect and shrink.

    With --script, the axes, --symptom and --healthy are those of `repro try`.
    """
    from harness.engine.events import ignore

    with progress() as listener:
        found = api.triage(source, root=root(), listener=ignore if quiet else listener, **given)
    if found.reply:
        print_lines([f"The case is in {found.path}. Read it before you post this.", ""], err=True)
    keys = {"name": found.name, "path": found.path, "reproduced": found.reproduced}
    return _write_reply(found.answer, found.reply, keys, output, as_json)


@click.group()
def github() -> None:
    """Fetch an issue, or post a reply: the steps of a workflow that need a token."""


@github.command()
@click.argument("url")
@_output_option
@options.verbose_option
def fetch(url: str, output: Path | None) -> None:
    """Save an issue and its comments as a file that `triage` and `import` read."""
    write_output(json.dumps(api.fetch_issue(url)) + "\n", output or Path("-"))


@github.command()
@click.argument("url")
@click.argument("file", type=click.File(encoding="utf-8", errors="replace"))
@click.option(
    "--author",
    default="github-actions[bot]",
    show_default=True,
    metavar="LOGIN",
    help="Whose token it is. That user's earlier reply is edited.",
)
@options.verbose_option
def post(url: str, file: IO[str], author: str) -> None:
    """Post a reply on an issue, or edit the one that is there."""
    print_lines([api.post_reply(url, file.read(), author=author)])


COMMANDS = (triage, log, reply, github)
