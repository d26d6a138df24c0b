"""From what a report says to a base that can be built. This step alone asks the package index."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from packaging.version import Version

from harness.envs.pypi.files import File, first_upload, of_version, uploaded_by
from harness.envs.pypi.fit import Fit, newest_patch
from harness.envs.pypi.index import Index
from harness.errors import Unbuildable
from harness.intake.fingerprint import Fingerprinter
from harness.intake.frames import pythons_of
from harness.intake.names import names
from harness.intake.reading import Reading
from harness.model.days import add_days
from harness.model.lock import Target
from harness.model.pythons import OLDEST_MINOR, minor_number, minor_of
from harness.system import cancellation, machine

UNPINNED = "*"
MOST_INFERRED = 3
MOST_DATED = 400

_THREADS = 8
_NEWER_PYTHONS_TRIED = 5
_VERSION_PARTS_COMPARED = 4
# The end of Paddle's 2.4.2.post117, which is its build for CUDA 11.7
_CUDA_POST_RELEASE = re.compile(r"\.post(?:9|1\d)\d$")


def public(version: str) -> str:
    """A version without the marks of a CUDA build, which PyPI does not carry."""
    without_local_label = version.partition("+")[0]
    return _CUDA_POST_RELEASE.sub("", without_local_label)


@dataclass
class Base:
    """The environment of a drafted case, and how it was arrived at."""

    python: str | None = None
    as_of: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    constraints: dict[str, str] = field(default_factory=dict)
    inferred: dict[str, list[str]] = field(default_factory=dict)  # all that fit the traceback
    comments: dict[str, str] = field(default_factory=dict)  # the reason for a value
    differs: list[str] = field(default_factory=list)  # sentences for the case
    missing: list[str] = field(default_factory=list)  # sentences for the user


def offline_base(reading: Reading) -> Base:
    """The base that follows from the report alone."""
    base = Base(as_of=reading.report.day)
    for name in reading.needed:
        base.packages[name] = public(reading.packages.get(name, UNPINNED))
    for name, version in reading.packages.items():
        if name not in base.packages:
            base.constraints[name] = public(version)
    if base.as_of:
        base.comments["as_of"] = "the day of the issue"

    if reported := reading.value("python"):
        _take_reported_python(base, reported)
    elif fitting := pythons_of(reading.frames):
        base.inferred["python"] = fitting
        base.python = fitting[-1]
        reason = "inferred from the standard library's line numbers in the traceback"
        base.comments["python"] = reason
    return base


def _take_reported_python(base: Base, reported: str) -> None:
    oldest = f"3.{OLDEST_MINOR}"
    if Version(reported) < Version(oldest):
        base.python = oldest
        base.differs.append(
            f"Python {oldest}, the oldest that can be had, where the reporter had {reported}"
        )
        return
    base.python = minor_of(reported)
    if base.python != reported:
        base.comments["python"] = f"the report has {reported}"


def _target_of(reading: Reading) -> Target:
    platform = reading.value("platform") or machine.PLATFORM
    if platform == machine.PLATFORM:
        return machine.host()
    return Target(platform, "x86_64", "2.28")


def _pins(versions: dict[str, str]) -> list[tuple[str, str]]:
    return [(name, version) for name, version in versions.items() if version != UNPINNED]


def _pythons_by_preference() -> list[str]:
    """The harness's own Python, then older ones, then newer ones."""
    own = minor_number(machine.PYTHON)
    older = reversed(range(OLDEST_MINOR, own))
    newer = range(own + 1, own + 1 + _NEWER_PYTHONS_TRIED)
    return [f"3.{minor}" for minor in (own, *older, *newer)]


def _distance(one: Version, other: Version) -> list[int]:
    """A sort key: the difference in each part, the major one first."""
    pairs = zip(_padded(one), _padded(other), strict=True)
    return [abs(part - other_part) for part, other_part in pairs]


def _padded(version: Version) -> tuple[int, ...]:
    zeros = (0,) * _VERSION_PARTS_COMPARED
    return (version.release + zeros)[:_VERSION_PARTS_COMPARED]


