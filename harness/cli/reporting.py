"""`list`, `report`, `diff`, `merge` and `prune`: commands that read stored runs."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options
from harness.cli.options import print_json, print_lines, workspace, write_output
from harness.errors import BadInput
from harness.system.files import near

if TYPE_CHECKING:
    from harness.model.result import CellResult, Run
    from harness.workspace.runs import StoredRun

_SUFFIXES = {".html": "html", ".md": "markdown", ".xml": "junit", ".json": "json"}


def _text(stored: StoredRun, run: Run, kind: str, limit: int | None = None) -> str:
    from harness.render.junit import junit
    from harness.render.markdown import COMMENT_BYTES, markdown
    from harness.workspace.runs import to_json

    if kind == "markdown":
        return markdown(run, limit or COMMENT_BYTES)
    return junit(run, stored.log) if kind == "junit" else to_json(run).decode()


def write_reports(stored: StoredRun, run: Run) -> Path:
    from harness.render.site import write_site

    folder = workspace().root / "reports" / "site"
    write_site(workspace(), stored, run, folder)
    for name, kind in (("summary.md", "markdown"), ("junit.xml", "junit"), ("run.json", "json")):
        write_output(_text(stored, run, kind), folder / name)
    return folder


def _newest(count: int) -> list[tuple[StoredRun, Run]]:
    found = list(itertools.islice(workspace().runs.newest_first(), count))
    if len(found) < count:
        raise BadInput(
            f"{near(workspace().runs.folder)} holds {len(found)} run(s), and this needs {count}. Run `repro run CASE`."
        )
    return found


def _find(name: str) -> tuple[StoredRun, Run]:
    stored = workspace().runs.find(name)
    return stored, stored.read()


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
@options.json_option
@options.root_option
def report(
    name: str | None, kind: str | None, output: Path | None, limit: int | None, as_json: bool
) -> None:
    """Render a stored run: by default, the newest."""
    from msgspec.structs import replace

    from harness.model.changes import diff as changes_between

    stored, run = _find(name) if name else _newest(1)[0]
    kind = kind or (
        "json" if as_json else _SUFFIXES.get(output.suffix if output else "", "markdown")
    )
    if not run.nightly and not run.changes and kind in ("html", "markdown"):
        earlier = (other for _, other in workspace().runs.newest_first() if other.id < run.id)
        if before := next(
            (
                other
                for other in itertools.islice(earlier, 5)
                if other.cases.keys() & run.cases.keys()
            ),
            None,
        ):
            run = replace(run, changes=tuple(changes_between(before, run)))
    if kind != "html":
        write_output(_text(stored, run, kind, limit), output)
        return
    from harness.render.site import write_site

    front = write_site(workspace(), stored, run, output or workspace().root / "reports" / "site")
    print_json({"site": str(front)}) if as_json else print_lines([str(near(front))])


@click.command()
@click.argument("names", nargs=-1, metavar="[RUN RUN]")
@options.json_option
@options.root_option
def diff(names: Sequence[str], as_json: bool) -> None:
    """Show what changed between two stored runs: by default, the last two."""
    from harness.model.changes import diff as changes_between
    from harness.render.findings import change_lines

    if len(names) not in (0, 2):
        raise BadInput("diff takes two runs, the earlier first, or none for the last two.")
    (_, old), (_, new) = map(_find, names) if names else reversed(_newest(2))
    changes = changes_between(old, new)
    if as_json:
        print_json({"before": old.id, "after": new.id, "changes": changes})
        return
    shared = len({cell.id for cell in old.cells} & {cell.id for cell in new.cells})
    print_lines(
        [
            f"{old.id} -> {new.id}: {shared} of {len(new.cells)} cells are in both",
            *change_lines(changes),
        ]
    )


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.json_option
@options.root_option
def merge(files: Sequence[str], as_json: bool) -> int:
    """Join shards' run.json files into one stored run. Exits 1 if a shard is missing."""
    from harness.cli.progress import Progress
    from harness.cli.running import show_run
    from harness.engine import merging

    runs = workspace().runs
    merged = merging.merge(runs, [runs.find(name) for name in files], Progress())
    return show_run(runs.find(merged.id), merged, as_json)


@click.command("list")
@options.tag_option
@options.json_option
@options.root_option
def list_cases(tags: Sequence[str], as_json: bool) -> None:
    """List the cases, with their last verdicts."""
    from collections import Counter

    from harness.engine.planning import choose_cases
    from harness.render import words

    cases = choose_cases(workspace(), (), tags) if workspace().case_names() else []
    last: dict[str, tuple[str, list[CellResult]]] = {}
    for _, run in itertools.islice(workspace().runs.newest_first(), 100):
        for cell in run.cells:
            if last.setdefault(cell.case, (run.id, []))[0] == run.id:
                last[cell.case][1].append(cell)
        if all(case.name in last for case in cases):
            break
    rows, lines = [], []
    for case in cases:
        run_id, cells = last.get(case.name, (None, []))
        state = words.state(cells) if cells else "draft" if case.draft else "never run"
        verdicts = dict(Counter(cell.verdict for cell in cells if not cell.role))
        rows.append(
            {
                "name": case.name,
                "title": case.title,
                "tags": case.tags,
                "state": state,
                "run": run_id,
                "verdicts": verdicts,
            }
        )
        wine = " (Wine)" * any(cell.runner == "wine" and cell.attempts for cell in cells)
        lines += [
            f"{case.name}: {state}{wine}" + (f": {words.tally(cells)}" if cells else ""),
            f"    {' '.join(case.title.split())}",
        ]
    print_json({"cases": rows}) if as_json else print_lines(
        lines or ["No case yet. Start one with `repro new NAME`."]
    )


@click.command()
@click.option(
    "--keep",
    type=click.IntRange(1),
    required=True,
    metavar="N",
    help="How many of the newest runs stay.",
)
@options.json_option
@options.root_option
def prune(keep: int, as_json: bool) -> None:
    """Remove old runs, but for the last of each month."""
    removed = workspace().runs.prune(keep)
    print_json({"removed": removed}) if as_json else print_lines([f"removed {len(removed)} run(s)"])


COMMANDS = (list_cases, report, diff, merge, prune)
