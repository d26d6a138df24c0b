"""Which of a conda package's many builds `explain` tries. This module runs nothing."""

from __future__ import annotations

from collections.abc import Sequence

from packaging.version import Version

from harness.envs.backend import Release
from harness.model.conda import parse_conda_want, variant_of
from harness.model.wants import as_version

_MOST_VARIANTS = 3


def _variant(build: str) -> str:
    return variant_of(parse_conda_want(build).build)


def other_builds(own: str, releases: Sequence[Release]) -> list[list[str]]:
    """Lists of `VERSION=BUILD` that lead away from the failing one. `releases` are oldest first.

    Two hold the newer and the older builds of its own variant, so that a version is never blamed
    for a change from MKL to OpenBLAS. Each further one is another variant of its own version.
    """
    here = as_version(parse_conda_want(own).version)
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
