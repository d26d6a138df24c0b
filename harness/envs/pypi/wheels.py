"""Wheels as files in the store: downloaded, or made from an archive, a folder or a git revision."""

from __future__ import annotations

import email.parser
import hashlib
import os
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.envs.conda.interpreters import Interpreters
from harness.envs.pypi import source_trees, tags
from harness.envs.pypi.builder import Build, Builder
from harness.envs.pypi.files import File
from harness.envs.pypi.index import Index
from harness.errors import Unbuildable
from harness.model.lock import Interpreter, LockedFile, Target, digest
from harness.model.redaction import redact
from harness.model.wants import parse_want
from harness.store.core import Store
from harness.store.repositories import Repositories
from harness.system import machine
from harness.system.files import sha256_of
from harness.system.http import Http, local_path
from harness.system.once import Once


@dataclass(frozen=True)
class Wheel:
    path: Path
    name: str
    version: str
    requires: tuple[str, ...]
    extras: tuple[str, ...]


@dataclass(frozen=True)
class BuildOptions:
    """What a wheel is wanted for, and on which terms its source may be built."""

    interpreter: Interpreter
    target: Target
    indexes: tuple[str, ...]
    trusted: bool
    day: str | None = None


def _is_metadata(member: str) -> bool:
    return member.count("/") == 1 and member.endswith(".dist-info/METADATA")


def _read_wheel(path: Path) -> Wheel:
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(next(filter(_is_metadata, archive.namelist())))
    except (zipfile.BadZipFile, StopIteration):
        raise Unbuildable(f"{path.name} is not a wheel") from None
    metadata = email.parser.HeaderParser().parsestr(text.decode("utf-8", "replace"))
    return Wheel(
        path=path,
        name=canonicalize_name(metadata["Name"] or ""),
        version=metadata["Version"],
        requires=tuple(metadata.get_all("Requires-Dist") or ()),
        extras=tuple(metadata.get_all("Provides-Extra") or ()),
    )


def _check_fit(file: LockedFile, wheel: Wheel, options: BuildOptions) -> None:
    if wheel.name != file.name:
        origin = file.source or file.filename
        raise Unbuildable(f"{origin} holds the package {wheel.name}, not {file.name}")
    filename = wheel.path.name
    was_compiled_here = not tags.is_wheel(file.source or "") and not tags.is_pure(filename)
    if was_compiled_here and options.target != machine.host():
        problem = f"{file.name} {wheel.version} has no wheel for this cell"
        raise Unbuildable(f"{problem}, and compiles only for the host")
    if tags.rank(filename, options.interpreter.version, options.target) is None:
        cell = f"Python {options.interpreter.minor} on {options.target.platform}"
        raise Unbuildable(f"{filename} does not fit {cell}")


class Wheels:
    def __init__(
        self,
        store: Store,
        http: Http,
        index: Index,
        interpreters: Interpreters,
        repositories: Repositories,
        builder: Builder,
    ) -> None:
        self._store = store
        self._http = http
        self._index = index
        self._interpreters = interpreters
        self._repositories = repositories
        self._builder = builder
        self._hashes: Once[str] = Once()
        self._made: Once[Wheel] = Once()
        self._with_credentials: dict[str, str] = {}  # git addresses; a lock holds none

    def identify(self, name: str, value: str, folder: Path) -> LockedFile:
        """A path or git value as an entry of a lock. Its version is known only once it is built."""
        want = parse_want(value)
        if want.kind == "git":
            commit = self._repositories.commit(want.text, want.revision)
            url = redact(want.text)
            self._with_credentials[url] = want.text
            source = f"git+{url}@{commit}"
            sha256 = hashlib.sha256(commit.encode()).hexdigest()
        else:
            path = (folder / os.path.expanduser(want.text)).resolve()
            source = str(path)
            sha256 = self._hashes.get(path, lambda: source_trees.hash_of(path))
        return LockedFile(name, version="", filename="", sha256=sha256, index=None, source=source)

    def sha256(self, file: File, indexes: tuple[str, ...]) -> str:
        """The hash of an index's file, which is fetched if its page gives none."""
        if file.sha256:
            return file.sha256
        if path := local_path(file.url):
            return sha256_of(path)
        url = self._index.with_credentials(file.url, indexes)
        with self._store.scratch() as folder:
            return self._http.download(url, folder / "file", sha256=None)

    def download(self, file: LockedFile, indexes: tuple[str, ...]) -> Path:
        """A file from an index, as it is served."""

        def fetch(into: Path) -> None:
            listed = self._index.locate(file.name, file.filename, file.index, indexes)
            url = self._index.with_credentials(listed.url, indexes)
            self._http.download(url, into / Path(file.filename).name, file.sha256)

        folder = self._store.get(
            "wheels", file.sha256[:32], fetch, is_intact=lambda into: any(into.glob("*"))
        )
        return folder / file.filename

    def built(self, file: LockedFile, options: BuildOptions) -> Wheel:
        """The wheel of a locked source, if what this machine builds can serve the target."""
        key = digest(file.sha256, options.interpreter.minor, machine.kind())

        def make() -> Wheel:
            folder = self._store.get(
                "wheels",
                key,
                build=lambda into: self._make(file, options, into),
                is_intact=lambda into: any(into.glob("*.whl")),
            )
            return _read_wheel(next(folder.glob("*.whl")))

        wheel = self._made.get(key, make)
        _check_fit(file, wheel, options)
        return wheel

    def _make(self, file: LockedFile, options: BuildOptions, into: Path) -> None:
        with self._store.scratch() as scratch:
            source = self._source(file, options.indexes, scratch / "source")
            if source.suffix == ".whl":
                shutil.copy(source, into)
                return
            build = Build(
                label=f"{file.name} {file.version}".strip(),
                source=source,
                python=self._interpreters.for_host(options.interpreter, options.target),
                indexes=options.indexes,
                trusted=options.trusted,
                day=options.day,
            )
            self._builder.build(build, into)

    def _source(self, file: LockedFile, indexes: tuple[str, ...], folder: Path) -> Path:
        """The package's source tree, laid out in `folder`; or its wheel, if it was given as one."""
        if not file.source:
            return source_trees.unpack(self.download(file, indexes), folder)
        if file.source.startswith("git+"):
            want = parse_want(file.source)
            url = self._with_credentials.get(want.text, want.text)
            self._repositories.clone(url, self._repositories.commit(url, want.revision), folder)
            return folder
        path = Path(file.source)
        if source_trees.hash_of(path) != file.sha256:
            raise Unbuildable(f"{path} has changed since it was locked")
        if path.suffix == ".whl":
            return path
        if path.is_file():
            return source_trees.unpack(path, folder)
        source_trees.copy_source(path, folder)
        return folder
