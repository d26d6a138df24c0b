"""Options that several commands share. Each is named as the API's parameter is."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_SHARD = re.compile(r"(?P<number>[0-9]{1,6})/(?P<count>[0-9]{1,6})")
_DURATION = re.compile(r"(?P<amount>[0-9]{1,9}(?:\.[0-9]+)?)\s*(?P<unit>s|m|min|h|)")
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def root() -> Path | None:
    """The value of `--root`, which may stand before or after the command's name."""
    chosen: Path | None = click.get_current_context().meta.get("root")
    return chosen


def _keep_root(context: click.Context, _: click.Parameter, value: Path | None) -> None:
    if value is not None:
        context.meta["root"] = value


def _set_verbose(_: click.Context, __: click.Parameter, is_verbose: bool) -> None:
    if is_verbose:
        log_commands()


def _complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from harness.workspace.root import Workspace

    workspace = Workspace.find(context.meta.get("root"))
    words = []
    if (workspace.root / "cases").is_dir():
        words += workspace.case_names()
    words += [f"matrix={name}" for name in workspace.matrix_names()]
    return [word for word in words if word.startswith(typed)]


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = _SHARD.fullmatch(text)
    if not found or not 1 <= int(found["number"]) <= int(found["count"]):
        raise click.BadParameter(f"'{text}' is not I/N with I from 1 to N. Write one like 2/4.")
    return int(found["number"]), int(found["count"])


def seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = _DURATION.fullmatch(text.lower())
    if not found:
        raise click.BadParameter(f"'{text}' is not a time. Write one like 90s, 45m or 2h.")
    return float(found["amount"]) * _SECONDS_IN[found["unit"]]


def _negated(_: click.Context, __: click.Parameter, is_given: bool) -> bool:
    return not is_given


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_set_verbose,
    help="Log each command that the harness starts.",
)
root_option = click.option(
    "--root",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    expose_value=False,
    callback=_keep_root,
    help="The workspace. Default: the nearest one upward.",
)
words_argument = click.argument(
    "words",
    nargs=-1,
    shell_complete=_complete,
    metavar="[CASE|FILE.py]... [AXIS=V,V]... [matrix=NAME]",
)
case_argument = click.argument(
    "words", nargs=-1, required=True, shell_complete=_complete, metavar="CASE|FILE.py [AXIS=V]..."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document, and nothing else."
)
jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Attempts at once. Default: one per core.",
)
tag_option = click.option(
    "--tag", "tags", multiple=True, metavar="T", help="Only cases with this tag."
)
_no_sandbox_option = click.option(
    "--no-sandbox",
    "sandbox",
    is_flag=True,
    callback=_negated,
    help="Run scripts and builds with no sandbox, untrusted ones too.",
)
symptom_option = click.option(
    "--symptom",
    multiple=True,
    metavar="KEY=VALUE",
    help="For a bare script: how the bug shows, such as exception=KeyError. All must hold.",
)
healthy_option = click.option(
    "--healthy",
    multiple=True,
    metavar="KEY=VALUE",
    help="How a right run looks, with the keys of --symptom. By default, it exits with 0.",
)
pre_option = click.option("--pre", is_flag=True, help="Take in pre-releases.")
repeat_option = click.option(
    "--repeat", type=click.IntRange(1, 10_000), metavar="N", help="Attempts per cell."
)
shard_option = click.option(
    "--shard", metavar="I/N", callback=_shard, help="Only this part of the cells, counted from 1."
)


def format_options(*kinds: str) -> Callable[[F], F]:
    """For a command that prints a table, and can write it in these formats."""
    return combined(
        click.option(
            "--format",
            "kind",
            type=click.Choice(kinds),
            help="Default: by -o's ending, else a table.",
        ),
        click.option(
            "-o",
            "--output",
            type=click.Path(dir_okay=False, path_type=Path),
            help="Write that format here, and still print the table.",
        ),
    )


def combined(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


sandbox_options = combined(
    click.option(
        "--allow-download",
        multiple=True,
        metavar="HOST",
        help="Serve the script's GET and HEAD requests to this host, each fetched once.",
    ),
    _no_sandbox_option,
)
tolerance_options = combined(
    click.option(
        "--rtol", type=float, metavar="X", help="Numbers this close, relatively, are alike."
    ),
    click.option(
        "--atol", type=float, metavar="X", help="Numbers this close, absolutely, are alike."
    ),
)
common_options = combined(json_option, root_option, verbose_option)


writer_option = click.option(
    "--writer",
    metavar="COMMAND",
    help="Ask this command, such as a language model's, if the report's code falls short.",
)
# Of the commands that take a report.
REPORT_OPTIONS = (
    click.option("--subject", metavar="NAME", help="The package that the report is about."),
    click.option("--date", metavar="DAY", help="The day on which it was written."),
    writer_option,
)


def log_commands() -> None:
    """Shows each program that the harness starts, as `--verbose` asks."""
    logging.getLogger("harness").setLevel(logging.DEBUG)
