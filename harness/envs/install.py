"""Environments in the store: built once per lock, checked before use, and rebuilt when damaged."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.envs.damage import Survey
from harness.envs.environment import Environment
from harness.envs.installers import INSTALLERS
from harness.envs.listing import Listing
from harness.envs.pruning import keep_within_limit
from harness.envs.supplies import Supplies
from harness.errors import Unbuildable, WrongHash
from harness.model.case import Case
from harness.model.lock import Lock
from harness.system.once import Once
from harness.system.trees import remove_tree

log = logging.getLogger(__name__)


class Environments:
    def __init__(self, supplies: Supplies) -> None:
        self._supplies = supplies
        self._listings: Once[Listing] = Once()

    @contextmanager
    def use(
        self, lock: Lock, case: Case, on_build: Callable[[], None] = lambda: None
    ) -> Iterator[Environment]:
        """The environment of a lock, which no harness removes until the block ends."""
        supplies = self._supplies
        python = supplies.interpreters.install(lock.interpreter, lock.target)
        env, built = (
            Environment(lock, supplies.store.root / "envs" / lock.id, python, self._listings),
            [],
        )

        def sound(folder: Path) -> bool:
            if Survey(env).check():
                return True
            log.warning(
                "the environment %s was changed since it was built; building it again", folder
            )
            supplies.uv.forget([file.name for file in lock.files])
            return False

        def build(folder: Path) -> dict[str, int]:
            on_build()
            built.append(folder)
            try:
                return self._build(env, case)
            except WrongHash as error:  # the page or the file is wrong, and uv keeps both
                said = f"{error} {error.detail}"
                supplies.uv.forget(
                    [f.name for f in lock.files if f.filename in said or f"`{f.name}" in said]
                )
                raise

        folder = supplies.store.get("envs", lock.id, build, sound)
        try:
            if not supplies.store.recall("proven", lock.id, bool):
                supplies.store.remember("proven", lock.id, True)
            if built:
                keep_within_limit(supplies.store, supplies.uv)
            yield env
        finally:
            supplies.store.release(folder)

    def _build(self, env: Environment, case: Case) -> dict[str, int]:
        install = INSTALLERS[env.lock.installer]
        install(self._supplies, env, case)
        if missing := [file.name for file in env.lock.files if file.name not in env.infos]:
            raise Unbuildable(
                f"{missing[0]} was not installed, although its installer reported no fault"
            )
        survey = Survey(env)
        if env.lock.installer == "uv" and (altered := survey.altered(self._supplies.store)):
            log.warning(
                "the stored files of %s were changed; fetching them again", ", ".join(altered)
            )
            self._supplies.uv.forget(altered)
            remove_tree(env.path)
            env.path.mkdir()
            install(self._supplies, env, case)
            if altered := (survey := Survey(env)).altered(self._supplies.store):
                cure = "Run `repro cache prune --all` when no harness is at work"
                raise Unbuildable(
                    f"the stored copy of {altered[0]} was edited. {cure}", transient=True
                )
        survey.stamp()
        owner = "uv" if env.lock.installer == "uv" else env.lock.id
        parts = {
            f"{owner} {file.name} {file.sha256}": env.listing(file).size for file in env.lock.files
        }
        return parts | {str(env.path): 4096}
