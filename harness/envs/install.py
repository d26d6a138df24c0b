"""Environments in the store: built once per lock, checked before use, and rebuilt when damaged."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.envs.environment import STAMP, Environment, Survey
from harness.envs.installers import INSTALLERS
from harness.envs.listing import Listing
from harness.envs.pruning import keep_within_limit
from harness.envs.supplies import Supplies
from harness.errors import Unbuildable
from harness.model.case import Case
from harness.model.lock import Lock
from harness.system.files import read_inside
from harness.system.once import Once
from harness.system.trees import remove_tree

log = logging.getLogger(__name__)


def _altered(env: Environment, survey: Survey) -> list[str]:
    """Packages with a module that has not its recorded size: an edit reaches uv's cache through the hard links."""
    site = f"{env.site.relative_to(env.path).as_posix()}/"
    listings = {file.name: env.listing(file).sources for file in env.lock.files}

    def is_recorded(path: str) -> bool:
        """Where wheels overwrite one another's file, any of their sizes will do."""
        sizes = {sources[path] for sources in listings.values() if path in sources}
        return bool(sizes & {survey[site + path][0], None})

    return [
        name
        for name, sources in listings.items()
        if any(survey.get(site + path, (size,))[0] != size and not is_recorded(path) for path, size in sources.items())
    ]


class Environments:
    def __init__(self, supplies: Supplies) -> None:
        self._supplies = supplies
        self._listings: Once[Listing] = Once()

    @contextmanager
    def use(self, lock: Lock, case: Case, on_build: Callable[[], None] = lambda: None) -> Iterator[Environment]:
        """The environment of a lock, which no harness removes until the block ends."""
        supplies = self._supplies
        python = supplies.interpreters.install(lock.interpreter, lock.target)
        env, built = Environment(lock, supplies.store.root / "envs" / lock.id, python, self._listings), []

        def sound(folder: Path) -> bool:
            if env.fingerprint(env.survey()) == read_inside(folder, STAMP):
                return True
            log.warning("the environment %s was changed since it was built; building it again", folder)
            supplies.uv.forget([file.name for file in lock.files])
            return False

        def build(folder: Path) -> dict[str, int]:
            on_build()
            built.append(folder)
            return self._build(env, case)

        folder = supplies.store.get("envs", lock.id, build, sound)
        try:
            if built:
                keep_within_limit(supplies.store, supplies.uv)
            yield env
        finally:
            supplies.store.release(folder)

    def _build(self, env: Environment, case: Case) -> dict[str, int]:
        install = INSTALLERS[env.lock.installer]
        install(self._supplies, env, case)
        if missing := [file.name for file in env.lock.files if file.name not in env.infos]:
            raise Unbuildable(f"{missing[0]} was not installed, although its installer reported no fault")
        survey = env.survey()
        if env.lock.installer == "uv" and (altered := _altered(env, survey)):
            self._supplies.uv.forget(altered)
            remove_tree(env.path)
            env.path.mkdir()
            install(self._supplies, env, case)
            survey = env.survey()
        (env.path / STAMP).write_bytes(env.fingerprint(survey))
        owner = "uv" if env.lock.installer == "uv" else env.lock.id
        parts = {f"{owner} {file.name} {file.sha256}": env.listing(file).size for file in env.lock.files}
        return parts | {str(env.path): 4096}
