"""From the words of a command to cells."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence

from packaging.version import Version

from harness.errors import BadInput, suggest
from harness.model.axes import package_names
from harness.model.case import Block, Case, Cell, Matrix
from harness.model.expand import Choices, World, expand
from harness.model.selector import Selector, clean_test
from harness.system import machine
from harness.workspace.arguments import parse_axes, split_words
from harness.workspace.cases import check_local, check_script
from harness.workspace.root import Workspace

log = logging.getLogger(__name__)


# Only a range needs the index, so these two load it themselves, and a plain plan does not pay for that.
def _releases(case: Case, name: str) -> list[Version]:
    from harness.envs.index import stable
    from harness.envs.supplies import open_supplies

    with open_supplies() as supplies:
        return stable(supplies.index.newest(name, case.indexes, log.warning))


def _newest_python() -> str:
    from harness.envs.supplies import open_supplies

    with open_supplies() as supplies:
        return supplies.interpreters.minors(machine.host())[-1]


WORLD = World(machine.PLATFORM, machine.PYTHON, _releases, _newest_python)


def choose_cases(
    workspace: Workspace, names: Sequence[str], tags: Sequence[str] = ()
) -> list[Case]:
    cases = {
        case.folder / case.name: case
        for case in map(workspace.case, names or workspace.case_names())
    }
    if not cases:
        raise BadInput(f"{workspace.root} has no case yet. Start one with `repro new NAME`.")
    if len({case.name for case in cases.values()}) < len(cases):
        raise BadInput(
            "two of these cases have the same name. Run them one at a time, or rename a folder."
        )
    known = {tag for case in cases.values() for tag in case.tags}
    if unknown := [tag for tag in tags if tag not in known]:
        raise BadInput(f"no case has the tag '{unknown[0]}'. {suggest(unknown[0], known)}")
    return [case for case in cases.values() if not tags or set(tags) & set(case.tags)]


def check_values(case: Case, choices: Choices) -> None:
    """A case's own values are checked when it is read. These come from a matrix file or the command line."""
    for axis, values in choices.items():
        for value in filter(None, values):
            try:
                if axis == "script" and not (case.draft or "checkout" in (*case.base, *choices)):
                    check_script(value, case.contents)
                check_local(axis, value, case.folder)
            except ValueError as error:
                raise BadInput(f"{case.name}: {axis}={value}: {error}") from None


def keep_only(cells: Iterable[Cell], only: Sequence[str]) -> list[Cell]:
    cells = list(cells)
    if not only:
        return cells
    words = split_words(only)
    if words.cases or words.matrix:
        raise BadInput(f"--only takes AXIS=VALUE, not '{(words.cases or ['matrix='])[0]}'.")
    named = set(package_names(axis for cell in cells for axis in cell.axes))
    selector = Selector(
        parse_axes(
            words.axes, named | {n for cell in cells for n in cell.case.packages}, clean_test
        )
    )
    if not (kept := [cell for cell in cells if selector.matches(cell.axes, cell.case.subject)]):
        raise BadInput(f"no cell matches --only {' '.join(only)}. `repro plan` lists the cells.")
    return kept


def plan(
    workspace: Workspace, words: Sequence[str], tags: Sequence[str] = (), only: Sequence[str] = ()
) -> list[Cell]:
    asked = split_words(words)
    cases = choose_cases(workspace, asked.cases, tags)
    matrix = workspace.matrix(asked.matrix) if asked.matrix else None
    blocks = matrix.blocks if matrix else ()
    named = set(package_names(axis for block in blocks for axis in block.axes))
    overrides = parse_axes(asked.axes, named.union(*(case.packages for case in cases)))
    cells: list[Cell] = []
    for case in cases:
        for choices in (*(block.axes for block in blocks), overrides):
            check_values(case, choices)
        cells += expand(case, WORLD, matrix, overrides)
    if not cells:
        raise BadInput("`exclude` leaves no cell to run. Loosen it, or choose other axes.")
    return keep_only(cells, only)


def one_cell(case: Case, pairs: Sequence[tuple[str, str]]) -> Cell:
    """The base, with these axes laid over it."""
    overrides = parse_axes(pairs, case.packages)
    check_values(case, overrides)
    cells = expand(case, WORLD, Matrix((Block(overrides),)))
    if len(cells) != 1:
        raise BadInput(
            f"these axes give {len(cells)} cells, and this command takes one. Give each axis one value."
        )
    return cells[0]


def case_and_axes(workspace: Workspace, words: Sequence[str]) -> tuple[Case, list[tuple[str, str]]]:
    asked = split_words(words)
    if len(asked.cases) != 1 or asked.matrix:
        raise BadInput(
            f"this command takes one case, and no matrix. {suggest('', workspace.case_names())}"
        )
    return workspace.case(asked.cases[0]), asked.axes


def shard(cells: Sequence[Cell], number: int, count: int) -> list[Cell]:
    """Shard `number` of `count`, from 1. It depends on the cells alone, and never splits an environment."""
    groups: dict[str, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(cell.environment, []).append(cell)
    loads, mine = [0] * min(count, len(groups)), set()
    for name in sorted(groups, key=lambda name: (-len(groups[name]), name)):
        lightest = loads.index(min(loads))
        loads[lightest] += len(groups[name]) + 1
        if lightest == number - 1:
            mine.add(name)
    return [cell for cell in cells if cell.environment in mine]
