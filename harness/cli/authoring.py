"""`new`, `import`, `check`, `schema` and `export`: commands that make and examine cases."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from harness.cli import options
from harness.cli.options import print_json, print_lines, workspace, write_output
from harness.errors import BadInput
from harness.system.files import near

if TYPE_CHECKING:
    from harness.model.lock import LockedFile

_CASE = """\
title: Say in one sentence what goes wrong
# source: the address of the report
# symptom:                    # with none, any unsuccessful end counts but an ImportError or a timeout
#   exception: ValueError
#   message: 'a regular expression'
base:                         # the reporter's environment
  python: {python}
  packages: {{}}                # such as {{numpy: 1.26.4, pandas: "*"}}
# matrix:                     # blocks, each laid over base
#   - name: as reported
#   - name: the newest release
#     subject: latest
"""
_SCRIPT = '''\
"""The smallest script that shows the bug. It exits 0 when all is well."""

assert 1 + 1 == 2
'''


@click.command()
@click.argument("name")
@options.json_option
@options.root_option
def new(name: str, as_json: bool) -> None:
    """Start a case, and a workspace if there is none."""
    from harness.system import machine

    folder = workspace().add_case(
        name, {"case.yaml": _CASE.format(python=machine.PYTHON), "repro.py": _SCRIPT}
    )
    said = f"Edit {folder / 'case.yaml'} and {folder / 'repro.py'}, then: repro run {name}"
    print_json({"name": name, "path": str(folder)}) if as_json else print_lines([said])


@click.command("import")
@click.argument("source", metavar="FILE|URL|-")
@click.option("--name", required=True, help="The new case's name.")
@click.option(
    "--run",
    "then_run",
    is_flag=True,
    help="Then run the case. Read its script first: it is a stranger's.",
)
@click.option("--offline", is_flag=True, help="Look nothing up in the package index.")
@options.jobs_option
@options.sandbox_option
@options.json_option
@options.root_option
def import_report(
    source: str,
    name: str,
    then_run: bool,
    offline: bool,
    jobs: int | None,
    no_sandbox: bool,
    as_json: bool,
) -> int:
    """Make a case from a pasted report, a notebook or a GitHub issue."""
    from harness.cli.running import run_cells, show_run
    from harness.engine.core import Options
    from harness.engine.planning import plan
    from harness.engine.session import Terms
    from harness.intake.importing import import_case
    from harness.intake.summary import imported_lines

    workspace().new_folder(name)
    found = import_case(source, sys.stdin.buffer, offline=offline)
    folder = workspace().add_case(name, found.files)
    print_lines(imported_lines(found, name, folder), err=as_json)
    document = found.document() | {"name": name, "path": str(folder)}
    code = 0
    if then_run:
        chosen = Options(jobs, not no_sandbox, root=workspace().root)
        stored, run = run_cells(plan(workspace(), [name]), chosen, Terms())
        code = run.exit_code if as_json else show_run(stored, run, False)
        document |= {"run": run, "cells": run.cells}
    if as_json:
        print_json(document)
    return code


@click.command()
@click.argument("names", nargs=-1, metavar="[CASE]...")
@options.json_option
@options.root_option
def check(names: Sequence[str], as_json: bool) -> int:
    """Validate the workspace's cases and matrices. Installs and runs nothing."""
    from harness.model.text import count
    from harness.workspace.arguments import split_words
    from harness.workspace.cuda import read_cuda_table

    found = workspace()
    cases, matrices = (
        (split_words(names).cases, []) if names else (found.case_names(), found.matrix_names())
    )
    if not names:  # a folder whose case file is misnamed is a mistake, not an absence
        cases += sorted(
            {path.parent.name for path in found.root.glob("cases/*/*.y*ml")} - set(cases)
        )
    readers: list[Callable[[], object]] = [partial(read_cuda_table, found.root)]
    readers += [
        *(partial(found.case, name) for name in cases),
        *(partial(found.matrix, name) for name in matrices),
    ]
    problems = []
    for read in readers:
        try:
            read()
        except BadInput as error:
            problems += str(error).splitlines()
    if as_json:
        print_json({"ok": not problems, "cases": cases, "matrices": matrices, "problems": problems})
    if problems:
        print_lines((f"error: {problem}" for problem in problems), err=True)
    elif not as_json:
        print_lines(
            [f"{count(len(cases), 'case')} and {count(len(matrices), 'matrix file')} are in order"]
        )
    return 2 if problems else 0


@click.command()
@click.argument(
    "kind", type=click.Choice(["case", "matrix"]), default="case", metavar="[case|matrix]"
)
def schema(kind: Literal["case", "matrix"]) -> None:
    """Print the JSON Schema of case or matrix files, for editors."""
    from harness.workspace.schema import json_schema

    click.echo(json.dumps(json_schema(kind), indent=1))


@click.command()
@options.case_argument
@click.option(
    "--format",
    "kind",
    type=click.Choice(["script", "requirements", "dockerfile"]),
    default="script",
    show_default=True,
)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout."
)
@options.sandbox_option
@options.json_option
@options.root_option
def export(
    words: Sequence[str], kind: str, output: Path | None, no_sandbox: bool, as_json: bool
) -> None:
    """Print one cell in a form that needs no harness."""
    from harness.cli.progress import engine_with_progress
    from harness.engine.core import Options
    from harness.engine.planning import case_and_axes, one_cell
    from harness.export import FORMATS, Export

    cell = one_cell(*case_and_axes(workspace(), words))
    with engine_with_progress(Options(sandbox=not no_sandbox, root=workspace().root)) as engine:

        def address(file: LockedFile) -> str:
            return engine.supplies.index.locate(
                file.name, file.filename, file.index, cell.case.indexes
            ).url

        resolution = engine.resolver.resolve(engine.request(cell, engine.target_anywhere(cell))[0])
        text = FORMATS[kind](Export(cell, resolution, engine.stage.commit(cell), address))
    if output or not as_json:
        write_output(text, output)
    if as_json:
        print_json({"format": kind, "text": text})
    elif output:
        print_lines([str(near(output))], err=True)


COMMANDS = (new, import_report, check, schema, export)
