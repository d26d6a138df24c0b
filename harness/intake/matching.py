"""From what a report says to a base that can be built. This step alone asks the package index."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from packaging.version import Version

from harness.envs.index import File
from harness.envs.releases import Fit, of_version
from harness.envs.supplies import Supplies
from harness.errors import Unbuildable
from harness.intake.fingerprint import releases_fitting
from harness.intake.frames import pythons_of
from harness.intake.names import names
from harness.intake.reading import Reading
from harness.model.days import add_days
from harness.model.lock import Target
from harness.model.pythons import OLDEST_MINOR, minor_of
from harness.system import machine, stopping

MOST_INFERRED = 3
MOST_DATED = 400


def public(version: str) -> str:
    """Without the marks of a CUDA build, which PyPI does not carry."""
    return re.sub(r"\.post(9|1\d)\d$", "", version.partition("+")[0])


@dataclass
class Base:
    """`comments` explains values by axis. `differs` and `missing` are sentences for the case and for the user."""

    python: str | None = None
    as_of: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    constraints: dict[str, str] = field(default_factory=dict)
    inferred: dict[str, list[str]] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    differs: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def offline_base(reading: Reading) -> Base:
    said, python = reading.packages, reading.value("python")
    base = Base(
        as_of=reading.report.day,
        packages={name: public(said.get(name, "*")) for name in reading.needed},
    )
    base.constraints = {
        name: public(version) for name, version in said.items() if name not in base.packages
    }
    if base.as_of:
        base.comments["as_of"] = "the day of the issue"
    if python and Version(python) < Version(f"3.{OLDEST_MINOR}"):
        base.python = f"3.{OLDEST_MINOR}"
        base.differs.append(
            f"Python {base.python}, the oldest that can be had, where the reporter had {python}"
        )
    elif python:
        base.python = minor_of(python)
        base.comments |= {"python": f"the report has {python}"} if python != base.python else {}
    elif pythons := pythons_of(reading.frames):
        base.inferred["python"], base.python = pythons, pythons[-1]
        base.comments["python"] = (
            "inferred from the standard library's line numbers in the traceback"
        )
    return base


class Matcher:
    """Improves a base with what the index knows. Raises Unbuildable if the index is out of reach."""

    def __init__(self, supplies: Supplies, reading: Reading, base: Base) -> None:
        self._supplies = supplies
        self._reading = reading
        self._base = base
        platform = reading.value("platform") or machine.PLATFORM
        self._target = (
            machine.host() if platform == machine.PLATFORM else Target(platform, "x86_64", "2.28")
        )

    def _files(self, name: str) -> list[File]:
        return self._supplies.index.files(name)

    def _has(self, name: str, version: str, python: str | None = None) -> bool:
        release, python = of_version(self._files(name), version), python or self._base.python
        if not python or self._target.platform == "macos":
            return bool(release)
        return bool(Fit(f"{python}.99", self._target).usable(name, release))

    def _infer(self) -> None:
        base, reading = self._base, self._reading
        for name in [name for name in reading.frames_of if base.packages.get(name) == "*"][
            :MOST_INFERRED
        ]:
            try:
                found = releases_fitting(
                    self._supplies.store,
                    self._supplies.index,
                    name,
                    reading.frames_of[name],
                    self._target,
                )
            except Unbuildable as error:
                base.missing.append(f"the version of {name}: {error}")
                continue
            if found:
                base.inferred[name] = found
                day = base.as_of or "9999"
                in_time = [
                    v
                    for v in found
                    if any((file.day or "") <= day for file in of_version(self._files(name), v))
                ] or found
                base.packages[name] = (
                    [version for version in in_time if self._has(name, version)] or in_time
                )[-1]
                base.comments[name] = (
                    f"inferred: the traceback fits {found[0]}"
                    + f" to {found[-1]}" * (len(found) > 1)
                )

    def _choose_python(self) -> None:
        pins = {name: version for name, version in self._base.packages.items() if version != "*"}
        own = int(machine.PYTHON[2:])
        minors = [
            f"3.{minor}" for minor in (*range(own, OLDEST_MINOR - 1, -1), *range(own + 1, own + 6))
        ]
        best = max(
            minors,
            key=lambda minor: sum(
                self._has(name, version, minor) for name, version in pins.items()
            ),
        )
        if pins:
            self._base.python, self._base.comments["python"] = (
                best,
                "the report names none; the packages have files for this one",
            )

    def _nearest(self, name: str, version: str) -> tuple[str, str] | None:
        """The same version of a twin; else a later patch of a short version; else the closest release."""
        for twin in (name, *names().family(name)):
            if self._has(twin, version):
                return twin, version
        wanted = Version(version)
        fitting = Fit(f"{self._base.python or machine.PYTHON}.99", self._target).versions(
            name, self._files(name)
        )

        def distance(other: Version) -> list[int]:
            return [
                abs(a - b)
                for a, b in zip(
                    (*other.release, 0, 0, 0)[:4], (*wanted.release, 0, 0, 0)[:4], strict=True
                )
            ]

        neighbours = [
            *[v for v in fitting if v > wanted][:1],
            *[v for v in fitting if v < wanted][-1:],
        ]
        return (name, str(min(neighbours, key=distance))) if neighbours else None

    def _match_packages(self) -> None:
        base, matched = self._base, {}
        for name, version in base.packages.items():
            if not self._files(name):
                base.missing.append(
                    f"the package that gives {name}: the index has none of that name"
                )
            elif version == "*":
                matched[name] = version
            else:
                twin, nearest = self._nearest(name, version) or (name, version)
                matched[twin] = nearest
                if (twin, nearest) != (name, version):
                    base.comments[twin] = (
                        f"the nearest to {name} {version} that the index has for this cell"
                    )
        base.packages = matched

    def _date(self) -> None:
        def uploaded(pin: tuple[str, str]) -> str:
            return min(
                (file.day for file in of_version(self._files(pin[0]), pin[1]) if file.day),
                default="",
            )

        pins = [
            pin for pin in (self._base.packages | self._base.constraints).items() if pin[1] != "*"
        ][:MOST_DATED]
        with stopping.threads(8) as pool:
            day, (name, version) = max(
                zip(pool.map(uploaded, pins), pins, strict=True), default=("", ("", ""))
            )
        if day:
            self._base.as_of = min(add_days(day, 1), machine.today())
            self._base.comments["as_of"] = (
                f"the day after {name} {version}, the newest package that is listed"
            )

    def run(self) -> None:
        self._infer()
        if not self._base.python:
            self._choose_python()
        self._match_packages()
        if not self._base.as_of:
            self._date()
