"""Getting a locked package: an index's file, a folder or a git revision."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from harness.envs.pypi.build import source_trees
from harness.envs.pypi.build.source_trees import Tree
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File
from harness.errors import Unbuildable
from harness.model.case.package_spec import parse_package_spec
from harness.model.results.lock import LockedFile
from harness.model.text.redaction import redact
from harness.store.core import Store
from harness.store.repositories import Repositories, address_of
from harness.system.files import sha256_of
from harness.system.git import default_branch, git
from harness.system.http import Http, local_path
from harness.system.once import Once


class Wheels:
    """Identifies, downloads and hashes packages' files."""

    def __init__(self, store: Store, http: Http, index: Index, repositories: Repositories) -> None:
        self._store = store
        self._http = http
        self._index = index
        self._repositories = repositories
        self._hashes: Once[str] = Once()
        self._with_credentials: dict[str, str] = {}  # git addresses; a lock holds none

    def identify(self, name: str, value: str, folder: Path) -> LockedFile:
        """A path or git value as an entry of a lock. Its version is known only once it is built."""
        spec = parse_package_spec(value)
        if spec.kind == "git":
            address = address_of(spec, folder)
            commit = self._repositories.commit(address, spec.revision)
            url = redact(address)
            self._with_credentials[url] = address
            source = f"git+{url}@{commit}{spec.fragment}"
            sha256 = hashlib.sha256(f"{commit}{spec.fragment}".encode()).hexdigest()
        else:
            path = (folder / os.path.expanduser(spec.text)).resolve()
            source = str(path)
            sha256 = self._hashes.get(path, lambda: source_trees.hash_of(path))
        return LockedFile(name, version="", filename="", sha256=sha256, index=None, source=source)

    def day_of(self, file: LockedFile) -> str | None:
        """The day on which a git source was committed."""
        if not file.is_from_git:
            return None
        spec = parse_package_spec(file.source or "")
        url = self._with_credentials.get(spec.text, spec.text)
        return self._repositories.describe(url, spec.revision).date

    def is_merged(self, file: LockedFile) -> bool:
        """Whether a source is a commit that a local clone has on its default branch, or in a tag.

        Then it is the maintainer's own, even if a stranger's script is what asks for it.
        """
        if not file.is_from_git:
            return False
        spec = parse_package_spec(file.source or "")
        clone = local_path(spec.text)
        if clone is None or not clone.is_dir():
            return False
        branch = default_branch(clone)
        if branch and git("merge-base", "--is-ancestor", spec.revision, branch, cwd=clone).ok:
            return True
        return bool(git("tag", "--contains", spec.revision, cwd=clone).text)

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

    def source(self, file: LockedFile, indexes: tuple[str, ...], folder: Path) -> Tree:
        """The package's source, laid out in `folder`; or its wheel, if it was given as one."""
        if not file.source:
            return Tree(folder, source_trees.unpack(self.download(file, indexes), folder))
        if file.is_from_git:
            spec = parse_package_spec(file.source)
            url = self._with_credentials.get(spec.text, spec.text)
            self._repositories.clone(url, self._repositories.commit(url, spec.revision), folder)
            project = folder / spec.subdirectory
            if not (project.is_dir() and project.resolve().is_relative_to(folder.resolve())):
                raise Unbuildable(
                    f"{redact(url)} has no folder {spec.subdirectory} at {file.label}"
                )
            return Tree(folder, project)

        path = Path(file.source)
        if source_trees.hash_of(path) != file.sha256:
            raise Unbuildable(f"{path} has changed since it was locked")
        if path.suffix == ".whl":
            return Tree(path, path)
        if path.is_file():
            return Tree(folder, source_trees.unpack(path, folder))
        root = source_trees.root_of(path)
        source_trees.copy_source(root, folder)
        return Tree(folder, folder / path.relative_to(root))
