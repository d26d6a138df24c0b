"""A package's releases as a tree. A backport does not come before the series that it follows."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property

from packaging.version import Version

from harness.record import Record, replace


class ReleaseHistory(Record, frozen=True, dict=True):
    """The releases of one package, pre-releases and yanked ones included."""

    days: dict[str, str] = {}  # by version, the day of its upload; empty if that is unknown
    yanked: tuple[str, ...] = ()

    def only(self, versions: Collection[str]) -> ReleaseHistory:
        """The history of these versions alone, even if it lacks some of them."""
        return replace(self, days={version: self.days.get(version, "") for version in versions})

    @cached_property
    def versions(self) -> list[str]:
        """All versions, the lowest first."""
        return sorted(self.days, key=Version)

    @cached_property
    def finals(self) -> list[str]:
        """The versions that are no pre-release."""
        return [version for version in self.versions if not Version(version).is_prerelease]

    @property
    def newest(self) -> str | None:
        """The release that `pip install` picks."""
        return next((one for one in reversed(self.finals) if one not in self.yanked), None)

    @cached_property
    def predecessors(self) -> dict[str, str]:
        """For each release but the first, the highest lower one that was out on its day."""
        found = {}
        for place, version in enumerate(self.versions[1:], start=1):
            lower = self.versions[place - 1 :: -1]
            day = self.days[version]
            out = (other for other in lower if not day or self.days[other] <= day)
            found[version] = next(out, lower[0])
        return found

    def ancestors(self, version: str) -> Iterator[str]:
        """The releases that lead to one, the nearest first."""
        while version in self.predecessors:
            version = self.predecessors[version]
            yield version

    def line_to(self, version: str) -> list[str]:
        """A release and its ancestors, the oldest first."""
        return [*reversed(list(self.ancestors(version))), version]

    @property
    def tips(self) -> list[str]:
        """The last release of each line, the highest first.

        Each but the first ends a series that was maintained after a later one had begun.
        """
        continued = set(self.predecessors.values())
        return [version for version in reversed(self.versions) if version not in continued]
