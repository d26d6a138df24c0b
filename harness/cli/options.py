"""Options that several commands share, and printing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from harness.system.files import write_atomically

if TYPE_CHECKING:
    from harness.engine.core import Options
    from harness.workspace.root import Workspace

F = TypeVar("F", bound=Callable[..., Any])


def _keep_root(context: click.Context, _: click.Parameter, value: Path | None) -> None:
    if value is not None:
        context.meta["root"] = value


def workspace() -> Workspace:
    from harness.workspace.root import Workspace

    return Workspace.find(click.get_current_context().meta.get("root"))


def _complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from harness.workspace.root import Workspace

    found = Workspace.find(context.meta.get("root"))
    names = found.case_names() if (found.root / "cases").is_dir() else []
    return [
        word
        for word in (*names, *(f"matrix={name}" for name in found.matrix_names()))
        if word.startswith(typed)
    ]


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text or "")
    if text is not None and not (found and 1 <= int(found[1]) <= int(found[2])):
        raise click.BadParameter(f"'{text}' is not I/N with I from 1 to N. Write one like 2/4.")
    return (int(found[1]), int(found[2])) if found else None


def seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)\s*(s|m|min|h|)", (text or "").lower())
    if text is not None and not found:
        raise click.BadParameter(f"'{text}' is not a time. Write one like 90s, 45m or 2h.")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2][:1], 1) if found else None


root_option = click.option(
    "--root",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    expose_value=False,
    callback=_keep_root,
    help="The workspace. Default: the nearest folder upward that has cases/.",
)
words_argument = click.argument(
    "words", nargs=-1, shell_complete=_complete, metavar="[CASE]... [AXIS=V,V]... [matrix=NAME]"
)
case_argument = click.argument(
    "words", nargs=-1, required=True, shell_complete=_complete, metavar="CASE [AXIS=V]..."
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
sandbox_option = click.option(
    "--no-sandbox", is_flag=True, help="Run scripts and builds with no sandbox, untrusted ones too."
)
pre_option = click.option("--pre", is_flag=True, help="Take in pre-releases.")
repeat_option = click.option(
    "--repeat", type=click.IntRange(1, 10_000), metavar="N", help="Attempts per cell."
)
shard_option = click.option(
    "--shard", metavar="I/N", callback=_shard, help="Only this part of the cells, counted from 1."
)


def combined(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def engine_options(given: Mapping[str, Any]) -> Options:
    from harness.engine.core import Options

    return Options(
        given["jobs"],
        not given["no_sandbox"],
        given["repeat"],
        given.get("pre", False),
        workspace().root,
    )


def print_json(value: object) -> None:
    from harness.workspace.runs import to_json

    click.echo(to_json(value), nl=False)


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    from harness.model.text import plain

    click.echo(plain("\n".join(lines)), err=err)


def write_output(text: str, path: Path | None) -> None:
    if path is None or str(path) == "-":
        click.echo(text.encode(), nl=False)
    elif path.exists() and not path.is_file():
        path.write_bytes(text.encode())
    else:
        write_atomically(path.resolve(), text.encode())
