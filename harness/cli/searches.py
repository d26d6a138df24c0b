"""`bisect`, `explain` and `shrink`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from harness import api
from harness.cli import options
from harness.cli.options import root
from harness.cli.output import print_either, progress
from harness.errors import BadInput
from harness.model.results.searches import DEFAULT_MAX_RUNS

_SHARED = (
    options.symptom_option,
    options.jobs_option,
    options.repeat_option,
    options.sandbox_options,
    options.common_options,
)


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="CASE|FILE.py [AXIS=A..B] [AXIS=V]...")
@click.option(
    "--all", "everything", is_flag=True, help="Test every value, for a bug that came twice."
)
@click.option(
    "--on-output", is_flag=True, help="Find each change in what the script prints or saves."
)
@options.tolerance_options
@click.option(
    "--commits/--no-commits",
    default=True,
    help="Go on from two releases to the commit, in the project's own clone. Default: yes.",
)
@options.pre_option
@options.combined(*_SHARED)
def bisect(words: Sequence[str], as_json: bool, **given: Any) -> int:
    """Find where the verdict changes, and which package is to blame.

    The range is over a package's releases, as_of, python, or commits (NAME=git+URL@A..B, with
    git+. for this repository). Either end may be open. With no range, it is over all releases of
    the case's subject.
    """
    from harness.render.findings import bisection_lines

    with progress() as listener:
        found = api.bisect(*words, root=root(), save=True, listener=listener, **given)
    print_either(as_json, found, ["", *bisection_lines(found)])
    return found.exit_code


@click.command()
@options.case_argument
@click.option(
    "--good",
    multiple=True,
    metavar="AXIS=V",
    help="A passing cell, for when no single change fixes the bug.",
)
@click.option("--all", "everything", is_flag=True, help="Move each package alone, in no group.")
@click.option(
    "--max-runs",
    type=click.IntRange(1),
    default=DEFAULT_MAX_RUNS,
    show_default=True,
    metavar="N",
    help="Run at most N cells.",
)
@options.combined(*_SHARED)
def explain(words: Sequence[str], good: Sequence[str], as_json: bool, **given: Any) -> int:
    """Find what a failure depends on, and what it does not."""
    from harness.render.findings import explanation_lines
    from harness.workspace.arguments import split_words

    passing = split_words(good)
    if passing.cases or passing.matrix:
        where = "once for each axis in which the passing cell differs"
        raise BadInput(f"--good takes AXIS=VALUE, {where}.")
    with progress() as listener:
        found = api.explain(*words, good=good, root=root(), save=True, listener=listener, **given)
    print_either(as_json, found, ["", *explanation_lines(found)])
    return found.exit_code


@click.command()
@options.case_argument
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where the script goes.",
)
@click.option(
    "--budget",
    default="10m",
    show_default=True,
    metavar="TIME",
    callback=options.seconds,
    help="Stop after this time.",
)
@options.combined(*_SHARED)
def shrink(words: Sequence[str], output: Path, as_json: bool, **given: Any) -> int:
    """Cut a failing script, and its packages, down to what the symptom needs."""
    from harness.render.findings import shrunk_lines

    with progress() as listener:
        found = api.shrink(
            *words, output=output, root=root(), save=True, listener=listener, **given
        )
    print_either(as_json, found, ["", *shrunk_lines(found, str(output))])
    return 130 if found.stopped == "interrupted" else 0


COMMANDS = (bisect, explain, shrink)
