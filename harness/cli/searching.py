"""`bisect`, `explain` and `shrink`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.options import print_json, print_lines, workspace
from harness.errors import BadInput

if TYPE_CHECKING:
    from harness.triage.trials import Trials

_SHARED = (
    options.jobs_option,
    options.repeat_option,
    options.sandbox_option,
    options.json_option,
    options.root_option,
)


@contextmanager
def _trials(given: dict[str, Any]) -> Iterator[Trials]:
    from harness.cli.progress import engine_with_progress
    from harness.triage.trials import trying

    chosen = options.engine_options(given)
    with (
        engine_with_progress(chosen) as engine,
        trying(engine, workspace().runs, given.get("max_runs")) as trials,
    ):
        yield trials


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="CASE [AXIS=A..B] [AXIS=V]...")
@click.option(
    "--all", "everything", is_flag=True, help="Test every value, for a bug that came twice."
)
@options.pre_option
@options.combined(*_SHARED)
def bisect(words: Sequence[str], everything: bool, as_json: bool, **given: Any) -> int:
    """Find where the verdict changes, and which package is to blame.

    The range is over a package's releases, as_of, python, or commits (NAME=git+URL@A..B). Either end may be open.
    With no range, it is over all releases of the case's subject.
    """
    from harness.engine.planning import case_and_axes
    from harness.render.findings import bisection_lines
    from harness.triage import bisect as searching
    from harness.workspace.searches import save_search

    case, pairs = case_and_axes(workspace(), words)
    with _trials(given) as trials:
        found = searching.bisect(trials, case, pairs, everything=everything)
    save_search(workspace().root, found)
    print_json(found) if as_json else print_lines(["", *bisection_lines(found)])
    return found.exit_code


@click.command()
@options.case_argument
@click.option(
    "--good",
    multiple=True,
    metavar="AXIS=V",
    help="A passing cell, for when no single change cures the bug.",
)
@click.option(
    "--max-runs",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    metavar="N",
    help="Run at most N cells.",
)
@options.combined(*_SHARED)
def explain(words: Sequence[str], good: Sequence[str], as_json: bool, **given: Any) -> int:
    """Find what a failure depends on, and what it does not."""
    from harness.engine.planning import case_and_axes
    from harness.render.findings import explanation_lines
    from harness.triage import explain as searching
    from harness.workspace.arguments import split_words
    from harness.workspace.searches import save_search

    (case, pairs), passing = case_and_axes(workspace(), words), split_words(good)
    if passing.cases or passing.matrix:
        raise BadInput(
            "--good takes AXIS=VALUE, once for each axis in which the passing cell differs."
        )
    with _trials(given) as trials:
        found = searching.explain(trials, case, pairs, passing.axes)
    save_search(workspace().root, found)
    print_json(found) if as_json else print_lines(["", *explanation_lines(found)])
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
def shrink(words: Sequence[str], output: Path, budget: float, as_json: bool, **given: Any) -> int:
    """Cut a failing script, and its packages, down to what the symptom needs."""
    from harness.engine.planning import case_and_axes
    from harness.render.findings import shrunk_lines
    from harness.triage import shrink as searching

    case, pairs = case_and_axes(workspace(), words)
    if output.resolve() in {(case.folder / name).resolve() for name in case.contents}:
        raise BadInput(
            f"{output} is one of the case's own files, which shrink leaves alone. Choose another name."
        )
    with _trials(given) as trials:
        found = searching.shrink(
            trials, case, pairs, budget, lambda text: options.write_output(text, output)
        )
    print_json(found) if as_json else print_lines(["", *shrunk_lines(found, str(output))])
    return 130 if found.stopped == "interrupted" else 0


COMMANDS = (bisect, explain, shrink)
