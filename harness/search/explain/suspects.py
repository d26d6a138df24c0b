"""What `explain` may change in a failing cell: for each axis, its other values, nearest first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.engine.core import Engine
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.envs.backend import Release
from harness.envs.metadata import limits_by_package
from harness.model.case.axis import Axis, packages_of
from harness.model.case.conda_spec import parse_conda_spec, variant_of
from harness.model.case.days import add_days
from harness.model.case.definition import Cell
from harness.model.case.expand import expand
from harness.model.case.package_spec import as_version
from harness.model.case.pythons import number_of
from harness.record import Record
from harness.search.blame import PICKING_PACKAGES, locked_files
from harness.search.explain.nearest_fix import FixSearch
from harness.system import machine

_DAYS_BACK = 3 * 365  # older releases than this are not worth a try
_TRIES_AGAINST_A_FIX = 2  # the neighbour, and the farthest
_UNDATED = "9999"  # sorts after every day


_MOST_VARIANTS = 3


class Suspect(Record):
    """One axis. Each of its `sides` leads away from the failing value. None is an absent axis."""

    axis: Axis
    failing: str | None
    sides: list[FixSearch]
    why_none: str = "it has no other release that fits"
    builds: str | None = None  # for a build tool, the package that is built with it
    trials: dict[str | None, Trial] = {}

    def fixes(self) -> list[str | None]:
        """Each side's nearest value that passes, the nearest first."""
        found = []
        for side in self.sides:
            if side.nearest_fix is not None:
                found.append((side.nearest_fix, side.values[side.nearest_fix]))
        found.sort(key=lambda fix: fix[0])
        return [value for _, value in found]

    @property
    def is_in_doubt(self) -> bool:
        return any(side.doubtful for side in self.sides)

    def forget_doubts(self) -> None:
        for side in self.sides:
            while side.doubtful:
                place = side.doubtful.pop()
                del side.known[place]
                self.trials.pop(side.values[place], None)

    def next_steps(self) -> Iterator[Step]:
        """Once one side has a fix, the others get two tries to beat it."""
        distances = [side.nearest_fix for side in self.sides if side.nearest_fix is not None]
        for side in self.sides:
            is_alive = not distances or side.nearest_fix is not None
            may_beat_it = min(distances, default=0) > 0 and len(side.known) < _TRIES_AGAINST_A_FIX
            if (is_alive or may_beat_it) and (place := side.next()) is not None:
                yield Step(self, side, place)

    def next_step(self) -> Step | None:
        """The sides take turns."""
        return min(self.next_steps(), key=lambda step: len(step.side.known), default=None)


class Step(Record, frozen=True):
    """One value to try."""

    suspect: Suspect
    side: FixSearch
    place: int

    @property
    def value(self) -> str | None:
        return self.side.values[self.place]


def suspects_of(trials: Trials, failing: Trial) -> list[Suspect]:
    return [
        *_setting_suspects(trials.engine, failing),
        *package_suspects(trials, failing, suspected_axes(failing)),
        *_tool_suspects(trials.engine, failing),
    ]


def _versions(failing: Trial) -> dict[Axis, str]:
    """Those of its lock or, if nothing could be solved, its pins."""
    if failing.resolution:
        return {Axis.parse(key): file.version for key, file in locked_files(failing).items()}
    packages = packages_of(failing.cell.axes)
    return {Axis.for_package(name): value for name, value in packages.items() if as_version(value)}


def unimported_suspects(trials: Trials, failing: Trial) -> list[Suspect]:
    """The installed packages that `suspects_of` leaves out."""
    tried = suspected_axes(failing)
    others = [axis for axis in _versions(failing) if axis not in tried]
    return package_suspects(trials, failing, others)


def own_labels(cell: Cell) -> list[str]:
    """The subject, and then the cell's own packages."""
    keys = [cell.case.subject_key or "", *cell.axes]
    own = [Axis.parse(Axis.parse(key).bare_key) for key in keys]
    return [axis.label for axis in own if axis.is_installable]


def suspected_axes(failing: Trial) -> list[Axis]:
    """The cell's own packages, and then those that any of its processes imported."""
    installed = {axis.label: axis for axis in _versions(failing)}
    labels = [*own_labels(failing.cell), *failing.result.imported]
    return [installed[label] for label in dict.fromkeys(labels) if label in installed]


def _setting_suspects(engine: Engine, failing: Trial) -> Iterator[Suspect]:
    """The settings and variables that the case's matrix varies. Another script is another test."""
    cells = expand(failing.cell.case, engine.world)
    keys = dict.fromkeys(key for cell in cells for key in cell.axes)
    for axis in map(Axis.parse, keys):
        own = failing.cell.axes.get(axis.key)
        values = dict.fromkeys(cell.axes.get(axis.key) for cell in cells)
        others = [value for value in values if value != own]
        if not others or axis.key in (*PICKING_PACKAGES, "script") or axis.is_installable:
            continue
        if axis.key == "python":
            others = _nearest_pythons_first(others, own)
        yield Suspect(axis, own, [FixSearch([value]) for value in others])


def _nearest_pythons_first(values: list[str | None], own: str | None) -> list[str | None]:
    here = as_version(number_of(own or ""))

    def distance(value: str | None) -> int:
        other = as_version(number_of(value or ""))
        return abs(other.minor - here.minor) if here and other else 0

    return sorted(values, key=distance)


