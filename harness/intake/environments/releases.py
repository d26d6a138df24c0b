"""What the index says of a package's releases, for one target."""

from __future__ import annotations

from collections.abc import Mapping

from packaging.version import Version

from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File, by_version, first_upload, of_version, stable
from harness.envs.pypi.index.fit import Fit
from harness.intake.names import names
from harness.model.case.days import add_days
from harness.model.case.package_spec import as_version
from harness.model.case.pythons import OLDEST_MINOR, in_use_on, minor_number, newest_patch
from harness.model.results.lock import Target
from harness.record import Record
from harness.system import machine

_VERSION_PARTS_COMPARED = 4
_DAYS_IN_USE = 180  # after its upload, when most reports about a release are written
_NEWER_PYTHONS_TRIED = 5


class Releases(Record, frozen=True):
    """What the index has for one target."""

    index: Index
    target: Target

    def exists(self, name: str) -> bool:
        return bool(self.index.files(name))

    def day(self, name: str, version: str) -> str | None:
        return first_upload(self._files(name, version))

    def days(self, name: str) -> dict[Version, str]:
        """The day of each release that is not yanked.

        With pre-releases, oldest first. One with no upload time has the empty day.
        """
        files = self.index.files(name)
        days = {Version(text): first_upload(some) for text, some in by_version(files).items()}
        return {version: days[version] or "" for version in stable(files, pre=True)}

    def newest(self, name: str) -> str | None:
        """As the index says now, and not as it said a while ago."""
        versions = stable(self.index.files(name, fresh=True), pre=False)
        return str(versions[-1]) if versions else None

    def has(self, name: str, version: str, python: str | None) -> bool:
        """Whether the index has a file of this release for the target."""
        files = self._files(name, version)
        if not python or self.target.platform == "macos":
            return bool(files)
        return bool(self._fit(python).usable(name, files))

    def nearest(self, name: str, version: str, python: str | None) -> tuple[str, str]:
        """This version of the package or of a twin; else its closest release; else as reported."""
        for twin in (name, *names().family(name)):
            if self.has(twin, version, python):
                return twin, version
        wanted = Version(version)
        neighbours = self.around(name, wanted, python)
        if not neighbours:
            return name, version
        return name, str(min(neighbours, key=lambda other: distance(other, wanted)))

    def around(self, name: str, version: Version, python: str | None) -> list[Version]:
        """The next release that fits, and the one before."""
        fitting = self._fit(python or machine.PYTHON).versions(name, self.index.files(name))
        newer = [other for other in fitting if other > version]
        older = [other for other in fitting if other < version]
        return newer[:1] + older[-1:]

    def python_for(self, pins: Mapping[str, str], day: str | None) -> str | None:
        """One of the time of the first pin or of the day, for which most pins have files."""
        first_pin = next(iter(pins.items()), None)
        uploaded = first_pin and self.day(*first_pin)
        days = [day, uploaded and add_days(uploaded, _DAYS_IN_USE)]
        time = min(filter(None, days), default=None)
        if not pins and not time:
            return None
        of_the_time = in_use_on(min(time, machine.today())) if time else [machine.PYTHON]
        newest = minor_number(of_the_time[0])
        others = [*range(newest, OLDEST_MINOR - 1, -1)]
        others += range(newest + 1, newest + 1 + _NEWER_PYTHONS_TRIED)

        def installable_pins(python: str) -> int:
            return sum(self.has(name, version, python) for name, version in pins.items())

        return max((f"3.{minor}" for minor in others), key=installable_pins)

    def _files(self, name: str, version: str) -> list[File]:
        return of_version(self.index.files(name), version) if as_version(version) else []

    def _fit(self, python: str) -> Fit:
        return Fit(newest_patch(python), self.target)


def distance(one: Version, other: Version) -> list[int]:
    """A sort key: the difference in each part, the major one first."""
    pairs = zip(_padded(one), _padded(other), strict=True)
    return [abs(part - other_part) for part, other_part in pairs]


def _padded(version: Version) -> tuple[int, ...]:
    zeros = (0,) * _VERSION_PARTS_COMPARED
    return (version.release + zeros)[:_VERSION_PARTS_COMPARED]
