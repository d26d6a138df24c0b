"""From a case and a matrix to cells."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from packaging.version import Version

from harness.errors import BadInput
from harness.model.case.axis import LEFT_OUT, SETTINGS, SUBJECT, Axes, Axis, stored_value
from harness.model.case.conda_spec import parse_conda_spec
from harness.model.case.definition import Block, Case, Cell, Matrix
from harness.model.case.package_spec import parse_package_spec, split_range
from harness.model.case.pythons import (
    OLDEST_FREE_THREADED,
    OLDEST_MINOR,
    is_path,
    minor_number,
    minor_of,
    range_takes_kind,
    sort_key,
)
from harness.model.case.symptom import Slower
from harness.model.results.run import Role
from harness.record import Record, replace

MAX_CELLS = 200_000

# The values to try on each axis. None unsets the axis.
Choices = Mapping[str, tuple[str | None, ...]]


class Defaults(Record, frozen=True):
    """What a cell gets where it names no platform or no Python."""

    platform: str
    python: str


class World(Defaults, frozen=True):
    """What expansion must know from outside.

    The two functions may use the network, and are called only for a range that needs them.
    """

    releases: Callable[[Case, Axis], Sequence[Version]]  # a package's stable releases
    newest_python: Callable[[], str]


def expand(
    case: Case, world: World, matrix: Matrix | None = None, overrides: Choices | None = None
) -> list[Cell]:
    """The distinct cells of a case.

    `overrides` replace the case's own matrix, or change each block of the one given.
    """
    if overrides:
        matrix = _override(matrix or Matrix(exclude=case.matrix.exclude), overrides)
    matrix = matrix or case.matrix

    cells: dict[frozenset[tuple[str, str]], Cell] = {}
    for block in matrix.blocks:
        for cell in _cells_of(case, block, world):
            if not _is_excluded(cell, matrix):
                cells.setdefault(frozenset(cell.axes.items()), cell)
        if len(cells) > MAX_CELLS:
            raise BadInput(
                f"{case.name}: the matrix has over {MAX_CELLS:,} cells. Split it into several."
            )
    return list(cells.values())


def _override(matrix: Matrix, overrides: Choices) -> Matrix:
    blocks = [replace(block, axes={**block.axes, **overrides}) for block in matrix.blocks]
    return replace(matrix, blocks=tuple(blocks))


def _is_excluded(cell: Cell, matrix: Matrix) -> bool:
    return any(selector.matches(cell.axes, cell.case.subject_key) for selector in matrix.exclude)


def _cells_of(case: Case, block: Block, world: World) -> Iterator[Cell]:
    """One cell for each combination of a block's values."""
    choices: dict[str, list[str | None]] = {}
    for key, values in name_axes(case, block.axes).items():
        choices[key] = []
        for value in values:
            choices[key] += _expand_range(case, key, value, world)

    count = math.prod(len(values) for values in choices.values())
    if count > MAX_CELLS:
        raise BadInput(
            f"{case.name}: one block has {count:,} cells; the limit is {MAX_CELLS:,}. "
            "Shorten its lists."
        )
    for combination in itertools.product(*choices.values()):
        own = dict(zip(choices, combination, strict=True))
        yield lay_over(case, own, world, block)


def name_axes(case: Case, axes: Choices) -> dict[str, tuple[str | None, ...]]:
    """Turns `subject` into its package, and gives a package the extras that it has in the base."""
    base_keys = {Axis.parse(key).bare_key: key for key in case.base}
    # By bare key, so that the later entry wins where two name one package.
    entries: dict[str, tuple[str, tuple[str | None, ...]]] = {}
    for key, values in axes.items():
        if key == SUBJECT:
            if case.subject_key is None:
                continue
            key = case.subject_key
        entries[Axis.parse(key).bare_key] = (base_keys.get(key, key), values)
    return dict(entries.values())


def _expand_range(case: Case, key: str, value: str | None, world: World) -> Sequence[str | None]:
    """Every value that `A..B` stands for. Any other value stands for itself."""
    if value is None:
        return [value]
    ends = split_range(value)
    if ends is None:
        return [value]
    first, last = ends
    if key == "python":
        return python_range(first, last, world)

    axis = Axis.parse(key)
    is_of_releases = axis.is_conda or (
        axis.is_package and parse_package_spec(value).kind == "range"
    )
    if not is_of_releases:
        return [value]
    versions = within(world.releases(case, axis), first, last)
    if not versions:
        raise BadInput(
            f"{case.name}: {axis.label} has no stable release in {value}. "
            "Check the name, or widen the range."
        )
    return [str(version) for version in versions]


def python_range(first: str, last: str, world: World) -> list[str]:
    """The minor versions from `first` to `last`, inclusive. An empty end is open."""
    oldest = first or f"3.{OLDEST_MINOR}"
    newest = last or f"{world.newest_python()}t"
    values = []
    for minor in range(minor_number(oldest), minor_number(newest) + 1):
        values.append(f"3.{minor}")
        if minor >= OLDEST_FREE_THREADED:
            values.append(f"3.{minor}t")
    inside = [one for one in values if sort_key(oldest) <= sort_key(one) <= sort_key(newest)]
    return [value for value in inside if range_takes_kind(first, last, value)]


