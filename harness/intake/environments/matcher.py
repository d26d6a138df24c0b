"""From what a report says to the nearest base that can be built."""

from __future__ import annotations

from harness.errors import Unbuildable
from harness.intake.environments.base import UNPINNED, Base
from harness.intake.environments.fingerprint import Fingerprinter
from harness.intake.environments.releases import Releases
from harness.intake.extract.contents import Reading
from harness.intake.names import names
from harness.model.case.days import add_days
from harness.model.case.package_spec import as_version
from harness.system import cancellation, machine

MOST_INFERRED = 3
MOST_DATED = 400
_THREADS = 8


def pins_of(versions: dict[str, str]) -> dict[str, str]:
    return {name: version for name, version in versions.items() if as_version(version)}


class Matcher:
    """Improves a base with what the index knows."""

    def __init__(
        self, releases: Releases, fingerprinter: Fingerprinter, reading: Reading, base: Base
    ) -> None:
        self._releases = releases
        self._fingerprinter = fingerprinter
        self._reading = reading
        self._base = base

    def run(self, *, exactly: bool = False) -> None:
        """Improves the base in place.

        Raises Unbuildable if the index is out of reach. `exactly` keeps its pins and day.
        """
        self._drop_unknown_packages()
        self._replace_development_versions()
        with_frames = [name for name in self._reading.frames_of if name in self._base.packages]
        for name in with_frames[:MOST_INFERRED]:
            self._compare_with_frames(name)
        if not self._base.python:
            self._choose_python()
        if not exactly:
            self._match_packages()
            self._choose_day()

    def _drop_unknown_packages(self) -> None:
        for name in list(self._base.packages):
            if not any(map(self._releases.exists, names().family(name))):
                del self._base.packages[name]
                problem = "the index has none of that name"
                self._base.missing.append(f"the package that gives {name}: {problem}")

    def _replace_development_versions(self) -> None:
        """By a release that the report also says to fail."""
        for name, version in pins_of(self._base.packages).items():
            if self._releases.has(name, version, python=None):
                continue
            for other in self._reading.other_versions(name, worked=False):
                if self._releases.has(name, other, python=None):
                    self._base.packages[name] = other
                    self._base.comments[name] = f"the report has it, beside {version}"
                    break

    def _compare_with_frames(self, name: str) -> None:
        """Pins a package that has no version, and notes what fits in place of one that does not."""
        base = self._base
        stated = base.packages[name]
        frames = self._reading.frames_of[name]
        try:
            fitting = self._fingerprinter.releases_fitting(
                name, frames, self._releases.target, stated=as_version(stated), day=base.as_of
            )
        except Unbuildable as error:
            if stated == UNPINNED:
                base.missing.append(f"the version of {name}: {error}")
            return
        if not fitting or as_version(stated) in map(as_version, fitting):
            return
        base.inferred[name] = fitting
        if stated == UNPINNED:
            base.packages[name] = likeliest(self._releases, base, name)
            base.comments[name] = f"inferred: the traceback fits {span(fitting)}"

    def _choose_python(self) -> None:
        base = self._base
        base.python = self._releases.python_for(pins_of(base.packages), base.as_of)
        base.comments["python"] = "the report names none; this one is of its time"

    def _match_packages(self) -> None:
        base = self._base
        matched = {}
        for name, version in base.packages.items():
            twin, nearest = name, version
            if as_version(version):
                twin, nearest = self._releases.nearest(name, version, base.python)
            matched[twin] = nearest
            if (twin, nearest) != (name, version):
                reason = f"the nearest to {name} {version} that the index has for this cell"
                base.comments[twin] = reason
        base.packages = matched

    def _choose_day(self) -> None:
        """Dates the environment by the newest of the releases that the report lists."""
        base = self._base
        if base.as_of:
            return
        pins = list(pins_of(base.packages | base.constraints).items())[:MOST_DATED]
        with cancellation.child().threads(_THREADS) as pool:
            days = list(pool.map(lambda pin: self._releases.day(*pin), pins))
        dated = [(day, pin) for day, pin in zip(days, pins, strict=True) if day]
        if not dated:
            return
        day, (name, version) = max(dated)
        base.as_of = min(add_days(day, 1), machine.today())
        reason = f"the day after {name} {version}, the newest package that is listed"
        base.comments["as_of"] = reason


def likeliest(releases: Releases, base: Base, name: str) -> str:
    """The newest that fits the traceback; if possible, one that was out in time and installs."""
    versions = base.inferred[name]
    until = base.as_of or machine.today()
    in_time = [version for version in versions if (releases.day(name, version) or "") <= until]
    candidates = in_time or versions[:1]
    installable = [version for version in candidates if releases.has(name, version, base.python)]
    return (installable or candidates)[-1]


def span(versions: list[str]) -> str:
    return versions[0] if len(versions) == 1 else f"{versions[0]} to {versions[-1]}"
