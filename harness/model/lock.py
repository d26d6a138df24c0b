"""A lock: exactly what an environment is made of. It names no download address, so it is the same on any mirror."""

from __future__ import annotations

import hashlib
from functools import cached_property

import msgspec

from harness.model.pythons import minor_of

DEFAULT_INDEX = "default"


def digest(*parts: object) -> str:
    """A short, stable name for some JSON-like values."""
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:20]


class Target(msgspec.Struct, frozen=True):
    """The kind of machine that wheels are chosen for."""

    platform: str
    cpu: str
    glibc: str | None = None


class CondaFile(msgspec.Struct, frozen=True):
    name: str
    version: str
    build: str
    subdir: str
    filename: str
    sha256: str


class Interpreter(msgspec.Struct, frozen=True):
    """A CPython: conda-forge's `files`, or the user's own at `path`."""

    version: str
    files: tuple[CondaFile, ...] = ()
    path: str | None = None

    @property
    def minor(self) -> str:
        return minor_of(self.version)


class LockedFile(msgspec.Struct, frozen=True):
    """One package. Where no index has it, `source` is its git revision or its path, and `sha256` covers that."""

    name: str
    version: str
    filename: str
    sha256: str
    index: str | None = DEFAULT_INDEX
    source: str | None = None

    @property
    def label(self) -> str:
        """The version; or, for a build from git or a path, what tells it from others of that version."""
        if self.source is None:
            return self.version
        return (
            self.source.rpartition("@")[2]
            if self.source.startswith("git+")
            else f"{self.version} ({self.sha256[:8]})"
        )

    @property
    def is_indexed_wheel(self) -> bool:
        return self.source is None and self.filename.endswith(".whl")


class Lock(msgspec.Struct, frozen=True, dict=True):
    interpreter: Interpreter
    target: Target
    installer: str
    files: tuple[LockedFile, ...]
    format: int = 1

    @cached_property
    def id(self) -> str:
        files = [(file.name, file.version, file.index, file.sha256) for file in self.files]
        return digest(self.interpreter, self.target, self.installer, files)

    @property
    def versions(self) -> dict[str, str]:
        return {file.name: file.version for file in self.files}


class Resolution(msgspec.Struct, frozen=True):
    """A lock, the day that it was resolved for, and what its reader should know.

    `forced` names the pins that contradict another package's declared requirements.
    """

    lock: Lock
    as_of: str
    notes: tuple[str, ...] = ()
    forced: tuple[str, ...] = ()
