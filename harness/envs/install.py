"""Environments in the store: built once per lock, checked before use, and rebuilt when damaged."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.envs.environment import STAMP, Environment
from harness.envs.installers import INSTALLERS
from harness.envs.pruning import keep_within_limit
from harness.envs.supplies import Supplies
from harness.errors import Unbuildable
from harness.model.case import Case
from harness.model.lock import Lock
from harness.system.files import read_inside, remove_tree

log = logging.getLogger(__name__)


def _altered(env: Environment) -> list[str]:
    """Packages with a module that has not its recorded size: an edit reaches uv's cache through the hard links."""
    sizes: dict[str, set[int | None]] = {}
    owners = {}
    for name in env.infos:
        for path, size in env.records(name):
            if path.endswith(".py") and not path.startswith((".", "bin/")):
                sizes.setdefault(path, set()).add(size)
                owners[path] = name
    site, altered = f"{env.site}{os.sep}", set()
    for path, recorded in sizes.items():
        with suppress(OSError):
            if not recorded & {os.path.getsize(site + path), None}:
                altered.add(owners[path])
    return sorted(altered)


class Environments:
    def __init__(self, supplies: Supplies) -> None:
        self._supplies = supplies

    @contextmanager
    def use(self, lock: Lock, case: Case, on_build: Callable[[], None] = lambda: None) -> Iterator[Environment]:
        """The environment of a lock, which no harness removes until the block ends."""
        supplies = self._supplies
        python = supplies.interpreters.install(lock.interpreter, lock.target)
        built = []

        def sound(folder: Path) -> bool:
            if Environment(lock, folder, python).fingerprint().encode() == read_inside(folder, STAMP):
                return True
            log.warning("the environment %s was changed since it was built; building it again", folder)
            supplies.uv.forget([file.name for file in lock.files])
            return False

        def build(folder: Path) -> dict[str, int]:
            on_build()
            built.append(folder)
            return self._build(Environment(lock, folder, python), case)

        folder = supplies.store.get("envs", lock.id, build, sound)
        try:
            if built:
                keep_within_limit(supplies.store, supplies.uv)
            yield Environment(lock, folder, python)
        finally:
            supplies.store.release(folder)

    def _build(self, env: Environment, case: Case) -> dict[str, int]:
        install = INSTALLERS[env.lock.installer]
        install(self._supplies, env, case)
        if missing := [file.name for file in env.lock.files if file.name not in env.infos]:
            raise Unbuildable(f"{missing[0]} was not installed, although its installer reported no fault")
        if env.lock.installer == "uv" and (altered := _altered(env)):
            self._supplies.uv.forget(altered)
            remove_tree(env.path)
            env.path.mkdir()
            install(self._supplies, env, case)
        (env.path / STAMP).write_text(env.fingerprint())
        owner = "uv" if env.lock.installer == "uv" else env.lock.id
        parts = {
            f"{owner} {f.name} {f.sha256}": sum(size or 0 for _, size in env.records(f.name)) for f in env.lock.files
        }
        return parts | {str(env.path): 4096}
