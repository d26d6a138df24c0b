"""`load` and `plan`: from a command's words to its cells. Nothing is installed or run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from packaging.version import Version

from harness.api.workspaces import Root, Word, holding_run
from harness.engine.options import EngineOptions
from harness.engine.runs import selection
from harness.engine.runs.replay import Plan, replay
from harness.errors import BadInput
from harness.model.case.axis import Axis
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import World
from harness.record import replace
from harness.system import machine
from harness.workspace.arguments import split_words
from harness.workspace.root import Workspace

if TYPE_CHECKING:
    from harness.engine.core import Engine


def load(case: Word, *, root: Root = None) -> Case:
    """Reads a case.

    Args:
        case: A case's name or path, or a bare script.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The case, with its files.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
    """
    return Workspace.find(root).case(os.fspath(case))


def plan(
    *words: Word,
    tags: Sequence[str] = (),
    only: Sequence[str] = (),
    root: Root = None,
    replay: str | None = None,
    cells: Sequence[str] = (),
    shard: tuple[int, int] | None = None,
    nightly: bool = False,
) -> list[Cell]:
    """Lists the cells that `run` would run. Installs and runs nothing.

    Args:
        *words: Cases, axes such as `"numpy=1.0,2.0"`, and `matrix=NAME`. By default, all cases.
        tags: Only cases that have one of these tags.
        only: Only cells that have these values, such as `["python=3.9"]`.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        replay: The id or path of a stored run, whose cells are taken with their own locks.
        cells: Only the cells whose ids start so.
        shard: Only part I of N, counted from 1.
        nightly: List those of `nightly` instead.

    Returns:
        The cells, in the order of their matrices.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
    """
    workspace = holding_run(replay, root) if replay else Workspace.find(root)
    if nightly:
        found = plan_night(workspace, words, tags, only).cells
    else:
        found = plan_run(workspace, words, tags, only, replay, cells).cells
    if shard:
        return selection.shard(found, *shard)
    return found


def plan_run(
    workspace: Workspace,
    words: Sequence[Word],
    tags: Sequence[str],
    only: Sequence[str],
    replayed: str | None,
    cell_ids: Sequence[str],
    symptom: Sequence[str] = (),
) -> Plan:
    if replayed:
        found = _plan_replay(workspace, replayed, as_text(words), tags)
    else:
        found = Plan(selection.plan(workspace, WORLD, as_text(words), tags, symptom))
    cells = selection.keep_only(found.cells, only)
    if cell_ids:
        cells = [cell for cell in cells if cell.id.startswith(tuple(cell_ids))]
    if not cells:
        raise BadInput("no cell is left to run. `repro plan` lists the cells.")
    return replace(found, cells=cells)


def plan_night(
    workspace: Workspace, words: Sequence[Word], tags: Sequence[str], only: Sequence[str]
) -> Plan:
    cells = selection.plan_night(workspace, WORLD, as_text(words), tags)
    return Plan(selection.keep_only(cells, only))


def _plan_replay(
    workspace: Workspace, name: str, words: Sequence[str], tags: Sequence[str]
) -> Plan:
    asked = split_words(words)
    if asked.axes or asked.matrix:
        fix = "Choose among them with CASE, --only or --cell."
        raise BadInput(f"--replay runs stored cells as they were. {fix}")
    found = replay(workspace.runs.find(name))
    cells = [cell for cell in found.cells if selection.has_any_tag(cell.case, tags)]
    if asked.cases:
        cells = [cell for cell in cells if cell.case.name in asked.cases]
    return replace(found, cells=cells)


def one_cell(workspace: Workspace, words: Sequence[Word], symptom: Sequence[str] = ()) -> Cell:
    case, pairs = selection.case_and_axes(workspace, as_text(words), symptom)
    return selection.one_cell(case, WORLD, pairs)


def as_text(words: Sequence[Word]) -> list[str]:
    return [os.fspath(word) for word in words]


def _brief_engine() -> AbstractContextManager[Engine]:
    """Only a range needs an engine, so a plain plan does not pay for loading one."""
    from harness.api.assembly import open_engine

    return open_engine(EngineOptions(), root=None)


def _releases(case: Case, package: Axis) -> Sequence[Version]:
    with _brief_engine() as engine:
        return engine.world.releases(case, package)


def _newest_python() -> str:
    with _brief_engine() as engine:
        return engine.world.newest_python()


WORLD = World(machine.PLATFORM, machine.PYTHON, _releases, _newest_python)
