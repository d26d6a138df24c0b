"""`sweep`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from harness import api
from harness.cli import options
from harness.cli.options import root
from harness.cli.output import print_in_format, print_lines, print_note


@click.command()
@click.argument("source", metavar="URL|FILE.json|FOLDER")
@click.option("--subject", metavar="NAME", help="The package that the issues are about.")
@click.option(
    "--state",
    type=click.Choice(["open", "closed", "all"], case_sensitive=False),
    default="open",
    show_default=True,
    help="Only the issues in this state.",
)
@click.option("--label", "labels", multiple=True, metavar="L", help="Only issues with this label.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the first N issues.")
@click.option(
    "--budget",
    metavar="TIME",
    callback=options.seconds,
    help="Stop after this time. The same command then goes on.",
)
@options.writer_option
@click.option("--scheduler", metavar="ADDRESS", help="Run the scripts on this Dask cluster.")
@options.format_options("markdown", "csv", "json")
@options.combined(options.jobs_option, options.sandbox_options, options.common_options)
def sweep(source: str, kind: str | None, output: Path | None, as_json: bool, **given: Any) -> int:
    """Find which issues of a backlog are fixed already, and by which release.

    \b
    repro sweep https://github.com/OWNER/NAME --label Bug --budget 1h
    gh issue list --limit 9999 --json number,title,body,createdAt,state,labels | repro sweep -

    It posts nothing and closes nothing. Run again, it redoes only what is new.
    """
    from harness.render.sweep.table import sweep_csv, sweep_lines, sweep_markdown

    found = api.sweep(source, root=root(), listener=print_note, raise_on_interrupt=False, **given)
    renderers = {"markdown": sweep_markdown, "csv": sweep_csv}
    print_in_format(found, sweep_lines(found), renderers, kind, output, as_json)

    lines = [f"The page is {found.page}, with the table as Markdown, CSV and JSON beside it."]
    if test := next(filter(None, (issue.test for issue in found.issues)), None):
        lines.append(f"The regression tests are in the workspace's {Path(test).parent}.")
    print_lines(lines, err=True)
    return found.exit_code


COMMANDS = (sweep,)
