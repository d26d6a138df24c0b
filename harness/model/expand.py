"""From a case and a matrix to cells."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from harness.errors import BadInput
from harness.model.axes import PACKAGES, PLAIN, SUBJECT, Axes, bare, package_name
from harness.model.case import Block, Case, Cell, Matrix
from harness.model.pythons import OLDEST_MINOR
from harness.model.result import Role
from harness.model.wants import parse_want, split_range

MAX_CELLS = 200_000
Choices = Mapping[str, tuple[str | None, ...]]


@dataclass(frozen=True)
class World:
    """What expansion must know from outside. The two functions are called only for a range that needs them."""

    platform: str
    python: str
    releases: Callable[[Case, str], Sequence[Version]]
    newest_python: Callable[[], str]


def python_range(first: str, last: str, world: World) -> list[str]:
    low = int(first[2:]) if first else OLDEST_MINOR
    return [f"3.{minor}" for minor in range(low, int((last or world.newest_python())[2:]) + 1)]


def within(versions: Sequence[Version], first: str, last: str) -> list[Version]:
    return [
        v
        for v in versions
        if (not first or v >= Version(first)) and (not last or v <= Version(last))
    ]


def _spread(case: Case, axis: str, value: str | None, world: World) -> Sequence[str | None]:
    ends = split_range(value) if value else None
    if value and ends and axis == "python":
        return python_range(*ends, world)
    if value and ends and axis.startswith(PACKAGES) and parse_want(value).kind == "range":
        name = package_name(axis)
        if found := within(world.releases(case, name), *ends):
            return [str(version) for version in found]
        raise BadInput(
            f"{case.name}: {name} has no stable release in {value}. Check the name, or widen the range."
        )
    return [value]


def name_axes(case: Case, axes: Choices) -> dict[str, tuple[str | None, ...]]:
    """Turns `subject` into its package, and gives a package the extras that it has in the base."""
    in_base = {bare(axis): axis for axis in case.base}
    named: dict[str, tuple[str, tuple[str | None, ...]]] = {}
    for axis, values in axes.items():
        if axis == SUBJECT:
            if case.subject is None:
                continue
            axis = PACKAGES + case.subject
        named[bare(axis)] = in_base.get(axis, axis), values
    return dict(named.values())


def _ordered(axes: Mapping[str, str | None]) -> dict[str, str]:
    ranked = sorted(
        axes, key=lambda axis: PLAIN.index(axis) if axis in PLAIN else 99 + (axis[0] == "e")
    )
    return {axis: value for axis in ranked if (value := axes[axis]) is not None}


def lay_over(
    case: Case, own: Mapping[str, str | None], world: World, block: Block | None = None
) -> Cell:
    """The cell that has these values, and the base's for every other axis."""
    taken = {bare(axis) for axis in own}
    axes: dict[str, str | None] = {
        a: v for a, v in case.base.items() if a in own or bare(a) not in taken
    }
    latest = any(value == "latest" and axis.startswith(PACKAGES) for axis, value in own.items())
    if latest:
        axes.pop("as_of", None)
        for axis, value in axes.items():
            if (
                value
                and axis.startswith(PACKAGES)
                and parse_want(value).kind in ("pin", "specifier")
            ):
                axes[axis] = "*"
    axes.update(own)
    if own.get("platform") not in (None, "linux") and "image" not in own:
        axes.pop("image", None)
    axes["platform"] = axes.get("platform") or ("linux" if axes.get("image") else world.platform)
    axes["python"] = axes.get("python") or world.python
    may_rise = not own.get("python") and (latest or "python" not in case.base)
    cell_axes = _ordered(axes)
    role = block.role if block and block.role else None
    if block is None or not any(block is known for known in case.matrix.blocks):
        role = role or _role_of(case, cell_axes)
    return Cell(case, cell_axes, block.name if block else "", role, may_rise)


def _role_of(case: Case, axes: Axes) -> Role | None:
    """A control stays a control when it is asked for by hand, or by another matrix."""
    for block in case.matrix.blocks:
        if block.role:
            marks = {
                a: v for a, v in name_axes(case, block.axes).items() if case.base.get(a) not in v
            }
            switches = {
                a: v for a, v in marks.items() if a == "script" or a.startswith("env.")
            } or marks
            if switches and all(axes.get(axis) in values for axis, values in switches.items()):
                return block.role
    return None


def _cross(case: Case, block: Block, world: World) -> Iterator[Cell]:
    choices = {
        axis: [one for value in values for one in _spread(case, axis, value, world)]
        for axis, values in name_axes(case, block.axes).items()
    }
    if (count := math.prod(map(len, choices.values()))) > MAX_CELLS:
        raise BadInput(
            f"{case.name}: one block has {count:,} cells; the limit is {MAX_CELLS:,}. Shorten its lists."
        )
    for values in itertools.product(*choices.values()):
        yield lay_over(case, dict(zip(choices, values, strict=True)), world, block)


def expand(
    case: Case, world: World, matrix: Matrix | None = None, overrides: Choices | None = None
) -> list[Cell]:
    """The distinct cells of a case. `overrides` replace its matrix, or change each block of the one given."""
    if overrides:
        chosen = matrix or Matrix(exclude=case.matrix.exclude)
        matrix = replace(
            chosen, blocks=tuple(replace(b, axes={**b.axes, **overrides}) for b in chosen.blocks)
        )
    matrix = matrix or case.matrix
    cells: dict[frozenset[tuple[str, str]], Cell] = {}
    for block in matrix.blocks:
        for cell in _cross(case, block, world):
            if not any(selector.matches(cell.axes, case.subject) for selector in matrix.exclude):
                cells.setdefault(frozenset(cell.axes.items()), cell)
        if len(cells) > MAX_CELLS:
            raise BadInput(
                f"{case.name}: the matrix has over {MAX_CELLS:,} cells. Split it into several."
            )
    return list(cells.values())
