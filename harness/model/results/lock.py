"""A lock: exactly what an environment is made of.

It names no download address, so it is the same on any mirror.
"""

from __future__ import annotations

import hashlib
from functools import cached_property

import msgspec

from harness.model.case.axis import conda_key, package_key
from harness.model.case.conda_spec import DEFAULT_CHANNEL
from harness.model.case.package_spec import parse_git
from harness.model.case.pythons import minor_of
from harness.record import Record

DEFAULT_INDEX = "default"
DIGEST_LENGTH = 20  # hexadecimal digits


def digest(*parts: object) -> str:
    """A short, stable name for some JSON-like values."""
    encoded = msgspec.json.encode(parts, order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:DIGEST_LENGTH]


class Target(Record, frozen=True):
    """The kind of machine that wheels are chosen for."""

    platform: str
    cpu: str
    glibc: str | None = None


class CondaFile(Record, frozen=True, omit_defaults=True):  # ids hash what is encoded
    """One conda package, of an interpreter or of a conda environment."""

    name: str
    version: str
    build: str
    subdir: str  # conda's name for the platform, such as linux-64
    filename: str
    sha256: str
    channel: str = DEFAULT_CHANNEL  # as the case or the user names it, and never its mirror

    @property
    def label(self) -> str:
        """The value of its axis that asks for this very build."""
        return f"{self.version}={self.build}"


class Interpreter(Record, frozen=True):
    """A CPython: conda-forge's `files`, or the user's own at `path`.

    With neither, it is among its lock's `conda` packages.
    """

    version: str
    files: tuple[CondaFile, ...] = ()
    path: str | None = None

    @property
    def minor(self) -> str:
        return minor_of(self.version)

    @property
    def is_among_packages(self) -> bool:
        return not self.files and not self.path


def is_pure(filename: str) -> bool:
    """Whether it names a wheel with no compiled code."""
    return filename.endswith("-none-any.whl")


class LockedFile(Record, frozen=True):
    """One Python package of a lock."""

    name: str
    version: str
    filename: str
    sha256: str  # of the file, or of `source` if there is one
    index: str | None = DEFAULT_INDEX
    source: str | None = None  # a git revision or a path, for a package that no index has
    build_tools: tuple[LockedFile, ...] = ()  # the wheels that a source is built with

    @property
    def label(self) -> str:
        """The version, or what tells a build from git or a path from others of that version."""
        if self.source is None:
            return self.version
        if self.is_from_git:
            return parse_git(self.source).revision
        return f"{self.version} ({self.sha256[:8]})"

    @property
    def is_from_git(self) -> bool:
        return self.source is not None and self.source.startswith("git+")

    @property
    def tool_versions(self) -> dict[str, str]:
        return {tool.name: tool.version for tool in self.build_tools}

    @property
    def is_built(self) -> bool:
        """Whether it comes as source."""
        return not (self.source or self.filename).endswith(".whl")

    @property
    def is_indexed_wheel(self) -> bool:
        return self.source is None and self.filename.endswith(".whl")


class Lock(Record, frozen=True, dict=True):
    """An interpreter and the packages to install into it."""

    interpreter: Interpreter
    target: Target
    installer: str
    files: tuple[LockedFile, ...]
    format: int = 1
    conda: tuple[CondaFile, ...] = ()  # if there are any, `files` go on top of them

    @cached_property
    def id(self) -> str:
        files = [(file.name, file.version, file.index, file.sha256) for file in self.files]
        parts: list[object] = [self.interpreter, self.target, self.installer, files]
        for file in self.files:
            if file.build_tools:  # so that a lock without any keeps its id of format 1
                parts.append((file.name, [tool.sha256 for tool in file.build_tools]))
        if self.conda:
            parts.append(self.conda)
        return digest(*parts)

    @property
    def build_tools(self) -> dict[str, dict[str, str]]:
        """For each package that has build tools, their versions by name."""
        return {file.name: file.tool_versions for file in self.files if file.build_tools}

    @property
    def versions(self) -> dict[str, str]:
        return {file.name: file.version for file in self.files}

    @property
    def by_axis(self) -> dict[str, LockedFile | CondaFile]:
        """Each package under the key of the axis that would pin it. Searches see a lock so."""
        files: dict[str, LockedFile | CondaFile] = {}
        for package in self.conda:
            if package.name != "python":  # which has an axis of its own
                files[conda_key(package.name)] = package
        return files | {package_key(file.name): file for file in self.files}


class Resolution(Record, frozen=True):
    """A lock, the day that it was resolved for, and what its reader should know."""

    lock: Lock
    as_of: str
    notes: tuple[str, ...] = ()
    forced: tuple[str, ...] = ()  # pins that contradict another package's declared requirements
    reference: Resolution | None = None  # that of the cell which a `slower` symptom compares with