def package_suspects(trials: Trials, failing: Trial, axes: Sequence[Axis]) -> list[Suspect]:
    limits: Mapping[str, Mapping[str, SpecifierSet]] = {}
    if not failing.failed_to_install:
        with trials.engine.install(failing.cell, failing.resolved.lock) as installation:
            limits = limits_by_package(installation.env)

    def suspect_of(axis: Axis) -> Suspect:
        if axis.is_conda:
            return _conda_suspect(trials.engine, failing, axis)
        return _package_suspect(trials.engine, failing, axis, limits.get(axis.name, {}))

    return trials.each(axes, suspect_of)


def _tool_suspects(engine: Engine, failing: Trial) -> Iterator[Suspect]:
    """The tools of a build that fails. An axis has one suspect, so each name is taken once."""
    if not (failing.failed_to_install and failing.resolution):
        return
    taken = {axis.label for axis in suspected_axes(failing)}
    for package, tools in failing.resolution.lock.build_tools.items():
        for name, version in tools.items():
            if name not in taken:
                taken.add(name)
                axis, here = Axis.for_package(name), Version(version)
                others = _other_releases(engine, failing, axis, here)
                sides = _sides(engine, failing, axis, here, others)
                yield Suspect(axis, version, sides, builds=package)


def _binding(
    declared: Mapping[str, SpecifierSet], here: Version, *, is_own: bool
) -> dict[str, SpecifierSet]:
    """The limits to keep to. A package that pins one of the cell's own exactly moves with it."""
    limits = {}
    for name, limit in declared.items():
        moves_along = is_own and str(limit).startswith("==")
        if limit.contains(here, prereleases=True) and not moves_along:
            limits[name] = limit
    return limits


def _other_releases(engine: Engine, failing: Trial, axis: Axis, here: Version) -> list[Version]:
    """What could take a release's place, oldest first. 2.0, 2.0rc1 and 2.0.post1 all differ."""
    case = failing.cell.case
    lock = failing.resolution.lock if failing.resolution else None
    fitting = engine.backend.releases(case, axis, fitting=lock)
    versions = {release.version for release in fitting if lock or release.is_stable}
    if here.is_prerelease:  # whoever runs one can run the next, which may be all that there is
        newest = max(versions, default=here)
        for release in engine.backend.releases(case, axis):
            version = release.version
            is_near = version.base_version == here.base_version or version > newest
            if version.is_prerelease and is_near and not release.is_yanked:
                versions.add(version)
    if axis.name not in failing.result.sources:  # a build from git or a folder shares the number
        versions.discard(here)
    return sorted(versions)


def _package_suspect(
    engine: Engine, failing: Trial, axis: Axis, declared: Mapping[str, SpecifierSet]
) -> Suspect:
    version = _versions(failing)[axis]
    here = Version(version)
    limits = _binding(declared, here, is_own=axis.name in packages_of(failing.cell.axes))

    others = _other_releases(engine, failing, axis, here)
    allowed = others
    for limit in limits.values():
        allowed = list(limit.filter(allowed, prereleases=True))

    suspect = Suspect(axis, version, _sides(engine, failing, axis, here, allowed))
    if others and not allowed:
        limiters = ", ".join(by for by, limit in limits.items() if limit)
        suspect.why_none = f"{limiters} allows no other release"
    return suspect


def _conda_suspect(engine: Engine, failing: Trial, axis: Axis) -> Suspect:
    own = locked_files(failing)[axis.key].label
    builds = engine.backend.releases(failing.cell.case, axis, fitting=failing.resolved.lock)
    sides = [FixSearch(side) for side in other_builds(own, builds)]
    return Suspect(axis, own, sides, why_none="it has no other build that fits")


def _sides(
    engine: Engine, failing: Trial, axis: Axis, here: Version, others: Sequence[Version]
) -> list[FixSearch]:
    """The newer releases, and the recent older ones."""
    releases = engine.backend.releases(failing.cell.case, axis)
    days = {one.version: one.day or _UNDATED for one in releases}
    cell_day = failing.result.as_of or machine.today()
    since = add_days(min(days.get(here, _UNDATED), cell_day), -_DAYS_BACK)
    newer = [version for version in others if version > here]
    older = [version for version in reversed(others) if version <= here]
    recent = [version for version in older if days[version] >= since] or older[:1]
    return [FixSearch(list(map(str, side))) for side in (newer, recent) if side]


def _variant(build: str) -> str:
    return variant_of(parse_conda_spec(build).build)


def other_builds(own: str, releases: Sequence[Release]) -> list[list[str]]:
    """Lists of `VERSION=BUILD` that lead away from the failing one. `releases` are oldest first.

    Two hold the newer and the older builds of its own variant, so that a version is never blamed
    for a change from MKL to OpenBLAS. Each further one is another variant of its own version.
    """
    here = as_version(parse_conda_spec(own).version)
    builds = [release.build for release in releases]
    if here is None or own not in builds:
        return []
    newer: dict[Version, str] = {}
    older: dict[Version, str] = {}
    variants: dict[str, str] = {}
    own_place = builds.index(own)
    for place, release in enumerate(releases):
        if place == own_place or (release.version.is_prerelease and not here.is_prerelease):
            continue
        if _variant(release.build) == _variant(own):
            side = newer if place > own_place else older
            side[release.version] = release.build
        elif release.version == here:
            variants[_variant(release.build)] = release.build

    sides = [list(newer.values()), list(reversed(older.values()))]
    plainest_first = sorted(variants, key=len)
    sides += [[variants[name]] for name in plainest_first[:_MOST_VARIANTS]]
    return list(filter(None, sides))
