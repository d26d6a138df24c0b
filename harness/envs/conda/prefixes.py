"""The conda half of an environment on disk. Its files are links into rattler's package cache."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from harness.envs.conda.protocol import Install
from harness.envs.conda.tool import Rattler
from harness.envs.conda_record import merge_spellings, stem_of
from harness.envs.environment import Environment
from harness.envs.metadata import distributions_of
from harness.model.results.lock import CondaFile
from harness.store.core import Parts, Store
from harness.store.integrity import FileFacts, Snapshot
from harness.system.files import sha256_of

_PART = "conda "
_LINK_SCRIPT = re.compile(r"(?:bin|Scripts)/\.[^/]+-post-link\.(?:sh|bat)")


class Prefixes:
    """Creates conda environments in the store, and checks their files."""

    def __init__(self, store: Store, rattler: Rattler) -> None:
        self._store = store
        self._rattler = rattler

    def create(self, env: Environment, channels: Sequence[str]) -> None:
        lock = env.lock
        source = self._rattler.source_of_lock(lock.conda, lock.target, channels)
        cache = str(self._rattler.packages)
        query = Install(source, lock.conda, str(env.path), env.spell(env.path), cache)
        self._rattler.ask(query, type(None), "install conda packages")
        if env.is_windows:
            merge_spellings(env.path)
        for file, _ in replaced(env):
            _remove_modules(env, file)

    def parts(self, env: Environment) -> Parts:
        parts = {}
        copied = 0
        for file, paths in env.conda_paths.items():
            parts[_PART + stem_of(file)] = sum(entry.size_in_bytes for entry in paths)
            copied += sum(entry.size_in_bytes for entry in paths if not entry.is_shared)
        return parts | {f"{env.lock.id} copies": copied}

    def altered(self, env: Environment, snapshot: Snapshot) -> list[CondaFile]:
        """The packages whose files are not as they were unpacked.

        An edit in any environment reaches the cache through the hard links.
        """
        gone = {file for file, _ in replaced(env)}
        kept = [file for file in env.lock.conda if file not in gone]
        facts = snapshot.essential | snapshot.disposable
        return [file for file in kept if self._is_altered(file, env, facts)]

    def _is_altered(self, file: CondaFile, env: Environment, facts: FileFacts) -> bool:
        """Only a file whose size or time is not the one that was first seen is read."""
        entries = {entry.path: entry for entry in env.conda_paths[file] if entry.is_shared}
        now = {path: facts[path] for path in entries if path in facts}
        first = self._store.recall("unpacked", f"conda-{file.sha256}", FileFacts)
        if first is None:
            self._store.remember("unpacked", f"conda-{file.sha256}", now)
            return False
        cached = self._rattler.packages / stem_of(file)
        for path, seen in now.items():
            if first.get(path, seen) == seen:
                continue
            # Another package's file may lie in its place here, so the cache's own copy decides.
            for original in (cached / path, cached / path[max(0, path.find("site-packages/")) :]):
                if original.is_file() and sha256_of(original) != entries[path].sha256:
                    return True
        return False

    def forget(self, files: Iterable[CondaFile]) -> None:
        self.forget_parts([_PART + stem_of(file) for file in files])

    def forget_parts(self, parts: Collection[str]) -> None:
        """Drops packages from the cache. Environments keep their own links to the files."""
        for part in parts:
            folder = self._rattler.packages / part.removeprefix(_PART)
            if part.startswith(_PART) and folder.is_dir():
                with self._store.scratch() as bin_:  # a kill must not leave half a package
                    folder.rename(bin_ / folder.name)


def replaced(env: Environment) -> Iterator[tuple[CondaFile, str]]:
    """Each conda package that gives way to a wheel, with that wheel's name."""
    for file in env.lock.conda:
        for name in distributions_of(env, file):
            if name in env.lock.versions:
                yield file, name


def notes_on(env: Environment) -> Iterator[str]:
    for file, name in replaced(env):
        wheel = f"{name} {env.lock.versions[name]}"
        yield f"{wheel} from the index replaces conda's {file.name} {file.version}, as pip would"
    for file, paths in env.conda_paths.items():
        if any(_LINK_SCRIPT.fullmatch(entry.path) for entry in paths):
            yield f"the post-link script of conda's {file.name} was not run"


def _remove_modules(env: Environment, file: CondaFile) -> None:
    """What `pip uninstall` would take of it, and the folders that this leaves empty."""
    folders: set[Path] = set()
    for entry in env.conda_paths[file]:
        path = env.path / entry.path
        if path.is_relative_to(env.site):
            path.unlink(missing_ok=True)
            folders.update(path.parents[: len(path.relative_to(env.site).parts) - 1])
    for folder in sorted(folders, reverse=True):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
