"""`log`: what is stored of one cell."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from harness.api.cells import as_text
from harness.api.workspaces import Root, Word, for_scripts, holding_run, stored_name, with_runs
from harness.engine.runs.history import StoredResult
from harness.errors import BadInput
from harness.model.case.axis import package_names
from harness.model.case.selector import Selector, clean_test
from harness.model.results.run import CellResult, Run
from harness.record import Record
from harness.render.words import first_to_look_at
from harness.workspace.arguments import parse_axes, split_words
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import read_case_records
from harness.workspace.stored.runs import StoredRun


class Log(Record, frozen=True):
    """A stored cell, with its output."""

    run: str  # its id; empty for a cell of a search, of whose output only the end is kept
    cell: CellResult
    logs: list[str]  # one for each attempt, or else the install's


def _runs(name: Word | None, root: Root) -> Iterator[tuple[StoredRun, Run]]:
    if name:
        stored = holding_run(name, root).runs.find(os.fspath(name))
        yield stored, stored.read()
        return
    for workspace in with_runs(root):
        yield from workspace.runs.newest_first()
    if root is not None:  # where `repro try` stores its runs
        yield from for_scripts(Workspace.find(root)).runs.newest_first()


def _matching(cells: list[CellResult], pairs: Sequence[tuple[str, str]]) -> list[CellResult]:
    """By the value that was typed, or by the one that it stood for."""
    names = {name for cell in cells for name in (*package_names(cell.axes), *cell.installed)}
    selector = Selector(parse_axes(pairs, names, clean_test))
    as_typed = [cell for cell in cells if selector.matches(cell.axes)]
    return as_typed or [cell for cell in cells if selector.matches(cell.axes, None, cell.resolved)]


def log(*words: Word, cell: str | None = None, run: Word | None = None, root: Root = None) -> Log:
    """Finds a stored cell, with its output.

    Args:
        *words: A case and axes. Of the cells that fit, the first that is not `pass` is taken.
        cell: The start of a cell's id, such as one that a claim cites.
        run: A stored run's id or path. By default, the newest that has such a cell.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The cell and its logs.

    Raises:
        BadInput: No stored cell fits.
    """
    asked = split_words(as_text(words))
    names = list(map(stored_name, asked.cases))
    unknown_axis = None
    for stored, found in _runs(run, root):
        cells = [one for one in found.cells if not names or one.case in names]
        cells = [one for one in cells if one.id.startswith(cell or "")]
        try:
            cells = cells and _matching(cells, asked.axes)
        except BadInput as error:  # an older run may know that package
            unknown_axis = unknown_axis or error
            continue
        if cells:
            result = StoredResult(stored, found, first_to_look_at(cells))
            logs = [data.decode("utf-8", "replace") for data in result.logs()]
            return Log(found.id, result.result, logs)
    if cell and not run and (searched := _of_a_search(cell, names, root)):
        return Log("", searched, [attempt.tail for attempt in searched.attempts])
    what = " ".join([*as_text(words), cell or ""]).strip()
    problem = f"no stored run has a cell for {what}" if what else "no run is stored here"
    raise unknown_axis or BadInput(f"{problem}. Make one with `repro run`.")


def _of_a_search(cell_id: str, cases: Sequence[str], root: Root) -> CellResult | None:
    """A cell that an answer cites, and that no run holds."""
    for workspace in with_runs(root):
        for record in read_case_records(workspace, cases or workspace.searches.cases()).values():
            for cell in record.search_cells:
                if cell.id.startswith(cell_id):
                    return cell
    return None