class Matcher:
    """Improves a base with what the index knows."""

    def __init__(
        self, index: Index, fingerprinter: Fingerprinter, reading: Reading, base: Base
    ) -> None:
        self._index = index
        self._fingerprinter = fingerprinter
        self._reading = reading
        self._base = base
        self._target = _target_of(reading)

    def run(self) -> None:
        """Raises Unbuildable if the index is out of reach."""
        self._infer_versions()
        if not self._base.python:
            self._choose_python()
        self._match_packages()
        if not self._base.as_of:
            self._choose_day()

    def _release(self, name: str, version: str) -> list[File]:
        return of_version(self._index.files(name), version)

    def _fit(self, python: str) -> Fit:
        return Fit(newest_patch(python), self._target)

    def _has(self, name: str, version: str, python: str | None) -> bool:
        """Whether the index has a file of this release for the target."""
        release = self._release(name, version)
        if not python or self._target.platform == "macos":
            return bool(release)
        return bool(self._fit(python).usable(name, release))

    def _infer_versions(self) -> None:
        """Pins the packages that the traceback shows and the report gives no version of."""
        packages = self._base.packages
        unpinned = [name for name in self._reading.frames_of if packages.get(name) == UNPINNED]
        for name in unpinned[:MOST_INFERRED]:
            self._infer_version(name)

    def _infer_version(self, name: str) -> None:
        base = self._base
        frames = self._reading.frames_of[name]
        try:
            fitting = self._fingerprinter.releases_fitting(name, frames, self._target)
        except Unbuildable as error:
            base.missing.append(f"the version of {name}: {error}")
            return
        if not fitting:
            return
        base.inferred[name] = fitting
        base.packages[name] = self._likeliest(name, fitting)
        span = fitting[0]
        if len(fitting) > 1:
            span += f" to {fitting[-1]}"
        base.comments[name] = f"inferred: the traceback fits {span}"

    def _likeliest(self, name: str, versions: list[str]) -> str:
        """The newest version; if possible, one that was out in time and that can be installed."""
        base = self._base
        in_time = [
            version for version in versions if uploaded_by(self._release(name, version), base.as_of)
        ]
        candidates = in_time or versions
        installable = [version for version in candidates if self._has(name, version, base.python)]
        return (installable or candidates)[-1]

    def _choose_python(self) -> None:
        """Takes the Python for which most of the pinned packages have files."""
        pins = _pins(self._base.packages)
        if not pins:
            return

        def installable_pins(python: str) -> int:
            return sum(self._has(name, version, python) for name, version in pins)

        self._base.python = max(_pythons_by_preference(), key=installable_pins)
        reason = "the report names none; the packages have files for this one"
        self._base.comments["python"] = reason

    def _match_packages(self) -> None:
        base = self._base
        matched = {}
        for name, version in base.packages.items():
            if not self._index.files(name):
                problem = "the index has none of that name"
                base.missing.append(f"the package that gives {name}: {problem}")
            elif version == UNPINNED:
                matched[name] = version
            else:
                twin, nearest = self._nearest(name, version)
                matched[twin] = nearest
                if (twin, nearest) != (name, version):
                    reason = f"the nearest to {name} {version} that the index has for this cell"
                    base.comments[twin] = reason
        base.packages = matched

    def _nearest(self, name: str, version: str) -> tuple[str, str]:
        """This version of the package or of a twin; else its closest release; else as reported."""
        python = self._base.python
        for twin in (name, *names().family(name)):
            if self._has(twin, version, python):
                return twin, version

        wanted = Version(version)
        fitting = self._fit(python or machine.PYTHON).versions(name, self._index.files(name))
        newer = [other for other in fitting if other > wanted]
        older = [other for other in fitting if other < wanted]
        neighbours = newer[:1] + older[-1:]  # the newer one wins a tie
        if not neighbours:
            return name, version
        closest = min(neighbours, key=lambda other: _distance(other, wanted))
        return name, str(closest)

    def _choose_day(self) -> None:
        """Dates the environment by the newest of the releases that the report lists."""
        base = self._base
        pins = _pins(base.packages | base.constraints)[:MOST_DATED]

        def upload_day(pin: tuple[str, str]) -> str | None:
            name, version = pin
            return first_upload(self._release(name, version))

        with cancellation.child().threads(_THREADS) as pool:
            days = list(pool.map(upload_day, pins))
        dated = [(day, pin) for day, pin in zip(days, pins, strict=True) if day]
        if not dated:
            return
        day, (name, version) = max(dated)
        base.as_of = min(add_days(day, 1), machine.today())
        reason = f"the day after {name} {version}, the newest package that is listed"
        base.comments["as_of"] = reason
