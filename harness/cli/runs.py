"""`run`, `plan`, `nightly` and `shell`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from harness import api
from harness.cli import options
from harness.cli.options import root
from harness.cli.output import print_json, print_lines, progress, show_run

if TYPE_CHECKING:
    from harness.model.case.definition import Cell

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
    options.sandbox_options,
    options.common_options,
)
_NOT_AT_NIGHT = (
    options.symptom_option,
    click.option(
        "--outputs", is_flag=True, help="Also group the cells by what they print, save and show."
    ),
    options.tolerance_options,
    click.option(
        "--replay",
        metavar="RUN",
        help="Run a stored run's cells again, from its own locks and files.",
    ),
    click.option(
        "--cell",
        "cells",
        multiple=True,
        metavar="ID",
        help="Only the cell with this id, as the site shows it.",
    ),
)


# `plan` takes all the options of `run`, so that one command line serves both. These choose cells.
_CHOOSING = ("tags", "only", "replay", "cells", "shard")


@click.command()
@options.combined(options.words_argument, *_NOT_AT_NIGHT, *_SHARED)
def run(words: Sequence[str], as_json: bool, **given: Any) -> int:
    """Run a case or a bare script in each environment, and show the table."""
    with progress() as listener:
        result = api.run(*words, root=root(), listener=listener, raise_on_interrupt=False, **given)
    show_run(result, as_json)
    return result.exit_code


@click.command()
@click.option("--nightly", "at_night", is_flag=True, help="List the cells of `repro nightly`.")
@options.combined(options.words_argument, *_NOT_AT_NIGHT, *_SHARED)
def plan(words: Sequence[str], at_night: bool, as_json: bool, **given: Any) -> None:
    """List the cells that `run` would run, and run nothing."""
    from harness.model.text.display import count

    choices = {name: given[name] for name in _CHOOSING}
    cells = api.plan(*words, root=root(), nightly=at_night, **choices)
    if as_json:
        rows = [{"case": cell.case.name, "axes": cell.shown} for cell in cells]
        print_json({"format": 1, "cells": rows})
    else:
        print_lines([*map(_plan_line, cells), count(len(cells), "cell")])


def _plan_line(cell: Cell) -> str:
    from harness.render.words import settings

    line = ": ".join(filter(None, [cell.case.name, cell.block, settings(cell.shown)]))
    if cell.role:
        line += f" [{cell.role}]"
    return line


@click.command()
@click.argument("words", nargs=-1, metavar="[CASE]...")
@click.option(
    "--keep",
    type=click.IntRange(1),
    metavar="N",
    help="Then prune: keep N runs, and the last of each month.",
)
@options.combined(*_SHARED)
def nightly(words: Sequence[str], as_json: bool, **given: Any) -> int:
    """Run every case, blame what changed since the last night, and write the reports."""
    from harness.render.findings import change_lines
    from harness.system.files import near
    from harness.workspace.root import Workspace

    with progress() as listener:
        night = api.nightly(
            *words, root=root(), listener=listener, raise_on_interrupt=False, **given
        )
    show_run(night, as_json)
    if night.finished:
        print_lines(change_lines(night.changes), err=as_json)
        print_lines([f"reports are in {near(Workspace.find(root()).site_folder)}"], err=True)
    return night.exit_code


class _WithCommand(click.Command):
    """What follows `--` is the command, whatever it looks like."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])


@click.command(cls=_WithCommand)
@click.argument("words", nargs=-1, required=True, metavar="CASE [AXIS=V]... [-- COMMAND]")
@options.combined(options.sandbox_options, options.root_option, options.verbose_option)
def shell(words: Sequence[str], **given: Any) -> int:
    """Open a shell, or run a debugger or a command, inside one cell."""
    command = click.get_current_context().meta["command"]
    with progress() as listener:
        return api.shell(
            *words,
            command=command,
            root=root(),
            listener=listener,
            on_ready=listener.stop,
            **given,
        )


COMMANDS = (run, plan, nightly, shell)
