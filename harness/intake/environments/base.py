"""One guess at the reporter's environment."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from packaging.version import Version

from harness.intake.extract.contents import Reading
from harness.intake.extract.frames import pythons_of
from harness.model.case.pythons import OLDEST_MINOR, minor_of, number_of
from harness.record import Record

UNPINNED = "*"
# The end of Paddle's 2.4.2.post117, which is its build for CUDA 11.7
_CUDA_POST_RELEASE = re.compile(r"\.post(?:9|1\d)\d$")


class Base(Record):
    """The environment of a drafted case, and how it was arrived at."""

    platform: str | None = None
    python: str | None = None
    as_of: str | None = None
    packages: dict[str, str] = {}
    constraints: dict[str, str] = {}
    inferred: dict[str, list[str]] = {}  # all that fit the traceback
    comments: dict[str, str] = {}  # the reason for a value
    differs: list[str] = []  # sentences for the case
    missing: list[str] = []  # sentences for the user
    guess: str | None = None  # what it is, if the report does not say so itself
    conda: dict[str, str] = {}
    from_conda: dict[str, str] = {}  # conda's names for some `packages`
    beside_conda: dict[str, str] = {}  # the list's other rows from pip

    @property
    def subject(self) -> str | None:
        return next(iter(self.packages), None)

    @property
    def identity(self) -> object:
        return (
            self.platform,
            self.python,
            self.as_of,
            tuple(self.packages.items()),
            bool(self.conda),
        )

    def __str__(self) -> str:
        parts = [self.platform, self.python and f"Python {self.python}"]
        for name, version in self.packages.items():
            if name in self.from_conda:
                name, version = f"conda's {name}", self.conda[self.from_conda[name]]
            parts.append(name if version == UNPINNED else f"{name} {version}")
        parts.append(self.as_of and f"as of {self.as_of}")
        return ", ".join(filter(None, parts))


def public(version: str) -> str:
    """A version without the marks of a CUDA build, which PyPI does not carry."""
    without_local_label = version.partition("+")[0]
    return _CUDA_POST_RELEASE.sub("", without_local_label)


def offline_base(reading: Reading, packages: Sequence[str], versions: Mapping[str, str]) -> Base:
    """The base that follows from the report alone. `versions` count where it names none."""
    base = Base(platform=reading.value("platform"), as_of=reading.day)
    for name in packages:
        base.packages[name] = public(reading.packages.get(name) or versions.get(name, UNPINNED))
    for name, version in reading.packages.items():
        if name not in base.packages:
            base.constraints[name] = public(version)
    if base.as_of:
        base.comments["as_of"] = "the day of the report"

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
    if Version(number_of(reported)) < Version(oldest):
        base.python = oldest
        base.differs.append(
            f"Python {oldest}, the oldest that can be had, where the reporter had {reported}"
        )
        return
    base.python = minor_of(reported)
    if base.python != reported:
        base.comments["python"] = f"the report has {reported}"
