"""Choosing among a package's files: which fit a cell, and what to say when none does."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from harness.envs import tags
from harness.envs.index import File, stable
from harness.model.lock import Target
from harness.model.pythons import minor_of


@lru_cache(maxsize=4096)
def _allows(requires_python: str | None, python: str) -> bool:
    try:
        return SpecifierSet(requires_python or "").contains(python, prereleases=True)
    except InvalidSpecifier:
        return True


def of_version(files: Iterable[File], version: str) -> list[File]:
    """The files that `==version` takes: that very version if there is one, else its local builds."""
    files, wanted = list(files), Version(version)
    known = {text: Version(text) for text in {file.version for file in files}}
    taken = {text for text, one in known.items() if one == wanted}
    taken = taken or {
        text for text, one in known.items() if not wanted.local and Version(one.public) == wanted
    }
    return [file for file in files if file.version in taken]


@dataclass(frozen=True)
class Fit:
    """An interpreter's full version and its target. `build` names packages that may always be compiled."""

    python: str
    target: Target
    build: tuple[str, ...] = ()

    def usable(self, name: str, release: Sequence[File]) -> list[File]:
        """The fitting wheels of one release; else its source archive, unless that would stand in for missing wheels."""
        allowed = [file for file in release if _allows(file.requires_python, self.python)]
        if wheels := [
            file
            for file in allowed
            if tags.rank(file.filename, self.python, self.target) is not None
        ]:
            return wheels
        if name not in self.build and any(
            tags.is_for_system(file.filename, self.target) for file in release
        ):
            return []
        return [file for file in allowed if not file.filename.endswith(".whl")]

    def versions(self, name: str, files: Sequence[File]) -> list[Version]:
        """The stable releases that have a usable file."""
        releases: dict[str, list[File]] = {}
        for file in files:
            releases.setdefault(file.version, []).append(file)
        return stable(file for release in releases.values() for file in self.usable(name, release))

    def why_not(self, name: str, version: str, files: Sequence[File]) -> str:
        if not files:
            return f"no index has a package named {name}. Check its spelling, or list its index under 'indexes'"
        where = f"Python {minor_of(self.python)} on {self.target.platform}"
        release = of_version(files, version)
        problem = f"has no file for {where}" if release else "does not exist"
        wheels = [file for file in files if file.filename.endswith(".whl")]
        others = self.versions(name, wheels) or self.versions(name, files)
        place = bisect.bisect(others, Version(version))
        nearest = ", ".join(map(str, others[max(0, place - 2) : place + 2]))
        text = f"{name} {version} {problem}; " + (
            f"nearest that fit: {nearest}" if others else "no release has one"
        )
        if any(
            not file.filename.endswith(".whl") and _allows(file.requires_python, self.python)
            for file in release
        ):
            text += f" (to compile it, add 'build: [{name}]' to the case)"
        return text
