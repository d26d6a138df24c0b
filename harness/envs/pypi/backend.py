"""The back end that puts packages from Python package indexes on a conda-forge interpreter."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from msgspec.structs import replace
from packaging.version import Version

from harness.envs import metadata
from harness.envs.backend import AS_TYPED, Installation, Release, Variation
from harness.envs.bytecode.linking import Bytecode, SharedBytecode
from harness.envs.conda.interpreters import Interpreters
from harness.envs.environment import Environment, Python, SpellPath
from harness.envs.pypi.builder import Builder
from harness.envs.pypi.environments import Environments, packages_in_uvs_cache
from harness.envs.pypi.files import File, by_version, first_upload
from harness.envs.pypi.fit import Fit
from harness.envs.pypi.from_cell import Requests
from harness.envs.pypi.index import Index
from harness.envs.pypi.installers import Installer, PipInstaller, UvInstaller
from harness.envs.pypi.pinning import resolve_varied
from harness.envs.pypi.request import Request
from harness.envs.pypi.resolver import Resolver
from harness.envs.pypi.solver import Solver
from harness.envs.pypi.source_builds import SourceBuilds
from harness.envs.pypi.uv import Uv
from harness.envs.pypi.wheels import Wheels
from harness.envs.record import Record
from harness.model.axis import LEFT_OUT, Axis, package_key
from harness.model.case import Case, Cell
from harness.model.cuda import CudaTable
from harness.model.lock import Lock, LockedFile, Resolution, Target
from harness.store.core import Store
from harness.store.pruning import keep_within_limit
from harness.store.repositories import Repositories
from harness.system.http import Http
from harness.system.once import Once
from harness.system.settings import UserSettings

# Environments come first for a prune: the rest is small, or is what they are made from.
STORE_KINDS = ("envs", "pythons", "probes", "bytecode", "wheels")


def _as_releases(files: list[File]) -> list[Release]:
    # 1.0 and 1.0.0 are one release.
    merged: dict[Version, list[File]] = {}
    for text, release in by_version(files).items():
        merged.setdefault(Version(text), []).extend(release)
    return [
        Release(version, first_upload(release), is_yanked=all(file.yanked for file in release))
        for version, release in sorted(merged.items())
    ]


class PypiBackend:
    def __init__(
        self,
        store: Store,
        http: Http,
        repositories: Repositories,
        settings: UserSettings,
        cuda_table: Callable[[], CudaTable],
        *,
        sandbox: bool,
        pre: bool,
    ) -> None:
        index = Index(store, http, settings.indexes)
        uv = Uv(store, index, settings.access)
        interpreters = Interpreters(store, settings.access)
        builder = Builder(store, uv, sandbox=sandbox)
        wheels = Wheels(store, http, index, repositories)
        builds = SourceBuilds(store, wheels, interpreters, builder, self._resolve_tools)
        installers: dict[str, Installer] = {
            "uv": UvInstaller(store, index, uv, builds),
            "pip": PipInstaller(store, index, wheels, builds),
        }
        self._store = store
        self._index = index
        self._uv = uv
        self._interpreters = interpreters
        self._requests = Requests(index, interpreters, wheels, cuda_table, pre=pre)
        self._resolver = Resolver(
            store, index, Solver(store, index, uv, interpreters, wheels, builds)
        )
        self._environments = Environments(store, uv, installers)
        self._bytecode = SharedBytecode(store)
        self._records: Once[Record] = Once()

    def resolve(self, cell: Cell, target: Target, variation: Variation = AS_TYPED) -> Resolution:
        request, notes = self._requests.for_cell(cell, target)
        resolution = resolve_varied(self._resolver, self._index, request, variation)
        for name in resolution.lock.versions:
            if cell.axes.get(package_key(name)) == LEFT_OUT:
                notes.append(f"{name} is installed although it is null: a package requires it")
        return replace(resolution, notes=(*notes, *resolution.notes))

    def _resolve_tools(self, request: Request) -> Resolution:
        return self._resolver.resolve(request)

    @contextmanager
    def install(
        self, lock: Lock, case: Case, *, spell: SpellPath, on_build: Callable[[], None]
    ) -> Iterator[Installation]:
        env = Environment(
            lock=lock,
            path=self._store.root / "envs" / lock.id,
            python=self._interpreters.install(lock.interpreter, lock.target),
            host_python=self._interpreters.for_host(lock.interpreter, lock.target),
            spell=spell,
            records=self._records,
        )
        was_built = self._environments.lease(env, case, on_build)
        try:
            self._resolver.confirm(lock)
            if was_built:
                keep_within_limit(self._store, self)
            bytecode = Bytecode(self._bytecode, env, case)
            bytecode.compile_expected()
            yield Installation(env, bytecode, self._notes_on(env))
        finally:
            self._store.release(env.path)

    def is_installed(self, lock_id: str) -> bool:
        return self._store.has("envs", lock_id)

    def _notes_on(self, env: Environment) -> tuple[str, ...]:
        notes = self._store.recall("notes", env.lock.id, tuple[str, ...])
        if notes is None:
            notes = (*metadata.contradictions(env), *metadata.clashes(env))
            self._store.remember("notes", env.lock.id, notes)
        return notes

    def releases(
        self,
        case: Case,
        package: Axis,
        *,
        fitting: Lock | None = None,
        on_outage: Callable[[str], None] | None = None,
    ) -> list[Release]:
        if on_outage:
            files = self._index.newest(package.name, case.indexes, on_outage)
        else:
            files = self._index.files(package.name, case.indexes, fresh=True)
        releases = _as_releases(files)
        if fitting is None:
            return releases
        fit = Fit(fitting.interpreter.version, fitting.target, case.build)
        wheels = [file for file in files if file.is_wheel]
        versions = set(fit.versions(package.name, wheels or files))
        return [release for release in releases if release.version in versions]

    def address(self, case: Case, file: LockedFile) -> str:
        return self._index.locate(file.name, file.filename, file.index, case.indexes).url

    def python_minors(self, target: Target) -> list[str]:
        return self._interpreters.minors(target)

    def python(self, version: str, target: Target) -> Python:
        return self._interpreters.install(self._interpreters.choose(version, target), target)

    def forget_parts(self, parts: Collection[str]) -> None:
        self._uv.forget(packages_in_uvs_cache(parts))

    def clear_caches(self) -> None:
        self._uv.run("cache", "clean")
        self._interpreters.clear_cache()
