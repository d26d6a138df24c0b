"""`run`, `plan`, `nightly` and `shell`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.options import print_json, print_lines, workspace
from harness.errors import BadInput
from harness.system.files import near

if TYPE_CHECKING:
    from harness.engine.core import Engine, Options
    from harness.engine.session import Terms
    from harness.model.case import Cell
    from harness.model.result import Run
    from harness.workspace.runs import StoredRun

_SHARED = (
    options.tag_option,
    click.option(
        "--only", multiple=True, metavar="AXIS=V", help="Only cells with this value, as typed."
    ),
    options.shard_option,
    options.jobs_option,
    options.repeat_option,
    click.option("--strict", is_flag=True, help="Count a skipped cell as a surprise."),
    click.option(
        "--resume", is_flag=True, help="Finish the latest unfinished run of the same cells."
    ),
    click.option(
        "--changed",
        is_flag=True,
        help="Run only cells whose lock, case files or machine have changed.",
    ),
    click.option(
        "--budget",
        metavar="TIME",
        callback=options.seconds,
        help="Start no cell after this time, such as 45m.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run the cells on this Dask cluster."),
    options.pre_option,
    options.sandbox_option,
    options.json_option,
    options.root_option,
)
_REPLAY = (
    click.option(
        "--replay",
        metavar="RUN",
        help="Run a stored run's cells again, from its own locks and files.",
    ),
    click.option(
        "--cell",
        "cell_ids",
        multiple=True,
        metavar="ID",
        help="Only the cell with this id, as the site shows it.",
    ),
)


def _terms(given: dict[str, Any], *, nightly: bool = False) -> Terms:
    from harness.engine.session import Terms

    return Terms(
        given["strict"], given["resume"], given["changed"], nightly, given["shard"], given["budget"]
    )


def _replayed(words: Sequence[str], given: dict[str, Any]) -> tuple[list[Cell], Terms]:
    from harness.engine.planning import keep_only
    from harness.engine.session import replay
    from harness.workspace.arguments import split_words

    asked = split_words(words)
    if asked.axes or asked.matrix:
        raise BadInput(
            "--replay runs stored cells as they were. Choose among them with CASE, --only or --cell."
        )
    cells, terms = replay(workspace().runs.find(given["replay"]), _terms(given))
    cells = [cell for cell in cells if not asked.cases or cell.case.name in asked.cases]
    return keep_only(
        (cell for cell in cells if not given["tags"] or set(given["tags"]) & set(cell.case.tags)),
        given["only"],
    ), terms


def _cells(words: Sequence[str], given: dict[str, Any]) -> tuple[list[Cell], Terms | None]:
    from harness.engine.planning import plan

    cells, terms = (
        _replayed(words, given)
        if given["replay"]
        else (plan(workspace(), words, given["tags"], given["only"]), None)
    )
    if given["cell_ids"]:
        cells = [cell for cell in cells if cell.id.startswith(given["cell_ids"])]
    if not cells:
        raise BadInput("no cell is left to run. `repro plan` lists the cells.")
    return cells, terms


def _execute(
    engine: Engine, cells: list[Cell], terms: Terms, scheduler: str | None
) -> tuple[StoredRun, Run]:
    from harness.engine.batch import run_here
    from harness.engine.session import Session

    session = Session(engine, workspace().runs, cells, terms)
    if not scheduler:
        return session.run(run_here)
    from harness.engine.cluster import Cluster

    return session.run(Cluster(scheduler))


def show_run(stored: StoredRun, run: Run, as_json: bool) -> int:
    from harness.cli.progress import print_run

    if as_json:
        print_json(run)
    else:
        print_run(run)
    print_lines(
        [
            f"stored in {near(stored.folder)}"
            + ("" if run.finished else "; finish it with --resume")
        ],
        err=True,
    )
    return run.exit_code


def run_cells(
    cells: list[Cell], chosen: Options, terms: Terms, scheduler: str | None = None
) -> tuple[StoredRun, Run]:
    from harness.cli.progress import engine_with_progress

    with engine_with_progress(chosen) as engine:
        return _execute(engine, cells, terms, scheduler)


@click.command()
@options.combined(options.words_argument, *_REPLAY, *_SHARED)
def run(words: Sequence[str], **given: Any) -> int:
    """Run cells, show their table, and store the run."""
    cells, terms = _cells(words, given)
    return show_run(
        *run_cells(
            cells, options.engine_options(given), terms or _terms(given), given["scheduler"]
        ),
        given["as_json"],
    )


@click.command()
@click.option("--nightly", "at_night", is_flag=True, help="List the cells of `repro nightly`.")
@options.combined(options.words_argument, *_REPLAY, *_SHARED)
def plan(words: Sequence[str], at_night: bool, **given: Any) -> None:
    """List the cells that `run` would run. Installs and runs nothing."""
    from harness.engine.planning import shard
    from harness.model.text import count
    from harness.render.words import settings

    cells = _nightly_cells(words, given) if at_night else _cells(words, given)[0]
    cells = shard(cells, *given["shard"]) if given["shard"] else cells
    if given["as_json"]:
        print_json(
            {"format": 1, "cells": [{"case": cell.case.name, "axes": cell.shown} for cell in cells]}
        )
        return
    names = (
        ": ".join(filter(None, [cell.case.name, cell.block, settings(cell.shown)]))
        for cell in cells
    )
    lines = [
        name + (f" [{cell.role}]" if cell.role else "")
        for name, cell in zip(names, cells, strict=True)
    ]
    print_lines([*lines, count(len(cells), "cell")])


def _nightly_cells(words: Sequence[str], given: dict[str, Any]) -> list[Cell]:
    from harness.engine.planning import keep_only
    from harness.triage.nightly import nightly_cells
    from harness.workspace.arguments import split_words

    asked = split_words(words)
    if asked.axes or asked.matrix:
        raise BadInput("the night takes no axes. Put them in matrices/nightly.yaml.")
    return keep_only(nightly_cells(workspace(), asked.cases, given["tags"]), given["only"])


@click.command()
@click.argument("words", nargs=-1, metavar="[CASE]...")
@click.option(
    "--keep",
    type=click.IntRange(1),
    metavar="N",
    help="Then prune: keep N runs, and the last of each month.",
)
@options.combined(*_SHARED)
def nightly(words: Sequence[str], keep: int | None, **given: Any) -> int:
    """Run every case, blame what changed since the last night, and write the reports."""
    from harness.cli.progress import engine_with_progress
    from harness.cli.reporting import write_reports
    from harness.render.findings import change_lines
    from harness.triage.nightly import examine

    cells = _nightly_cells(words, given)
    with engine_with_progress(options.engine_options(given)) as engine:
        stored, night = _execute(engine, cells, _terms(given, nightly=True), given["scheduler"])
        if night.finished:
            night = examine(engine, workspace().runs, stored, night, cells)
    code = show_run(stored, night, given["as_json"])
    if night.finished:
        print_lines(change_lines(night.changes), err=given["as_json"])
        if keep:
            workspace().runs.prune(keep)
        print_lines([f"reports are in {near(write_reports(stored, night))}"], err=True)
    return code


class _WithCommand(click.Command):
    """What follows `--` is the command, whatever it looks like."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])


def _to_stdout(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


@click.command(cls=_WithCommand)
@click.argument("words", nargs=-1, required=True, metavar="CASE [AXIS=V]... [-- COMMAND]")
@options.combined(options.sandbox_option, options.root_option)
def shell(words: Sequence[str], no_sandbox: bool) -> int:
    """Open a shell, or run a debugger or a command, inside one cell."""
    from harness.cli.progress import Progress
    from harness.engine.core import Engine, Options
    from harness.engine.planning import case_and_axes, one_cell
    from harness.engine.shell import open_shell

    cell, progress = one_cell(*case_and_axes(workspace(), words)), Progress()
    progress.start()
    try:
        with Engine(Options(sandbox=not no_sandbox, root=workspace().root), progress) as engine:
            return open_shell(
                engine, cell, click.get_current_context().meta["command"], _to_stdout, progress.stop
            )
    finally:
        progress.stop()


COMMANDS = (run, plan, nightly, shell)