def within(versions: Sequence[Version], first: str, last: str) -> list[Version]:
    """The versions from `first` to `last`, inclusive. An empty end is open."""
    kept = []
    for version in versions:
        if first and version < Version(first):
            continue
        if last and version > Version(last):
            continue
        kept.append(version)
    return kept


def lay_over(
    case: Case, own: Mapping[str, str | None], world: Defaults, block: Block | None = None
) -> Cell:
    """The cell that has its `own` values, and the base's for every other axis."""
    wants_latest = _wants_latest(own)
    values = _inherited(case, own)
    if wants_latest:
        _unpin(values)
    values.update(own)
    if listed := case.requirements.get(values.get("requirements") or ""):
        values = listed.under(values, world.python)

    leaves_linux = own.get("platform") not in (None, "linux")
    if leaves_linux and "image" not in own:
        values.pop("image", None)  # the base's image is a Linux one
    if not values.get("platform"):
        values["platform"] = "linux" if values.get("image") else world.platform
    python_is_default = not values.get("python")
    if python_is_default:
        values["python"] = world.python

    axes = _in_order(values)
    base_python_binds = not python_is_default and not wants_latest
    return Cell(
        case,
        axes,
        block=block.name if block else "",
        role=_role_of(case, axes, block),
        python_may_rise=not own.get("python") and not base_python_binds,
        python_is_default=python_is_default,
    )


def reference_of(cell: Cell, slower: Slower, python: str, world: World) -> Cell:
    """The cell to time another against. `python` is the minor version that the other has got."""
    axes = dict(cell.axes)
    if not is_path(axes["python"]) and minor_of(axes["python"]) != python:
        axes["python"] = python
    like_the_cell = replace(cell.case, base=axes)
    named = name_axes(like_the_cell, {key: (value,) for key, value in slower.than})
    own = {key: value for key, (value,) in named.items()}
    reference = lay_over(like_the_cell, own, world)
    return Cell(cell.case, reference.axes)


def _wants_latest(own: Mapping[str, str | None]) -> bool:
    return any(value == "latest" and Axis.parse(key).is_installable for key, value in own.items())


def _inherited(case: Case, own: Mapping[str, str | None]) -> dict[str, str | None]:
    """The base, less each package that the cell names with other extras."""
    values: dict[str, str | None] = dict(case.base)
    for key in _replaced_keys(tuple(case.base), tuple(own)):
        del values[key]
    return values


@lru_cache(maxsize=256)  # every cell of a block asks the same
def _replaced_keys(base_keys: tuple[str, ...], own_keys: tuple[str, ...]) -> tuple[str, ...]:
    named = {Axis.parse(key).bare_key for key in own_keys}
    return tuple(
        key for key in base_keys if key not in own_keys and Axis.parse(key).bare_key in named
    )


def _unpin(values: dict[str, str | None]) -> None:
    """Drops the base's day and versions, which would hold a `latest` package back."""
    values.pop("as_of", None)
    for key, value in values.items():
        if value and value != LEFT_OUT:
            values[key] = unpinned(Axis.parse(key), value)


def unpinned(axis: Axis, value: str) -> str:
    """A value that leaves the version free. That of any other axis than a package stays."""
    if axis.is_conda:
        return parse_conda_spec(value).unpinned
    if axis.is_package and parse_package_spec(value).kind in ("pin", "specifier"):
        return "*"
    return value


def _in_order(values: Mapping[str, str | None]) -> dict[str, str]:
    """The axes that are set, in the order in which a cell lists them."""
    axes = {}
    for key in _sorted_keys(tuple(values)):
        value = stored_value(key, values[key])
        if value is not None:
            axes[key] = value
    return axes


@lru_cache(maxsize=256)  # every cell of a block asks the same
def _sorted_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    """Settings in their fixed order, then packages, then variables, both as they were written."""
    settings = [key for key in SETTINGS if key in keys]
    variables = [key for key in keys if Axis.parse(key).is_variable]
    packages = [key for key in keys if key not in settings and key not in variables]
    return (*settings, *packages, *variables)


def _role_of(case: Case, axes: Axes, block: Block | None) -> Role | None:
    """A cell's role. A control stays one when it is asked for by hand, or by another matrix."""
    if block is not None:
        if block.role:
            return block.role
        if any(block is own_block for own_block in case.matrix.blocks):
            return None
    for own_block in case.matrix.blocks:
        if not own_block.role:
            continue
        marks = _distinguishing_axes(case, own_block)
        if marks and all(axes.get(key) in values for key, values in marks.items()):
            return own_block.role
    return None


def _distinguishing_axes(case: Case, block: Block) -> Choices:
    """What sets a block apart from the base: its script and variables, or else all that differs."""
    differing = {}
    switches = {}
    for key, typed in name_axes(case, block.axes).items():
        values = tuple(stored_value(key, value) for value in typed)
        if case.base.get(key) in values:
            continue
        differing[key] = values
        if key == "script" or Axis.parse(key).is_variable:
            switches[key] = values
    return switches or differing
