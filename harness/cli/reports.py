"""`list`, `report`, `diff`, `merge` and `prune`: commands that read stored runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import click

from harness import api
from harness.cli import options
from harness.cli.options import root
from harness.cli.output import print_either, print_note, show_run
from harness.system.files import near, write_output

Format = Literal["html", "markdown", "junit", "json"]

_SUFFIXES: dict[str, Format] = {
    ".html": "html",
    ".md": "markdown",
    ".xml": "junit",
    ".json": "json",
}


def _default_format(output: Path | None, as_json: bool) -> Format:
    if as_json:
        return "json"
    if output:
        return _SUFFIXES.get(output.suffix, "markdown")
    return "markdown"


@click.command()
@click.argument("name", required=False, metavar="[RUN]")
@click.option(
    "--format",
    "kind",
    type=click.Choice(sorted(_SUFFIXES.values())),
    help="Default: by -o's ending, else markdown.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="A file; for html a folder. Default: stdout, or reports/site.",
)
@click.option(
    "--limit",
    type=click.IntRange(2000),
    metavar="BYTES",
    help="The most that Markdown may take. Default: one comment.",
)
@options.common_options
def report(
    name: str | None, kind: Format | None, output: Path | None, limit: int | None, as_json: bool
) -> None:
    """Render a stored run: by default, the newest."""
    kind = kind or _default_format(output, as_json)
    if kind == "html":
        front = api.site(name, output=output, root=root())
        print_either(as_json, {"site": str(front)}, [str(near(front))])
    else:
        text = api.report(name, format=kind, limit=limit, root=root())
        write_output(text, output or Path("-"))


@click.command()
@click.argument("names", nargs=-1, metavar="[RUN RUN]")
@options.common_options
def diff(names: Sequence[str], as_json: bool) -> None:
    """Show what changed between two stored runs: by default, the last two."""
    from harness.render.findings import change_lines

    found = api.diff(*names, root=root())
    old, new = found.before, found.after
    shared = {cell.id for cell in old.cells} & {cell.id for cell in new.cells}
    heading = f"{old.id} -> {new.id}: {len(shared)} of {len(new.cells)} cells are in both"
    document = {"before": old.id, "after": new.id, "changes": found.changes}
    print_either(as_json, document, [heading, *change_lines(found.changes)])


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.common_options
def merge(files: Sequence[str], as_json: bool) -> int:
    """Join shards' run.json files into one stored run. Exits 1 if a shard is missing."""
    merged = api.merge(*files, root=root(), listener=print_note)
    show_run(merged, as_json)
    return merged.exit_code


@click.command("list")
@options.tag_option
@options.common_options
def list_cases(tags: Sequence[str], as_json: bool) -> None:
    """List the cases, with what is known of each."""
    rows = []
    lines = []
    for listed in api.list_cases(tags=tags, root=root()):
        rows.append(_as_row(listed))
        lines += _as_lines(listed)
    print_either(
        as_json, {"cases": rows}, lines or ["No case yet. Start one with `repro new NAME`."]
    )


def _state(listed: api.ListedCase) -> str:
    if listed.case.draft and not listed.answer:
        return "draft"
    return listed.answer.outcome.replace("_", " ") if listed.answer else "never run"


def _as_row(listed: api.ListedCase) -> dict[str, object]:
    verdicts = Counter(result.verdict for result in listed.results if not result.role)
    return {
        "name": listed.case.name,
        "title": listed.case.title,
        "tags": listed.case.tags,
        "state": _state(listed),
        "run": listed.run,
        "verdicts": dict(verdicts),
        "outcome": listed.answer.outcome if listed.answer else None,
        "claims": listed.answer.claims if listed.answer else (),
    }


def _as_lines(listed: api.ListedCase) -> list[str]:
    from harness.render import words

    answer = listed.answer
    title = "    " + " ".join(listed.case.title.split())
    if answer is None:
        return [f"{listed.case.name}: {_state(listed)}", title]
    heading = f"{listed.case.name}: {words.outcome(answer)}: {words.tally(listed.results)}"
    edges = {"broke": words.values_of(answer, "broke"), "fixed": words.values_of(answer, "fixed")}
    return [heading, title, *(f"    {kind}: {values}" for kind, values in edges.items() if values)]


@click.command()
@click.option(
    "--keep",
    type=click.IntRange(1),
    required=True,
    metavar="N",
    help="How many of the newest runs stay.",
)
@options.common_options
def prune(keep: int, as_json: bool) -> None:
    """Remove old runs, but for the last of each month."""
    removed = api.prune(keep=keep, root=root())
    print_either(as_json, {"removed": removed}, [f"removed {len(removed)} run(s)"])


@click.command()
@click.argument("cases", nargs=-1, metavar="[CASE]...")
@click.option(
    "--run", metavar="RUN", help="Copy this run. With no CASE, the default is the newest."
)
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False), help="The copy's folder."
)
@options.common_options
def publish(cases: Sequence[str], as_json: bool, **given: Any) -> None:
    """Copy cases or a run for uploading, without secrets or local paths."""
    folder = api.publish(*cases, root=root(), **given)
    print_either(as_json, {"path": str(folder)}, [str(folder)])


COMMANDS = (list_cases, report, publish, diff, merge, prune)
