"""Two environments that differ only in the subject, and in what it requires."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from harness.engine.core import FAULTS, Engine
from harness.engine.events import Doing
from harness.envs.backend import Variation
from harness.envs.conflict import Conflict
from harness.errors import BuildFailed, OnlyForTheHost, Unbuildable
from harness.model.case.axis import LEFT_OUT, Axis, conda_key, packages_of
from harness.model.case.definition import Cell
from harness.model.case.expand import name_axes, unpinned
from harness.model.case.pythons import is_free_threaded, is_path, minor_number
from harness.model.results.lock import Resolution
from harness.record import Record, replace
from harness.system import machine
from harness.workflows.compare.sides import Sides


class Placed(Record, frozen=True):
    """One side's cell. With no `resolution`, running it will say why."""

    cell: Cell
    resolution: Resolution | None = None


class FairPair(Record, frozen=True):
    """A cell before and after a change."""

    before: Placed
    after: Placed
    notes: tuple[str, ...] = ()  # how both depart from the cell that was asked for


class Pairing(Record, frozen=True):
    """Makes the pairs of one comparison."""

    engine: Engine
    subject: Axis
    sides: Sides
    typed: Collection[str]  # the axes that the user named, which never move

    def pair(self, cell: Cell) -> FairPair:
        """In the cell's own environment, or else the nearest later one that takes both sides."""
        own = self._resolution_of(cell)
        first = _settled(cell, own)
        try:
            for setting in (first, *self._later(first)):
                try:
                    return replace(self._in(setting, own), notes=_moves(first, setting))
                except FAULTS as fault:
                    if _is_final(fault, setting) or cell.case.tests_install:
                        break
        finally:
            self.engine.tell(Doing(cell, ""))
        before = self._with(first, self.sides.before.value)
        return FairPair(Placed(before), Placed(self._with(first, self.sides.after.value)))

    def _resolution_of(self, cell: Cell) -> Resolution | None:
        """As the case has it. That tells which day and which Python it stands for."""
        if cell.case.tests_install or self.subject.name in packages_of(cell.axes):
            with suppress(*FAULTS):
                return self.engine.resolve(cell)
        with suppress(*FAULTS):
            return self.engine.resolve(self._with(cell, self.sides.before.value))
        return None

    def _later(self, first: Cell) -> Iterator[Cell]:
        """Today's packages; and with those, ever newer Pythons."""
        if "as_of" not in self.typed and first.axes.get("as_of") != machine.today():
            yield (first := first.with_axis("as_of", machine.today()))

        python = first.axes["python"]
        if "python" in self.typed or is_path(python) or is_free_threaded(python):
            return
        free = {
            key: value
            if key in self.typed or value == LEFT_OUT
            else unpinned(Axis.parse(key), value)
            for key, value in first.axes.items()
        }
        least = max(minor_number(python) + 1, minor_number(machine.PYTHON))
        with suppress(*FAULTS):
            for minor in self.engine.backend.python_minors(self.engine.capabilities.require(first)):
                if minor_number(minor) >= least and not is_free_threaded(minor):
                    yield replace(first, axes=free, constraints={}).with_axis("python", minor)

    def _in(self, setting: Cell, own: Resolution | None) -> FairPair:
        """Raises one of the FAULTS unless both sides resolve there."""
        forced = own.forced if own else ()
        before = self._resolved(self._with(setting, self.sides.before.value), forced)
        assert before.resolution
        held = replace(setting, constraints=_versions(before.resolution))
        return FairPair(before, self._resolved(self._with(held, self.sides.after.value), forced))

    def _resolved(self, cell: Cell, forced: tuple[str, ...]) -> Placed:
        """A pin of the case gives way where the subject requires another version."""
        cell = replace(cell, constraints=_without(cell.constraints, self.subject.name))
        while True:
            try:
                return Placed(cell, self.engine.resolve(cell, Variation(may_force=forced)))
            except Conflict as conflict:
                freed = {
                    key: unpinned(axis, value)
                    for key, value in cell.axes.items()
                    if (axis := Axis.parse(key)).is_package and axis.name in conflict.involved
                    if axis.name != self.subject.name and key not in self.typed
                }
                if freed.items() <= cell.axes.items():
                    raise
                cell = replace(cell, axes=cell.axes | freed)

    def _with(self, cell: Cell, value: str) -> Cell:
        (key,) = name_axes(cell.case, {self.subject.key: ()})
        axes = _without(cell.axes, conda_key(self.subject.name))
        return replace(cell, axes=axes | {key: value})


def _settled(cell: Cell, own: Resolution | None) -> Cell:
    """With the day and the Python spelt out, since each side's subject would choose its own."""
    if own is None:
        day = cell.axes.get("as_of", "release")
        cell = cell.with_axis("as_of", machine.today() if day in ("release", "today") else day)
        return cell.with_axis("python", cell.axes["python"])
    python = cell.axes["python"]
    if cell.python_is_default or cell.python_may_rise:
        python = python if is_path(python) else own.lock.interpreter.minor
    cell = cell.with_axis("as_of", own.as_of).with_axis("python", python)
    return replace(cell, constraints=_versions(own))


def _versions(resolution: Resolution) -> dict[str, str]:
    return {file.name: file.version for file in resolution.lock.files if not file.source}


def _without(values: Mapping[str, str], name: str) -> dict[str, str]:
    return {key: value for key, value in values.items() if key != name}


def _is_final(fault: Exception, setting: Cell) -> bool:
    """Whether no later environment will help. A build that fails on a current Python is broken."""
    if not isinstance(fault, Unbuildable) or fault.transient or isinstance(fault, OnlyForTheHost):
        return True
    python = setting.axes["python"]
    is_current = not is_path(python) and minor_number(python) >= minor_number(machine.PYTHON)
    is_of_today = setting.axes["as_of"] == machine.today()
    names_python = "requires python" in f"{fault} {fault.detail}".lower()
    return isinstance(fault, BuildFailed) and is_current and is_of_today and not names_python


def _moves(first: Cell, setting: Cell) -> tuple[str, ...]:
    """How both sides depart from the case's own environment."""
    old, new = first.axes, setting.axes
    moves = [
        f"{Axis.parse(key).label} {old[key]} -> {new[key]}" for key in old if old[key] != new[key]
    ]
    why = "since the case's own environment cannot take both"
    return (f"both sides move, {why}: {', '.join(moves)}",) if moves else ()
