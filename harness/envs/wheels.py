"""Wheels that no index serves ready-made: from a source archive, a folder, a git revision or a file."""

from __future__ import annotations

import email.parser
import hashlib
import os
import shutil
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.envs.builder import Builder, BuildTerms
from harness.envs.git import Repositories, git
from harness.envs.index import Index
from harness.envs.store import Store
from harness.errors import Unbuildable
from harness.model.lock import LockedFile, digest
from harness.model.redaction import redact
from harness.model.wants import parse_want
from harness.system import machine, web
from harness.system.files import make_room, sha256_of
from harness.system.once import Once
from harness.system.trees import walk_files

_LEFT_OUT = {".git", ".hg", ".nox", ".tox", ".venv", "__pycache__", "node_modules"}
_OUTPUT = ("reports/runs/", "reports/searches/", "reports/site/", ".nox/", "__pycache__/")


@dataclass(frozen=True)
class Wheel:
    path: Path
    name: str
    version: str
    requires: tuple[str, ...]
    extras: tuple[str, ...]
    requires_python: str | None


def read_wheel(path: Path) -> Wheel:
    try:
        with zipfile.ZipFile(path) as archive:
            name = next(
                n
                for n in archive.namelist()
                if n.count("/") == 1 and n.endswith(".dist-info/METADATA")
            )
            facts = email.parser.HeaderParser().parsestr(
                archive.read(name).decode("utf-8", "replace")
            )
    except (zipfile.BadZipFile, StopIteration):
        raise Unbuildable(f"{path.name} is not a wheel") from None
    requires, extras = (
        tuple(facts.get_all(key) or ()) for key in ("Requires-Dist", "Provides-Extra")
    )
    return Wheel(
        path,
        canonicalize_name(facts["Name"] or ""),
        facts["Version"],
        requires,
        extras,
        facts["Requires-Python"],
    )


def _source_files(folder: Path) -> list[str]:
    """What git would see of a folder, or else all of it but tools' own folders. Our own output never counts."""
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=folder)
    names = [name for name in listed.text.split("\0") if name]
    if not listed.ok or not names:
        names = [
            Path(entry.path).relative_to(folder).as_posix()
            for entry in walk_files(folder, _LEFT_OUT)
        ]
    for inner in [
        name.rstrip("/")
        for name in names
        if (folder / name).is_dir() and not (folder / name).is_symlink()
    ]:
        names += [f"{inner}/{name}" for name in _source_files(folder / inner)]
    kept = (name for name in names if not any(f"/{part}" in f"/{name}" for part in _OUTPUT))
    return sorted(
        name for name in kept if (folder / name).is_symlink() or (folder / name).is_file()
    )


def _hash_of(path: Path) -> str:
    if path.is_file():
        return sha256_of(path)
    if not path.is_dir():
        raise Unbuildable(f"{path} is not on this machine")
    hasher = hashlib.sha256()
    for name in _source_files(path):
        content = os.readlink(path / name) if (path / name).is_symlink() else sha256_of(path / name)
        hasher.update(os.fsencode(f"{name}\0{content}\0"))
    return hasher.hexdigest()


def _copy_source(folder: Path, into: Path) -> None:
    if (folder / ".git").exists():  # many projects take their version from git
        git("clone", "-q", "--no-hardlinks", "--no-checkout", "--", folder, into, cwd=folder)
        git("reset", "-q", cwd=into)
    for name in _source_files(folder):
        make_room(into, into / name)
        shutil.copy2(folder / name, into / name, follow_symlinks=False)


def _unpack(archive: Path, into: Path) -> Path:
    """Takes plain files only, and only below `into`."""
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(into)
        else:
            with tarfile.open(archive) as tar:
                for member in tar:
                    path = (into / member.name).resolve()
                    if (
                        member.isfile()
                        and path.is_relative_to(into)
                        and (data := tar.extractfile(member))
                    ):
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(data.read())
                        path.chmod(0o755 if member.mode & 0o100 else 0o644)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise Unbuildable(f"{archive.name} cannot be unpacked: {error}") from None
    inside = list(into.glob("*"))
    return inside[0] if len(inside) == 1 else into


class Wheels:
    def __init__(
        self, store: Store, index: Index, builder: Builder, repositories: Repositories
    ) -> None:
        self._store = store
        self._index = index
        self._builder = builder
        self._repositories = repositories
        self._hashes: Once[str] = Once()
        self._made: Once[Wheel] = Once()
        self._addresses: dict[str, str] = {}

    def identify(self, name: str, value: str, folder: Path) -> LockedFile:
        """A path or git value as an entry of a lock. Its version is known only once it is built."""
        want = parse_want(value)
        if want.kind == "git":
            commit = self._repositories.commit(want.text, want.revision)
            self._addresses[redact(want.text)] = want.text
            sha256 = hashlib.sha256(commit.encode()).hexdigest()
            return LockedFile(name, "", "", sha256, None, f"git+{redact(want.text)}@{commit}")
        path = (folder / os.path.expanduser(want.text)).resolve()
        return LockedFile(
            name, "", "", self._hashes.get(path, lambda: _hash_of(path)), None, str(path)
        )

    def wheel(self, file: LockedFile, terms: Callable[[], BuildTerms], minor: str) -> Wheel:
        """The wheel for a locked source, made once and kept."""
        key = digest(file.sha256, minor, machine.kind())

        def make() -> Wheel:
            folder = self._store.get(
                "wheels",
                key,
                lambda into: self._make(file, terms(), into),
                lambda into: any(into.glob("*.whl")),
            )
            return read_wheel(next(folder.glob("*.whl")))

        wheel = self._made.get(key, make)
        if wheel.name != file.name:
            raise Unbuildable(
                f"{file.source or file.filename} holds the package {wheel.name}, not {file.name}"
            )
        return wheel

    def download(self, file: LockedFile, indexes: tuple[str, ...]) -> Path:
        """A file from an index, as it is served."""

        def fetch(into: Path) -> None:
            url = self._index.locate(file.name, file.filename, file.index, indexes).url
            web.download(
                self._index.with_credentials(url, indexes),
                into / Path(file.filename).name,
                file.sha256,
            )

        return (
            self._store.get("wheels", file.sha256[:32], fetch, lambda into: any(into.glob("*")))
            / file.filename
        )

    def _make(self, file: LockedFile, terms: BuildTerms, into: Path) -> None:
        with self._store.scratch() as scratch:
            source = scratch / "source"
            if file.source and file.source.startswith("git+"):
                want = parse_want(file.source)
                url = self._addresses.get(want.text, want.text)
                self._repositories.clone(url, self._repositories.commit(url, want.revision), source)
            elif not file.source:
                source = _unpack(self.download(file, terms.indexes), source)
            elif _hash_of(path := Path(file.source)) != file.sha256:
                raise Unbuildable(f"{path} has changed since it was locked")
            elif path.suffix == ".whl":
                shutil.copy(path, into)
                return
            elif path.is_file():
                source = _unpack(path, source)
            else:
                source.mkdir()
                _copy_source(path, source)
            self._builder.build(f"{file.name} {file.version}".strip(), source, terms, into)
