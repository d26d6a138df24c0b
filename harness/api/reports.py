"""`list_cases`, `report`, `site`, `diff`, `merge` and `prune`: working with stored runs."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from harness.api.workspaces import Root, Word, holding_run
from harness.engine.events import Listener, ignore
from harness.engine.runs import shards
from harness.engine.runs.history import RECENT_RUNS
from harness.engine.runs.selection import choose_cases
from harness.errors import BadInput
from harness.model.answer.definition import Answer
from harness.model.answer.outcome import answer_for
from harness.model.case.definition import Case
from harness.model.results import changes
from harness.model.results.run import CellResult, Change, Run
from harness.record import Record, replace
from harness.store.core import default_root
from harness.system.files import near, write_output
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import read_case_records
from harness.workspace.stored.published import (
    PublishedRun,
    censor_for,
    censor_for_case,
    copy_case,
    copy_run,
)
from harness.workspace.stored.runs import StoredRun, to_json

TextFormat = Literal["markdown", "junit", "json"]

_BESIDE_THE_SITE: dict[str, TextFormat] = {
    "summary.md": "markdown",
    "junit.xml": "junit",
    "run.json": "json",
}


def _newest(workspace: Workspace, count: int) -> list[tuple[StoredRun, Run]]:
    found = list(itertools.islice(workspace.runs.newest_first(), count))
    if len(found) < count:
        holds = f"{near(workspace.runs.folder)} holds {len(found)} run(s)"
        raise BadInput(f"{holds}, and this needs {count}. Run `repro run CASE`.")
    return found


def _find(workspace: Workspace, name: Word | None) -> tuple[StoredRun, Run]:
    if not name:
        return _newest(workspace, 1)[0]
    stored = workspace.runs.find(os.fspath(name))
    return stored, stored.read()


def _with_changes(workspace: Workspace, run: Run) -> Run:
    """Compared with the last run of any of its cases. A night has its own changes."""
    if run.nightly or run.changes:
        return run
    earlier = (other for _, other in workspace.runs.newest_first() if other.id < run.id)
    for other in itertools.islice(earlier, RECENT_RUNS):
        if other.cases.keys() & run.cases.keys():
            return replace(run, changes=tuple(changes.diff(other, run)))
    return run


def _as_text(
    workspace: Workspace, stored: StoredRun, run: Run, format: TextFormat, limit: int | None = None
) -> str:
    from harness.render.junit import junit
    from harness.render.markdown import COMMENT_BYTES, markdown

    stored = PublishedRun(stored, run, censor_for(workspace, default_root()))
    run = stored.read()
    if format == "markdown":
        return markdown(run, limit or COMMENT_BYTES)
    if format == "junit":
        return junit(run, stored.log)
    return to_json(run).decode()


def report(
    run: Word | None = None,
    *,
    format: TextFormat = "markdown",
    limit: int | None = None,
    root: Root = None,
) -> str:
    """Renders a stored run as text.

    Args:
        run: A stored run's id or path. By default, the newest.
        format: The kind of text.
        limit: The most bytes that Markdown may take. By default, those of one comment.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The text.

    Raises:
        BadInput: There is no such run.
    """
    workspace = holding_run(run, root)
    stored, found = _find(workspace, run)
    if format == "markdown":
        found = _with_changes(workspace, found)
    return _as_text(workspace, stored, found, format, limit)


def site(run: Word | None = None, *, output: Word | None = None, root: Root = None) -> Path:
    """Writes the pages of a stored run, with each case's answer.

    Args:
        run: A stored run's id or path. By default, the newest.
        output: A folder, or the front page's path. By default, `reports/site`.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The front page.

    Raises:
        BadInput: There is no such run.
    """
    from harness.render.site import write_site

    workspace = holding_run(run, root)
    stored, found = _find(workspace, run)
    folder = Path(output or workspace.site_folder)
    censor = censor_for(workspace, default_root())
    return write_site(workspace, stored, _with_changes(workspace, found), folder, censor)


def write_reports(workspace: Workspace, stored: StoredRun, run: Run) -> None:
    from harness.render.site import write_site

    write_site(workspace, stored, run, workspace.site_folder, censor_for(workspace, default_root()))
    for name, format in _BESIDE_THE_SITE.items():
        write_output(_as_text(workspace, stored, run, format), workspace.site_folder / name)


def run_folder(run: Run, *, root: Root = None) -> Path:
    """Finds where a run is stored.

    Args:
        run: What `run` or `nightly` returned.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The folder with its locks and logs.
    """
    return holding_run(run.id, root).runs.folder / run.id


class Comparison(Record, frozen=True):
    """Two runs, and what changed between them."""

    before: Run
    after: Run
    changes: list[Change]


def diff(*runs: Word, root: Root = None) -> Comparison:
    """Compares the verdicts of two stored runs.

    Args:
        *runs: Two ids or paths, the earlier first. By default, the last two runs.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        Both runs, and the cells whose verdicts differ.

    Raises:
        BadInput: A run is missing, or the two have no cell in common.
    """
    workspace = holding_run(runs[0] if runs else None, root)
    if len(runs) not in (0, 2):
        raise BadInput("diff takes two runs, the earlier first, or none for the last two.")
    if runs:
        before, after = (_find(workspace, name)[1] for name in runs)
    else:
        after, before = (run for _, run in _newest(workspace, 2))
    if not {cell.id for cell in before.cells} & {cell.id for cell in after.cells}:
        problem = f"the runs {before.id} and {after.id} have no cell in common, so none is compared"
        raise BadInput(f"{problem}. Name two runs of the same cells, or see `repro reply CASE`.")
    return Comparison(before, after, changes.diff(before, after))


def merge(*files: Word, root: Root = None, listener: Listener = ignore) -> Run:
    """Joins shards into one stored run.

    Args:
        *files: The run.json of each shard.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with each event of the progress.

    Returns:
        The whole run. `missing_shards` names any that were not given.

    Raises:
        BadInput: A file is no run, or the shards are of different plans.
    """
    runs = Workspace.find(root).runs
    parts = [runs.find(os.fspath(file)) for file in files]
    return shards.merge(runs, parts, listener)


class ListedCase(Record, frozen=True):
    """A case of the workspace, and what is known of it."""

    case: Case
    run: str | None = None  # the id of its last run
    results: tuple[CellResult, ...] = ()  # of each of its cells, the newest
    answer: Answer | None = None  # None if it was never run


def list_cases(*, tags: Sequence[str] = (), root: Root = None) -> list[ListedCase]:
    """Lists the workspace's cases.

    Args:
        tags: Only cases that have one of these tags.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        Each case, with its answer if it was ever run.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
    """
    workspace = Workspace.find(root)
    if not workspace.case_names():
        return []
    cases = choose_cases(workspace, (), tags)
    records = read_case_records(workspace, {case.name for case in cases})
    listed = []
    for case in cases:
        if record := records.get(case.name):
            results = tuple(record.current_cells)
            listed.append(ListedCase(case, record.last_run, results, answer_for(record)))
        else:
            listed.append(ListedCase(case))
    return listed


def prune(*, keep: int, root: Root = None) -> list[str]:
    """Removes old runs, but for the last of each month.

    Args:
        keep: How many of the newest runs stay.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The ids of the runs that were removed.
    """
    return Workspace.find(root).runs.prune(keep)


def publish(*cases: Word, output: Word, run: Word | None = None, root: Root = None) -> Path:
    """Copies stored results to a workspace that may be uploaded, without secrets or local paths.

    Args:
        *cases: Cases to copy, each with its folder, its searches and the runs that hold it.
        output: The new workspace's folder.
        run: A stored run's id or path, to copy that run. With no cases, by default the newest.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The new workspace's folder.

    Raises:
        BadInput: There is no such case or run, or `output` is the workspace itself.
    """
    workspace, public = holding_run(run, root), Workspace(Path(output))
    if public.root.resolve() == workspace.root.resolve():
        raise BadInput(f"{output} is the workspace itself. Name another folder.")
    censor = censor_for(workspace, default_root())
    chosen = [workspace.case(os.fspath(case)) for case in cases]
    names = {case.name for case in chosen}
    runs = [_find(workspace, run)] if run or not cases else []
    runs += (
        [pair for pair in workspace.runs.newest_first() if names & pair[1].cases.keys()]
        if names
        else []
    )
    for stored, found in runs:
        copy_run(stored, censor, public.runs.folder / found.id)
    for case in chosen:
        own = censor_for_case(censor, case, [cell for _, one in runs for cell in one.cells])
        copy_case(case, own, public.root / "cases" / case.name)
        for finding in workspace.searches.read_all(case.name):
            public.searches.save(own.stored(finding))
    return public.root
