"""The reporter's conda packages, or the nearest that the user's channels have."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence

from harness.envs.conda.backend import CondaBackend
from harness.envs.conda.protocol import Build, Solve
from harness.envs.conflict import Conflict
from harness.intake.environments.base import Base
from harness.intake.environments.releases import Releases, distance
from harness.intake.extract.contents import Reading
from harness.intake.names import names
from harness.intake.report.text import Weight
from harness.model.case.conda_spec import CondaSpec, parse_conda_spec, variant_of
from harness.model.case.package_spec import as_version
from harness.model.results.lock import Target
from harness.record import Record

_NEAREST_VERSIONS_TRIED = 2
_MOST_NAMED = 6


class CondaMatch(Record):
    """The conda packages that stand in for the reporter's, and how they differ."""

    values: dict[str, str]
    differs: list[str] = []


def listed(reading: Reading) -> dict[str, str]:
    values = {name: fact.value for name, fact in reading.conda.items()}
    for name in list(values):
        values = names().conda_variants.get(name, {}) | values
    return values


def nearest(
    reading: Reading, first: Sequence[str], backend: CondaBackend, target: Target, python: str
) -> CondaMatch:
    """The builds in the user's channels that are nearest to the reporter's.

    Where the rows do not fit together, the packages in `first` have their way.
    """
    rows = listed(reading)
    source = backend.rattler.source(target, own_channels=())
    builds: dict[str, list[Build]] = {name: [] for name in rows}
    for build in backend.conda.builds(source, rows, python):
        if build.fits_python:
            builds[build.file.name].append(build)

    is_same_system = reading.value("platform") in (None, target.platform)
    keeps_builds = is_same_system and target.platform != "macos"  # whose case also runs on Linux
    choices = {}
    for name in sorted(rows, key=lambda name: names().on_pypi(name) not in first):
        if wants := list(_alternatives(parse_conda_spec(rows[name]), builds[name], keeps_builds)):
            choices[name] = {want.match_spec(name): str(want) for want in wants}

    specs = tuple(tuple(alternatives) for alternatives in choices.values())
    try:
        solution = backend.conda.solve(Solve(source, python, tuple(some[0] for some in specs)))
    except Conflict:
        solution = backend.conda.solve(Solve(source, python, specs=(), optional=specs))
    values = {}
    for name, alternatives in choices.items():
        if taken := [spec for spec in alternatives if spec not in solution.left_out]:
            values[name] = alternatives[taken[0]]
    return CondaMatch(values, list(_differences(rows, values)))


def _alternatives(
    want: CondaSpec, builds: Sequence[Build], keeps_builds: bool
) -> Iterator[CondaSpec]:
    """The nearest first."""
    if not builds:
        return
    if not want.is_pin:
        yield want
        yield CondaSpec("*")
        return
    if keeps_builds and any(build.file.label == str(want) for build in builds):
        yield want
    variant = variant_of(want.build)
    alike = [build for build in builds if variant and variant_of(build.file.build) == variant]
    versions = list(dict.fromkeys(build.file.version for build in reversed(alike or builds)))
    own = as_version(want.version)

    def remoteness(text: str) -> tuple[bool, bool, list[int]]:
        other = as_version(text)
        return text != want.version, other is None, distance(other, own) if other and own else []

    for version in sorted(versions, key=remoteness)[: 1 + _NEAREST_VERSIONS_TRIED]:
        yield CondaSpec(version, f"*{variant}*" if alike and variant.isalpha() else "")


def _differences(rows: Mapping[str, str], values: Mapping[str, str]) -> Iterator[str]:
    other_builds = []
    other_versions = []
    for name, value in values.items():
        reported, taken = parse_conda_spec(rows[name]), parse_conda_spec(value)
        if reported.version != taken.version:
            other_versions.append(f"{name} {taken.version} for {reported.version}")
        elif reported.build and reported != taken:
            other_builds.append(name)
    if other_versions:
        yield f"the nearest versions that the channel has: {_some(other_versions)}"
    if other_builds:
        yield f"the channel's nearest build of {_some(other_builds)}, and not the reporter's"
    if left_out := [name for name in rows if name not in values]:
        yield f"no conda build of {_some(left_out)}: the channel has none that fits"


def _some(texts: Sequence[str]) -> str:
    more = len(texts) - _MOST_NAMED
    return ", ".join(texts[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def with_conda(pypi: Base, match: CondaMatch, reading: Reading, releases: Releases | None) -> Base:
    """A base whose packages come from conda where the reporter's did."""
    base = copy.deepcopy(pypi)
    base.conda = dict(match.values)
    base.differs += match.differs
    supplied = {names().on_pypi(name): name for name in sorted(match.values, key=len, reverse=True)}
    base.from_conda = {name: supplied[name] for name in base.packages if name in supplied}

    is_a_list = any(fact.weight == Weight.TOOL for fact in reading.conda.values())
    had_from_conda = set(map(names().on_pypi, reading.conda))
    from_pip = [name for name in base.constraints if is_a_list and name not in had_from_conda]
    for name in from_pip:
        if releases is None or releases.has(name, base.constraints[name], base.python):
            base.beside_conda[name] = base.constraints[name]
    return base
