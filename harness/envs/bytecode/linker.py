"""Giving an environment the bytecode that a case's attempts need."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from harness.envs.bytecode import pyc
from harness.envs.bytecode.cache import BytecodeCache
from harness.envs.bytecode.import_scan import ExpectedImports, ModuleSource, scan_imports
from harness.envs.environment import Environment
from harness.envs.installed_files import Module, module_of
from harness.model.case.definition import Case
from harness.model.results.lock import digest
from harness.store.core import Store
from harness.system.files import read_inside, write_atomically
from harness.system.once import Once
from harness.system.trees import link_files

LINKED_MODULES = "__pycache__/modules"  # in an environment: the modules that it has bytecode for
_STANDARD_LIBRARY = "(standard library)"  # stands where a package's name would
_CONDA = "(conda)"  # all conda packages. They bring most of their bytecode, and share none of ours


class SharedBytecode:
    """What all environments of one harness have in common."""

    def __init__(self, store: Store) -> None:
        self.expected = ExpectedImports()
        self._store = store
        self._caches: Once[BytecodeCache] = Once()

    def cache(self, key: str, owner: str, minor: str) -> BytecodeCache:
        return self._caches.get(key, lambda: BytecodeCache(self._store, key, digest(owner, minor)))


def _cache_keys(env: Environment) -> dict[str, str]:
    """Bytecode holds its source's time, so only files with the same times can share it."""

    def key(content: str, sample: Path) -> str:
        return digest(content, env.lock.interpreter.minor, int(sample.stat().st_mtime))

    keys = {}
    for file in env.lock.files:
        keys[file.name] = key(file.sha256, env.dist_infos[file.name] / "METADATA")
    if not env.lock.interpreter.path:  # nothing is written into the user's own interpreter
        keys[_STANDARD_LIBRARY] = key(str(env.python.home), env.python.library / "os.py")
    if env.lock.conda:
        keys[_CONDA] = digest(keys[_STANDARD_LIBRARY], _CONDA)
    return keys


class Bytecode:
    """The bytecode of one environment. An *owner* is a package, or the standard library."""

    def __init__(self, shared: SharedBytecode, env: Environment, case: Case) -> None:
        self._shared = shared
        self._env = env
        self._case = case
        self._minor = env.lock.interpreter.minor
        self._keys = _cache_keys(env)
        listed = read_inside(env.path, LINKED_MODULES).decode("utf-8", "replace")
        self._modules = frozenset(listed.split())
        self._linked: dict[str, frozenset[str]] = {}
        self._guard = threading.Lock()

    def compile_expected(self) -> None:
        """Compiles what the case's attempts have imported anywhere, or what a first one would."""
        if self._is_new:
            self._shared.expected.guess(self._case, self._scan)
        self._provide(self._shared.expected.of(self._case))

    def expect(self, modules: frozenset[str]) -> None:
        """Notes what an attempt imported, for the attempts that follow."""
        self._shared.expected.add(self._case, modules)

    @property
    def _is_new(self) -> bool:
        return not self._modules

    def _cache(self, owner: str) -> BytecodeCache:
        return self._shared.cache(self._keys[owner], owner, self._minor)

    def _owner(self, module: Module) -> str:
        return module.package if module.package in self._keys else _CONDA

    def _root(self, owner: str) -> Path:
        if owner == _STANDARD_LIBRARY:
            return self._env.python.library
        return self._env.site

    def _scan(self, scripts: Iterable[str]) -> set[str]:
        return scan_imports(scripts, self._read_if_not_compiled)

    def _read_if_not_compiled(self, name: str) -> ModuleSource | None:
        module = self._env.modules.get(name)
        if not module or not module.path.endswith(".py"):
            return None
        if name in self._cache(self._owner(module)).settled:
            return None
        try:
            with open(f"{self._env.site}/{module.path}", encoding="latin-1") as file:
                return ModuleSource(file.read(), is_package=module.path.endswith("/__init__.py"))
        except OSError:
            return None

    def _provide(self, modules: frozenset[str]) -> None:
        """Compiles these modules where nobody has yet, and links in all that is compiled."""
        new = modules - self._modules
        if not new and not self._is_new:
            return
        waiting = self._not_compiled(new)
        while waiting:
            # A free cache first, so that threads which need the same wheels share the work.
            owner = min(waiting, key=lambda owner: self._cache(owner).lock.locked())
            with self._cache(owner).lock:
                self._compile(owner, waiting.pop(owner))
        self._link()
        with self._guard, suppress(OSError):
            self._modules |= new | {"builtins"}  # never empty, so that it is no longer new
            listing = "\n".join(self._modules).encode("utf-8", "replace")
            write_atomically(self._env.path / LINKED_MODULES, listing)

    def _not_compiled(self, modules: frozenset[str]) -> dict[str, set[str]]:
        """The modules that still need work, by owner."""
        # Where several wheels hold a file, nothing says whose it is, so it belongs in no cache.
        contested = set(map(module_of, self._env.contested))
        by_owner: dict[str, set[str]] = {}
        for name in modules - contested:
            module = self._env.modules.get(name)
            owner = self._owner(module) if module else _STANDARD_LIBRARY
            by_owner.setdefault(owner, set()).add(name)
        return {
            owner: by_owner[owner]
            for owner in self._keys
            if owner in by_owner and not by_owner[owner] <= self._cache(owner).settled
        }

    def _source_of(self, owner: str, name: str) -> str | None:
        """The module's file below its owner's root, if it is written in Python."""
        if owner != _STANDARD_LIBRARY:
            path = self._env.modules[name].path
            return path if path.endswith(".py") else None
        parts = name.split(".")
        if not all(map(str.isidentifier, parts)):  # an attempt can report any text
            return None
        for ending in (".py", "/__init__.py"):
            path = "/".join(parts) + ending
            if os.path.isfile(f"{self._root(owner)}/{path}"):
                return path
        return None

    def _compile(self, owner: str, modules: Collection[str]) -> None:
        cache = self._cache(owner)
        root = self._root(owner)
        sources = {}
        for name in set(modules) - cache.settled:
            if path := self._source_of(owner, name):
                compiled = pyc.cache_path(path, self._minor)
                if not pyc.is_current(f"{root}/{compiled}", f"{root}/{path}"):
                    sources[compiled] = f"{root}/{path}"
        if sources:
            cache.compile(self._env.host_python.program, sources)
        cache.settled = cache.settled.union(modules)

    def _link(self) -> None:
        contested = frozenset(
            pyc.cache_path(path, self._minor)
            for path in self._env.contested
            if path.endswith(".py")
        )
        with self._guard:
            for owner in self._keys:
                cache = self._cache(owner)
                compiled = cache.files
                passed_over = self._linked.get(owner, contested)
                self._linked[owner] = compiled | passed_over
                # conda-forge's own bytecode can be stale, and then ours takes its place.
                replace = owner in (_STANDARD_LIBRARY, _CONDA)
                with suppress(OSError):
                    new = compiled - passed_over
                    link_files(cache.path, new, self._root(owner), replace=replace)
