"""What `explain` may change in a failing cell: for each axis, its other values, nearest first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.engine.core import Engine
from harness.engine.trials import Trial, Trials
from harness.envs.metadata import limits_by_package
from harness.model.axis import Axis, packages_of
from harness.model.days import add_days
from harness.model.expand import expand
from harness.model.wants import as_version
from harness.triage.cure_search import CureSearch

_DAYS_BACK = 3 * 365  # older releases than this are not worth a try
_UNDATED = "9999"  # sorts after every day


@dataclass
class Lead:
    """One axis. Each of its `sides` leads away from the failing value. None is an absent axis."""

    axis: Axis
    failing: str | None
    sides: list[CureSearch]
    why_none: str = "it has no other release that fits"
    trials: dict[str | None, Trial] = field(default_factory=dict)

    def cures(self) -> list[str | None]:
        """Each side's nearest value that passes, the nearest first."""
        found = []
        for side in self.sides:
            if side.nearest_cure is not None:
                found.append((side.nearest_cure, side.values[side.nearest_cure]))
        found.sort(key=lambda cure: cure[0])
        return [value for _, value in found]

    def next_steps(self) -> Iterator[Step]:
        """A side is dropped once another has a cure that it could not beat."""
        distances = [side.nearest_cure for side in self.sides if side.nearest_cure is not None]
        for side in self.sides:
            is_alive = not distances or side.nearest_cure is not None
            if is_alive and (place := side.next()) is not None:
                yield Step(self, side, place)
            elif min(distances, default=0) > 0 and 0 not in side.known:
                yield Step(self, side, 0)


@dataclass(frozen=True)
class Step:
    """One value to try."""

    lead: Lead
    side: CureSearch
    place: int

    @property
    def value(self) -> str | None:
        return self.side.values[self.place]


def leads_of(trials: Trials, failing: Trial) -> list[Lead]:
    return [*_setting_leads(trials.engine, failing), *_package_leads(trials, failing)]


def _setting_leads(engine: Engine, failing: Trial) -> Iterator[Lead]:
    """The settings and variables that the case's matrix varies."""
    cells = expand(failing.cell.case, engine.world)
    keys = dict.fromkeys(key for cell in cells for key in cell.axes)
    for axis in map(Axis.parse, keys):
        own = failing.cell.axes.get(axis.key)
        values = dict.fromkeys(cell.axes.get(axis.key) for cell in cells)
        others = [value for value in values if value != own]
        if not others or axis.key == "as_of" or axis.is_package:
            continue
        if axis.key == "python":
            others = _nearest_pythons_first(others, own)
        yield Lead(axis, own, [CureSearch([value]) for value in others])


def _nearest_pythons_first(values: list[str | None], own: str | None) -> list[str | None]:
    here = as_version(own or "")

    def distance(value: str | None) -> int:
        other = as_version(value or "")
        return abs(other.minor - here.minor) if here and other else 0

    return sorted(values, key=distance)


def _package_leads(trials: Trials, failing: Trial) -> list[Lead]:
    """The packages that the script imported, the cell's own first."""
    lock = failing.resolved.lock
    with trials.engine.install(failing.cell, lock) as installation:
        limits = limits_by_package(installation.env)
    own = packages_of(failing.cell.axes)
    imported = failing.result.imported or own  # a command that is not Python reports no imports
    names = [name for name in imported if name in lock.versions]
    names.sort(key=lambda name: name not in own)

    def lead_of(name: str) -> Lead:
        return _package_lead(trials.engine, failing, name, limits.get(name, {}))

    return trials.each(names, lead_of)


def _binding(
    declared: Mapping[str, SpecifierSet], here: Version, *, is_own: bool
) -> dict[str, SpecifierSet]:
    """The limits to keep to. A package that pins one of the cell's own exactly moves with it."""
    limits = {}
    for name, limit in declared.items():
        moves_along = is_own and str(limit).startswith("==")
        if here in limit and not moves_along:
            limits[name] = limit
    return limits


def _package_lead(
    engine: Engine, failing: Trial, name: str, declared: Mapping[str, SpecifierSet]
) -> Lead:
    axis = Axis.for_package(name)
    case = failing.cell.case
    lock = failing.resolved.lock
    here = Version(lock.versions[name])
    limits = _binding(declared, here, is_own=name in packages_of(failing.cell.axes))

    others = []
    for release in engine.backend.releases(case, axis, fitting=lock):
        if release.version.base_version != here.base_version:
            others.append(release.version)
    allowed = others
    for limit in limits.values():
        allowed = [version for version in allowed if version in limit]

    days = {one.version: one.day or _UNDATED for one in engine.backend.releases(case, axis)}
    since = add_days(min(days.get(here, _UNDATED), failing.resolved.as_of), -_DAYS_BACK)
    newer = [version for version in allowed if version > here]
    older = [version for version in reversed(allowed) if version < here]
    recent = [version for version in older if days[version] >= since] or older[:1]

    sides = [CureSearch(list(map(str, side))) for side in (newer, recent) if side]
    lead = Lead(axis, lock.versions[name], sides)
    if others and not allowed:
        limiters = ", ".join(by for by, limit in limits.items() if limit)
        lead.why_none = f"{limiters} allows no other release"
    return lead
