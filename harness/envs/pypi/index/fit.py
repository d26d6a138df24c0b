"""Choosing among a package's files: which fit a cell, and what to say when none does."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from functools import lru_cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from harness.envs.pypi.index import tags
from harness.envs.pypi.index.files import File, by_version, of_version, stable
from harness.model.case.pythons import MINORS, minor_of, newest_patch, number_of
from harness.model.results.lock import Target
from harness.record import Record

_NEIGHBOURS_SHOWN = 2  # on each side


@lru_cache(maxsize=4096)
def _allows(requires_python: str | None, python: str) -> bool:
    try:
        return SpecifierSet(requires_python or "").contains(number_of(python), prereleases=True)
    except InvalidSpecifier:  # pip ignores these too
        return True


class Fit(Record, frozen=True):
    """What a file must fit."""

    python: str  # a full version
    target: Target
    build: tuple[str, ...] = ()  # packages that may always be compiled
    builds_any: bool = False

    def usable(self, name: str, release: Sequence[File]) -> list[File]:
        """The fitting wheels of one release; or else its source archive.

        A release with wheels for this system, but not for this Python, would take an hour to fail
        to compile. So its archive does not count, unless the case asks for that.
        """
        wheels = [file for file in release if self._is_fitting_wheel(file)]
        if wheels:
            return wheels
        has_other_wheels = any(tags.is_for_system(file.filename, self.target) for file in release)
        if has_other_wheels and not (self.builds_any or name in self.build):
            return []
        return self._archives(release)

    def versions(self, name: str, files: Sequence[File]) -> list[Version]:
        """The stable releases that have a usable file."""
        usable = []
        for release in by_version(files).values():
            usable += self.usable(name, release)
        return stable(usable)

    def why_not(self, name: str, version: str, files: Sequence[File]) -> str:
        if not files:
            fix = "Check its spelling, or list its index under 'indexes'"
            return f"no index has a package named {name}. {fix}"
        release = of_version(files, version)
        if release:
            problem = f"has no file for Python {minor_of(self.python)} on {self.target.platform}"
            if pythons := self._pythons_with_a_wheel(release):
                problem += f", but has for {', '.join(pythons)}"
        else:
            problem = "does not exist"
        text = f"{name} {version} {problem}; {self._nearest(name, version, files)}"
        if self._archives(release):
            text += f" (to compile it, add 'build: [{name}]' to the case)"
        return text

    def _pythons_with_a_wheel(self, release: Sequence[File]) -> list[str]:
        """Only a wheel that names a Python counts: one for `py3` promises too little."""
        return [
            f"3.{minor}"
            for minor in MINORS
            if any(
                f"-cp3{minor}-" in file.filename
                and Fit(newest_patch(f"3.{minor}"), self.target)._is_fitting_wheel(file)
                for file in release
            )
        ]

    def _nearest(self, name: str, version: str, files: Sequence[File]) -> str:
        wheels = [file for file in files if file.is_wheel]
        others = self.versions(name, wheels) or self.versions(name, files)
        if not others:
            return "no release has one"
        place = bisect.bisect(others, Version(version))
        nearest = others[max(0, place - _NEIGHBOURS_SHOWN) : place + _NEIGHBOURS_SHOWN]
        return f"nearest that fit: {', '.join(map(str, nearest))}"

    def _is_fitting_wheel(self, file: File) -> bool:
        if not _allows(file.requires_python, self.python):
            return False
        return tags.rank(file.filename, self.python, self.target) is not None

    def _archives(self, release: Sequence[File]) -> list[File]:
        return [
            file
            for file in release
            if not file.is_wheel and _allows(file.requires_python, self.python)
        ]
