"""The back end that puts packages from Python package indexes on a conda-forge interpreter."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from packaging.version import Version

from harness.envs import metadata
from harness.envs.backend import AS_TYPED, Installation, Release, Variation
from harness.envs.bytecode.linker import Bytecode, SharedBytecode
from harness.envs.conda.interpreters import Interpreters, laid_out
from harness.envs.conda.prefixes import Prefixes, notes_on
from harness.envs.conda.tool import Rattler
from harness.envs.environment import Environment, Python, SpellPath
from harness.envs.environments import Environments, packages_in_uvs_cache
from harness.envs.installed_files import InstalledFiles
from harness.envs.listed import as_listed
from harness.envs.pypi.build import caches
from harness.envs.pypi.build.builder import Builder
from harness.envs.pypi.build.source_builds import SourceBuilds
from harness.envs.pypi.build.wheels import Wheels
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File, by_version, first_upload
from harness.envs.pypi.index.fit import Fit
from harness.envs.pypi.install.installers import Installer, PipInstaller, UvInstaller
from harness.envs.pypi.resolve.from_cell import Requests, path_of_python
from harness.envs.pypi.resolve.request import Request
from harness.envs.pypi.resolve.resolver import Resolver
from harness.envs.pypi.resolve.solver import Solver
from harness.envs.pypi.resolve.variations import resolve_varied
from harness.envs.pypi.uv.command import Uv
from harness.model.case.axis import LEFT_OUT, Axis, package_key
from harness.model.case.cuda import CudaTable
from harness.model.case.definition import Case, Cell
from harness.model.case.pythons import is_path
from harness.model.results.lock import CondaFile, Lock, LockedFile, Resolution, Target
from harness.record import replace
from harness.store.core import Store
from harness.store.eviction import keep_within_limit
from harness.store.repositories import Repositories
from harness.system.http import Http
from harness.system.once import Once
from harness.system.settings.merged import UserSettings

# Environments come first for a prune: the rest is small, or is what they are made from.
STORE_KINDS = ("envs", "pythons", "probes", "bytecode", "wheels", "tools", caches.KIND)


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
    """The back end for packages from Python indexes, git and folders."""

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
        lock_age: float = 0,
    ) -> None:
        index = Index(store, http, settings.indexes)
        uv = Uv(store, index, settings.access)
        rattler = Rattler(store, settings.access)
        interpreters = Interpreters(store, rattler)
        builder = Builder(store, uv, sandbox=sandbox)
        wheels = Wheels(store, http, index, repositories)
        self.prefixes = Prefixes(store, rattler)
        builds = SourceBuilds(
            store, wheels, interpreters, builder, self.prefixes, self._resolve_tools
        )
        installers: dict[str, Installer] = {
            "uv": UvInstaller(store, index, uv, builds),
            "pip": PipInstaller(store, index, wheels, builds),
        }

        self.store = store
        self.index = index
        self.rattler = rattler
        self.requests = Requests(index, interpreters, wheels, cuda_table, pre=pre)
        self.resolver = Resolver(
            store, index, Solver(store, index, uv, interpreters, wheels, builds), lock_age
        )
        self._uv = uv
        self._interpreters = interpreters
        self._environments = Environments(store, uv, installers, self.prefixes)
        self._bytecode = SharedBytecode(store)
        self._records: Once[InstalledFiles] = Once()

    def resolve(self, cell: Cell, target: Target, variation: Variation = AS_TYPED) -> Resolution:
        if "requirements" not in cell.axes:
            return self.resolve_as_listed(cell, target, variation)
        python = cell.axes["python"]
        if is_path(python):
            python = self._interpreters.choose(path_of_python(cell), target).version
        listed = as_listed(cell, target, python)
        with listed.naming_lines():
            resolution = self.resolve_as_listed(listed.cell, target, variation)
        listed.check_hashes(resolution.lock)
        return replace(resolution, notes=(*listed.notes, *resolution.notes))

    def resolve_as_listed(self, cell: Cell, target: Target, variation: Variation) -> Resolution:
        """Resolves a cell that has an axis for each of its packages."""
        request, notes = self.requests.for_cell(cell, target)
        if variation.interpreter and variation.interpreter.is_among_packages:
            variation = variation.on(
                self._interpreters.choose(variation.interpreter.version, target)
            )
        resolution = resolve_varied(self.resolver, self.index, request, variation)
        for name in resolution.lock.versions:
            if cell.axes.get(package_key(name)) == LEFT_OUT:
                notes.append(f"{name} is installed although it is null: a package requires it")
        return replace(resolution, notes=(*notes, *resolution.notes))

    def confirm(self, lock: Lock) -> None:
        """Notes that a lock has installed, so that its resolution may be reused."""
        self.resolver.confirm(lock)

    def _resolve_tools(self, request: Request) -> Resolution:
        return self.resolver.resolve(request)

    @contextmanager
    def install(
        self, lock: Lock, case: Case, *, spell: SpellPath, on_build: Callable[[], None]
    ) -> Iterator[Installation]:
        case = replace(case, indexes=case.all_indexes)
        path = self.store.root / "envs" / lock.id
        if lock.conda:
            python = laid_out(lock.interpreter, path, lock.target)
        else:
            python = self._interpreters.install(lock.interpreter, lock.target)
        env = Environment(
            lock=lock,
            path=path,
            python=python,
            host_python=self._interpreters.for_host(lock.interpreter, lock.target),
            spell=spell,
            records=self._records,
        )
        was_built = self._environments.lease(env, case, on_build)
        try:
            self.confirm(lock)
            if was_built:
                keep_within_limit(self.store, self)
            bytecode = Bytecode(self._bytecode, env, case)
            bytecode.compile_expected()
            yield Installation(env, bytecode, self._notes_on(env))
        finally:
            self.store.release(env.path)

    def is_installed(self, lock_id: str) -> bool:
        return self.store.has("envs", lock_id)

    def _notes_on(self, env: Environment) -> tuple[str, ...]:
        notes = self.store.recall("notes", env.lock.id, tuple[str, ...])
        if notes is None:
            notes = (*metadata.contradictions(env), *metadata.clashes(env), *notes_on(env))
            self.store.remember("notes", env.lock.id, notes)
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
            files = self.index.newest(package.name, case.all_indexes, on_outage)
        else:
            files = self.index.files(package.name, case.all_indexes, fresh=True)
        releases = _as_releases(files)
        if fitting is None:
            return releases
        fit = Fit(fitting.interpreter.version, fitting.target, case.build)
        wheels = [file for file in files if file.is_wheel]
        versions = set(fit.versions(package.name, wheels or files))
        return [release for release in releases if release.version in versions]

    def address(self, case: Case, file: LockedFile | CondaFile) -> str:
        assert isinstance(file, LockedFile)
        return self.index.locate(file.name, file.filename, file.index, case.all_indexes).url

    def python_minors(self, target: Target) -> list[str]:
        return self._interpreters.minors(target)

    def python(self, version: str, target: Target) -> Python:
        return self._interpreters.install(self._interpreters.choose(version, target), target)

    def forget_parts(self, parts: Collection[str]) -> None:
        self._uv.forget(packages_in_uvs_cache(parts))
        self.prefixes.forget_parts(parts)

    def clear_caches(self) -> None:
        self._uv.run("cache", "clean")
        self.rattler.clear_caches()
