"""`new`, `keep`, `import`, `check`, `schema` and `export`: making and examining cases."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import click

from harness import api
from harness.cli import options
from harness.cli.options import root
from harness.cli.output import print_either, print_json, print_lines, progress, show_run
from harness.errors import HarnessError
from harness.system.cancellation import Deadline
from harness.system.files import near, write_output


@click.command()
@click.argument("name")
@options.common_options
def new(name: str, as_json: bool) -> None:
    """Start a case, and a workspace if there is none."""
    folder = api.new(name, root=root())
    line = f"Edit {folder / 'case.yaml'} and {folder / 'repro.py'}, then: repro run {name}"
    print_either(as_json, {"name": name, "path": str(folder)}, [line])


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="FILE.py [AXIS=V,V]...")
@click.option("--name", help="The new case's name. Default: the script's.")
@options.symptom_option
@options.common_options
def keep(words: Sequence[str], as_json: bool, **given: Any) -> None:
    """Make a case of a bare script, with the axes that it was run with."""
    folder = api.keep(*words, root=root(), **given)
    line = f"Wrote {folder}. Run it with: repro run {folder.name}"
    print_either(as_json, {"name": folder.name, "path": str(folder)}, [line])


@click.command("import")
@click.argument("source", metavar="FILE|URL|-")
@click.option("--name", required=True, help="The new case's name.")
@click.option(
    "--run",
    "then_run",
    is_flag=True,
    help="Run the report's code in the sandbox, keep the best evidence, and run the case.",
)
@click.option("--offline", is_flag=True, help="Look nothing up in the package index.")
@options.combined(*options.REPORT_OPTIONS)
@click.option(
    "--budget",
    default="4m",
    show_default=True,
    metavar="TIME",
    callback=options.seconds,
    help="With --run, stop after this time.",
)
@options.jobs_option
@options.sandbox_options
@options.common_options
def import_report(source: str, name: str, then_run: bool, as_json: bool, **given: Any) -> int:
    """Make a case from a pasted report, a notebook or a GitHub issue."""
    from harness.intake.write.summary import imported_lines

    deadline = Deadline(given["budget"])
    with progress() as listener:
        folder, found = api.import_report(
            source, name=name, run=then_run, root=root(), listener=listener, **given
        )
    print_lines(imported_lines(found, name, folder), err=as_json)
    document = found.document() | {"name": name, "path": str(folder)}
    exit_code = 130 if found.choice.stopped == "interrupted" else 0
    if then_run and not exit_code:
        shared = {key: given[key] for key in ("jobs", "sandbox", "allow_download")}
        with progress() as listener, deadline.enforced():
            run = api.run(name, root=root(), listener=listener, raise_on_interrupt=False, **shared)
        document |= {"run": run, "cells": run.cells}
        exit_code = run.exit_code
        if not run.finished and deadline.has_passed:
            exit_code = 0 if found.choice.reproduced else HarnessError.exit_code
        if not as_json:
            show_run(run, as_json=False)
    if as_json:
        print_json(document)
    return exit_code


@click.command()
@click.argument("names", nargs=-1, metavar="[CASE]...")
@options.common_options
def check(names: Sequence[str], as_json: bool) -> int:
    """Validate the workspace's cases and matrices, and run nothing."""
    from harness.model.text.display import count

    checked = api.check(*names, root=root())
    if as_json:
        print_json(checked)
    if not checked.ok:
        print_lines((f"error: {problem}" for problem in checked.problems), err=True)
        return 2
    if not as_json:
        cases = count(len(checked.cases), "case")
        matrices = count(len(checked.matrices), "matrix file")
        print_lines([f"{cases} and {matrices} are in order"])
    return 0


@click.command()
@click.argument(
    "kind", type=click.Choice(["case", "matrix"]), default="case", metavar="[case|matrix]"
)
def schema(kind: Literal["case", "matrix"]) -> None:
    """Print the JSON Schema of case or matrix files, for editors."""
    click.echo(json.dumps(api.schema(kind), indent=1))


@click.command()
@options.case_argument
@click.option(
    "--format",
    type=click.Choice(["script", "requirements", "dockerfile", "pytest", "pylock", "conda"]),
    default="script",
    show_default=True,
)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout."
)
@options.symptom_option
@options.sandbox_options
@options.common_options
def export(words: Sequence[str], output: Path | None, as_json: bool, **given: Any) -> None:
    """Print one cell in a form that needs no harness."""
    with progress() as listener:
        text = api.export(*words, root=root(), listener=listener, **given)
    if output or not as_json:
        write_output(text, output or Path("-"))
    if as_json:
        print_json({"format": given["format"], "text": text})
    elif output:
        print_lines([str(near(output))], err=True)


COMMANDS = (new, keep, import_report, check, schema, export)
