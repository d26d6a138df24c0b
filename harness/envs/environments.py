"""Environments in the store: built once per lock, checked before use, and rebuilt if damaged."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Mapping, Sequence

from harness.envs.conda.prefixes import Prefixes
from harness.envs.environment import Environment
from harness.envs.pypi.install import integrity
from harness.envs.pypi.install.installers import Installer
from harness.envs.pypi.uv import errors
from harness.envs.pypi.uv.command import Uv
from harness.errors import Unbuildable, WrongHash
from harness.model.case.definition import Case
from harness.model.results.lock import CondaFile, LockedFile
from harness.store.core import Parts, Store
from harness.store.integrity import Snapshot
from harness.system.trees import remove_tree

log = logging.getLogger(__name__)
_FOLDER_BYTES = 4096  # so that an environment with no package has a size too


def _parts(env: Environment) -> Parts:
    """A part is `OWNER NAME SHA256`. uv links one copy of a wheel into all its environments."""
    owner = "uv" if env.lock.installer == "uv" else env.lock.id
    parts = {str(env.path): _FOLDER_BYTES}
    for file in env.lock.files:
        parts[f"{owner} {file.name} {file.sha256}"] = env.record(file).size
    return parts


def packages_in_uvs_cache(parts: Collection[str]) -> list[str]:
    return sorted({part.split()[1] for part in parts if part.startswith("uv ")})


class Environments:
    """Builds environments in the store, and lends them out."""

    def __init__(
        self, store: Store, uv: Uv, installers: Mapping[str, Installer], prefixes: Prefixes
    ) -> None:
        self._prefixes = prefixes
        self._store = store
        self._uv = uv
        self._installers = installers

    def lease(self, env: Environment, case: Case, on_build: Callable[[], None]) -> bool:
        """Makes sure that the environment is there, and says whether it had to be built."""
        was_built = False

        def build(_: object) -> Parts:
            nonlocal was_built
            was_built = True
            on_build()
            self._build(env, case)
            return {**_parts(env), **self._prefixes.parts(env)}

        self._store.get("envs", env.lock.id, build, lambda _: self._is_intact(env))
        return was_built

    def _is_intact(self, env: Environment) -> bool:
        if integrity.is_usable(env):
            return True
        message = "the environment %s was changed since it was built; building it again"
        log.warning(message, env.path)
        self._forget([*env.lock.files, *env.lock.conda])
        return False

    def _forget(self, files: Sequence[LockedFile | CondaFile]) -> None:
        self._uv.forget([file.name for file in files if isinstance(file, LockedFile)])
        self._prefixes.forget(file for file in files if isinstance(file, CondaFile))

    def _build(self, env: Environment, case: Case) -> None:
        snapshot = self._install(env, case)
        if altered := self._altered(env, snapshot):
            message = "the stored files of %s were changed; fetching them again"
            log.warning(message, ", ".join(file.name for file in altered))
            self._forget(altered)
            remove_tree(env.path)
            env.path.mkdir()
            snapshot = self._install(env, case)
            if altered := self._altered(env, snapshot):
                problem = f"the stored copy of {altered[0].name} was edited"
                fix = "Run `repro cache prune --all` when no harness is at work"
                raise Unbuildable(f"{problem}. {fix}", transient=True)
        snapshot.stamp()

    def _install(self, env: Environment, case: Case) -> Snapshot:
        if env.lock.conda:
            self._prefixes.create(env, case.all_channels)
        try:
            if env.lock.files or not env.lock.conda:
                self._installers[env.lock.installer].install(env, case)
        except WrongHash as error:  # the page or the file is wrong, and uv keeps both
            self._uv.forget(errors.with_wrong_hash(error, env.lock.files))
            raise
        for file in env.lock.files:
            if file.name not in env.dist_infos:
                problem = f"{file.name} was not installed"
                raise Unbuildable(f"{problem}, although its installer reported no fault")
        return integrity.take_snapshot(env)

    def _altered(self, env: Environment, snapshot: Snapshot) -> list[LockedFile | CondaFile]:
        altered: list[LockedFile | CondaFile] = [*self._prefixes.altered(env, snapshot)]
        if env.lock.installer == "uv":  # pip unpacks each wheel anew
            altered += integrity.altered_packages(env, snapshot, self._store)
        return altered
