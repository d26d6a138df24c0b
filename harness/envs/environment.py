"""An environment on disk, and what can be learnt from its files without running them."""

from __future__ import annotations

import email.parser
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness.envs.interpreters import Python
from harness.envs.listing import MODULE_ENDINGS, Listing, read_listing
from harness.model.lock import Lock, LockedFile
from harness.model.wants import as_version
from harness.system import machine
from harness.system.once import Once

_MARKERS = {
    "linux": {"sys_platform": "linux", "os_name": "posix", "platform_system": "Linux"},
    "windows": {
        "sys_platform": "win32",
        "os_name": "nt",
        "platform_system": "Windows",
        "platform_machine": "AMD64",
    },
    "macos": {"sys_platform": "darwin", "os_name": "posix", "platform_system": "Darwin"},
}


def as_windows(path: PurePath) -> str:
    """How Wine names a path of this machine."""
    return "Z:" + str(path).replace("/", "\\")


@dataclass(frozen=True)
class Environment:
    """Environments that are given the same `known` read each wheel's listing once between them."""

    lock: Lock
    path: Path
    python: Python
    known: Once[Listing] = field(default_factory=Once)

    @property
    def is_windows(self) -> bool:
        return self.lock.target.platform == "windows"

    @property
    def is_foreign(self) -> bool:
        """Whether it is for another system than this machine's, so that its interpreter cannot run as it is."""
        return (self.lock.target.platform, self.lock.target.cpu) != (
            machine.host().platform,
            machine.host().cpu,
        )

    @property
    def scripts(self) -> Path:
        return self.path / ("Scripts" if self.is_windows else "bin")

    @property
    def program(self) -> Path:
        return self.scripts / ("python.exe" if self.is_windows else "python")

    @cached_property
    def site(self) -> Path:
        return (
            self.path
            / ("Lib" if self.is_windows else f"lib/python{self.lock.interpreter.minor}")
            / "site-packages"
        )

    @cached_property
    def infos(self) -> dict[str, Path]:
        """Each package's `.dist-info` folder."""
        return {
            canonicalize_name(path.name.partition("-")[0]): path
            for path in self.site.glob("*.dist-info")
        }

    def listing(self, file: LockedFile) -> Listing:
        key = (
            file,
            self.lock.installer,
            self.lock.target,
            file.is_indexed_wheel or self.lock.interpreter.minor,
        )
        return self.known.get(
            key, lambda: read_listing(file.name, self.infos[file.name] / "RECORD")
        )

    @cached_property
    def modules(self) -> dict[str, tuple[str, str]]:
        """For each module, the package that owns it and its file."""
        found: dict[str, tuple[str, str]] = {}
        for file in self.lock.files:
            found |= self.listing(file).modules
        return found

    @cached_property
    def shared(self) -> dict[str, list[LockedFile]]:
        """The paths that several wheels hold, of which only one can be installed."""
        seen: set[str] = set()
        twice: set[str] = set()
        for file in self.lock.files:
            twice |= seen.intersection(paths := self.listing(file).hashes)
            seen.update(paths)
        return {
            path: [file for file in self.lock.files if path in self.listing(file).hashes]
            for path in sorted(twice)
        }

    def owners(self, modules: Iterable[str]) -> tuple[str, ...]:
        return tuple(
            sorted({self.modules[module][0] for module in modules if module in self.modules})
        )

    def metadata(self, name: str) -> email.message.Message:
        text = (self.infos[name] / "METADATA").read_text("utf-8", "replace")
        head = re.sub(
            r"(?m)^License:.*\n(?:[ \t].*\n)*", "", text.partition("\n\n")[0]
        )  # it can hold 1,000 lines
        return email.parser.HeaderParser().parsestr(head)

    def requirements(self, name: str) -> Iterator[Requirement]:
        """What a package declares for this interpreter and platform, without extras."""
        python = self.lock.interpreter
        facts = {"python_version": python.minor, "python_full_version": python.version, "extra": ""}
        facts |= {"platform_machine": self.lock.target.cpu} | _MARKERS[self.lock.target.platform]
        for text in self.metadata(name).get_all("Requires-Dist") or ():
            if (
                re.search(r"\bextra *==", text) and " or " not in text
            ):  # most are, and parsing is slow
                continue
            try:
                requirement = Requirement(text)
                if not requirement.marker or requirement.marker.evaluate(facts):
                    yield requirement
            except (InvalidRequirement, ValueError):
                continue

    def contradictions(self) -> Iterator[str]:
        versions = self.lock.versions
        for name in sorted(self.infos):
            for needed in self.requirements(name):
                other = canonicalize_name(needed.name)
                version = as_version(versions.get(other, ""))
                if version and not needed.specifier.contains(version, prereleases=True):
                    declared = f"{name} {versions.get(name)} declares {other}{needed.specifier}"
                    yield f"{other} {version} is installed as asked, although {declared}"

    def clashes(self) -> Iterator[str]:
        examples = {
            " and ".join(file.name for file in files): path
            for path, files in self.shared.items()
            if path.endswith(MODULE_ENDINGS)
            and len({self.listing(file).hashes[path] for file in files}) > 1
        }
        for names, path in examples.items():
            yield f"{names} overwrite each other's files, such as {path}; which one wins can differ between builds"

    def without_paths(self, text: str) -> str:
        """Leaves out where the store lies, which says nothing of the bug."""
        for folder in (self.site, self.python.library, self.path, self.python.home):
            text = text.replace(as_windows(folder) + "\\", "").replace(f"{folder}{os.sep}", "")
        return text
