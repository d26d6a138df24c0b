"""Running uv with the user's indexes, and nothing else of their settings."""

from __future__ import annotations

import os
import platform
import re
import threading
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import tomli

from harness.envs.conflict import Conflict
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File
from harness.envs.pypi.uv import errors
from harness.envs.pypi.uv.config import Config, Table, write_config
from harness.errors import Unbuildable, WrongHash
from harness.record import Record
from harness.store.core import Store
from harness.system.settings.merged import Access
from harness.system.settings.values import is_on
from harness.system.tools import Output, Words, run_tool

# The user's variables could change what uv chooses, but for those that say how it connects.
_DROPPED_PREFIXES = ("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_", "FORCE_COLOR", "RUST_LOG")
_KEPT_ANYWAY = re.compile(r"UV_(HTTP_.*|CONCURRENT_.*|CREDENTIALS_DIR|OFFLINE|LINK_MODE)")


class Solution(Record, frozen=True):
    """What uv resolved."""

    packages: list[dict[str, Any]]  # the tables of a pylock.toml
    passed_over: list[str]  # packages with no fitting release, which made uv go back

    @property
    def names(self) -> set[str]:
        return {package["name"] for package in self.packages}


@cache
def _program() -> str:
    import uv

    return os.fsdecode(uv.find_uv_bin())


def _variables(store: Store, access: Access) -> dict[str, str]:
    variables = {
        name: value
        for name, value in os.environ.items()
        if _KEPT_ANYWAY.fullmatch(name) or not name.startswith(_DROPPED_PREFIXES)
    }
    variables |= access.variables
    variables |= {
        "UV_CACHE_DIR": str(store.root / "uv"),
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_NO_WRAP": "1",
        "UV_NO_PROGRESS": "1",
        "NO_COLOR": "1",
    }
    if macos := platform.mac_ver()[0]:  # or --python-platform would mean an old macOS
        variables.setdefault("MACOSX_DEPLOYMENT_TARGET", ".".join(macos.split(".")[:2]))
    return variables


class Uv:
    """Runs uv, with the user's way to reach the indexes and none of their other settings."""

    def __init__(self, store: Store, index: Index, access: Access) -> None:
        self._store = store
        self._index = index
        self._access = access
        self._variables = _variables(store, access)
        # By set of indexes: the packages whose pages uv has fetched for this harness.
        self._refreshed: dict[tuple[str, ...], set[str]] = {}
        self._first_done: dict[Hashable, threading.Event] = {}

    def run(
        self, *words: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Output:
        if "--config-file" not in words:
            words = ("--no-config", *words)
        variables = {**self._variables, **(env or {})}
        return run_tool([_program(), *words], env=variables, cwd=cwd or self._store.session)

    def must(self, *words: str | Path) -> None:
        done = self.run(*words)
        if not done.ok:
            raise errors.failure(done)

    def make_venv(self, python: Path, folder: Path) -> None:
        self.must("venv", "-q", "-p", python, folder)

    def configure(
        self,
        folder: Path,
        indexes: Sequence[str],
        offered: Sequence[File] = (),
        metadata: Sequence[Table] = (),
    ) -> Config:
        return write_config(
            folder, self._index, self._access, indexes=indexes, offered=offered, metadata=metadata
        )

    def install(self, words: Words, config: Config) -> None:
        """`uv pip install` of a lock: from the cache alone if it can."""
        if self.run("pip", "install", *words, *config.kept, "--offline").ok:
            return
        try:
            self.must("pip", "install", *words, *config.kept)
        except (Conflict, WrongHash):  # a kept page may be older than the lock
            self.must("pip", "install", *words, *config.fresh)

    def forget(self, names: Sequence[str]) -> None:
        """Drops packages from uv's cache. Environments keep their own links to the files."""
        if not names:
            return
        wait_briefly = {"UV_LOCK_TIMEOUT": "20"}  # for another uv that is using the cache
        self.run("cache", "clean", *names, env=wait_briefly)
        self.run("cache", "prune", env=wait_briefly)  # `clean` can leave unpacked wheels behind

    def compile(
        self, words: Words, config: Config, wanted: Sequence[str], *, is_past: bool
    ) -> Solution:
        """`uv pip compile`. `is_past` says that no upload of the last minutes can matter."""
        if is_on(self._variables.get("UV_OFFLINE")):
            # uv would choose among what its cache happens to hold.
            reason = "UV_OFFLINE is set, and this cell has no lock yet. Unset it."
            raise Unbuildable(reason, transient=True)
        with self._after_the_first((config.indexes, *sorted(wanted))):
            solution = self._from_kept_pages(words, config, wanted, is_past=is_past)
            return solution or self._from_fresh_pages(words, config, wanted)

    @contextmanager
    def _after_the_first(self, key: Hashable) -> Iterator[None]:
        """Requests for the same packages wait for the first, whose pages they can then use."""
        own = threading.Event()
        first = self._first_done.setdefault(key, own)
        if first is not own:
            first.wait()
        try:
            yield
        finally:
            own.set()

    def _from_kept_pages(
        self, words: Words, config: Config, wanted: Sequence[str], *, is_past: bool
    ) -> Solution | None:
        """None wherever an old page could have decided the answer."""
        refreshed = self._refreshed.setdefault(config.indexes, set())
        wanted_are_fresh = refreshed.issuperset(wanted)
        if not (is_past or wanted_are_fresh):
            return None
        try:
            solution = self._compile((*words, *config.kept), config)
        except WrongHash:
            return None
        except Conflict as conflict:
            if is_past and wanted_are_fresh and not conflict.missing:
                raise
            return None
        must_be_fresh = set(solution.passed_over)
        if not is_past:
            must_be_fresh |= solution.names
        return solution if must_be_fresh <= refreshed else None

    def _from_fresh_pages(self, words: Words, config: Config, wanted: Sequence[str]) -> Solution:
        refreshed = self._refreshed.setdefault(config.indexes, set())
        try:
            solution = self._compile((*words, *config.fresh), config)
        except Conflict:
            refreshed.update(wanted)
            raise
        refreshed.update(solution.names, solution.passed_over)
        return solution

    def _compile(self, words: Words, config: Config) -> Solution:
        command = ("pip", "compile", "--format", "pylock.toml", "--no-header", *words)
        done = self.run(*command, cwd=config.folder, env=errors.SOLVER_LOG)
        if refusal := errors.refusal(done):
            raise refusal
        if not done.ok:
            raise errors.failure(done)
        packages = tomli.loads(done.text).get("packages", [])
        return Solution(packages, errors.passed_over(done))
