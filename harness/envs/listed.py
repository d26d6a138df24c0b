"""A cell's `requirements` file, as the packages that it stands for on the cell's target."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from packaging.specifiers import SpecifierSet

from harness.errors import Unbuildable
from harness.model.case.axis import Axes, Axis, packages_of
from harness.model.case.definition import Cell
from harness.model.case.expand import unpinned
from harness.model.case.package_spec import parse_package_spec
from harness.model.case.pythons import newest_patch, number_of
from harness.model.case.requirements import Entry
from harness.model.results.lock import Lock, Target
from harness.record import Record, replace


class Listed(Record, frozen=True):
    """A cell whose requirements file has been turned into axes."""

    cell: Cell  # with an axis for each package of the file
    entries: Sequence[Entry] = ()  # those that the cell has as the file gives them
    notes: tuple[str, ...] = ()

    def check_hashes(self, lock: Lock) -> None:
        files = lock.by_axis
        for entry in self.entries:
            file = files.get(entry.axis.bare_key)
            if not file or not entry.hashes or file.sha256 in entry.hashes:
                continue
            if file.label == parse_package_spec(entry.value).text:  # a search may have moved it
                problem = f"the index's {file.filename} has none of the hashes here"
                fix = "List the lock's index under 'indexes', or lock again"
                raise Unbuildable(f"{_place(entry)}: {problem}. {fix}")

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Adds to a failure the line that asks for the first package which it names."""
        try:
            yield
        except Unbuildable as error:
            words = str(error).replace("==", " ").split()
            places = {entry.axis.name: _place(entry) for entry in self.entries}
            place = next((places[word] for word in words if word in places), None)
            if not place or error.transient:
                raise
            raise error.with_reason(f"{place}: {error}") from None


def _place(entry: Entry) -> str:
    return os.path.basename(entry.place)  # a stored result names no folder of this machine


def as_listed(cell: Cell, target: Target, python: str) -> Listed:
    """Turns a cell's requirements file into axes. `python` is the cell's, as a version."""
    name = cell.axes["requirements"]
    case = cell.case
    listed = case.requirements.get(name)
    if listed is None:
        raise Unbuildable(f"{name} is not among the run's files. Run the case itself")
    full_version = newest_patch(python)
    if number_of(full_version) not in SpecifierSet(listed.requires_python):
        problem = f"{os.path.basename(name)} is for Python {listed.requires_python}"
        raise Unbuildable(f"{problem}, and this cell has {python}")

    if not listed.is_for(full_version, target):
        raise Unbuildable(
            f"{os.path.basename(name)} is only for {' or '.join(listed.environments)}"
        )
    selected = listed.selected(full_version, target)
    own = {Axis.parse(key).bare_key for key in cell.axes}
    entries = [entry for entry in selected if entry.axis.bare_key not in own]
    for entry in entries:
        if entry.problem:
            raise Unbuildable(f"{_place(entry)}: {entry.problem}. Name it under 'packages'")
    asked = {entry.axis.bare_key for entry in entries if not entry.is_constraint}
    # A constraint on a package that is asked for is one more line that it must meet.
    lines = [one for one in entries if one.axis.bare_key in asked]
    wanted = _axes_of([one for one in lines if not one.is_constraint or _is_indexed(one, lines)])
    if "latest" in cell.axes.values():  # as with the pins of a base
        wanted = {key: unpinned(Axis.parse(key), value) for key, value in wanted.items()}
    constraints = packages_of(_axes_of([entry for entry in entries if entry.is_constraint]))

    case = replace(
        case,
        base={**wanted, **case.base},
        indexes=(*case.indexes, *listed.indexes),
        channels=(*case.channels, *listed.channels),
    )
    cell = replace(cell, case=case, axes={**cell.axes, **wanted}, constraints=constraints)
    return Listed(cell, entries, listed.notes)


def _is_indexed(entry: Entry, lines: Sequence[Entry]) -> bool:
    """Whether every line of its package asks for a version, and none for a folder or a commit."""
    values = [one.value for one in lines if one.axis.bare_key == entry.axis.bare_key]
    return all(parse_package_spec(value).kind not in ("path", "git") for value in values)


def _axes_of(entries: Sequence[Entry]) -> Axes:
    """A package that is listed twice must meet both lines."""
    axes: dict[str, str] = {}
    keys: dict[str, str] = {}
    for entry in entries:
        key = keys.get(entry.axis.bare_key, entry.axis.key)
        earlier = axes.pop(key, "*")
        if entry.axis.extras:
            extras = (Axis.parse(key).extras + entry.axis.extras).replace("][", ",")
            key = Axis.for_package(entry.axis.name + extras).key
        keys[entry.axis.bare_key] = key
        axes[key] = _both(earlier, entry)
    return axes


def _both(earlier: str, entry: Entry) -> str:
    values = list(dict.fromkeys(value for value in (earlier, entry.value) if value != "*"))
    if len(values) < 2:
        return values[0] if values else "*"
    if entry.axis.is_package:
        wants = list(map(parse_package_spec, values))
        if {spec.kind for spec in wants} <= {"pin", "specifier"}:
            return ",".join(f"=={one.text}" if one.kind == "pin" else one.text for one in wants)
    raise Unbuildable(f"{_place(entry)}: {entry.axis.name} is listed twice. Keep one")
