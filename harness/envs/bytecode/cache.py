"""The bytecode of one wheel, or of one standard library, in the store."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from harness.envs.bytecode import pyc
from harness.envs.installed_files import module_of
from harness.store.core import Store
from harness.system.files import INSIDE_FOLDER
from harness.system.tools import Words, run_tool
from harness.system.trees import sizes_and_times

_COMPILER = INSIDE_FOLDER / "compile_files.py"


class BytecodeCache:
    """Compiled modules, shared by all environments that have the same wheel.

    On disk, an empty file marks a source that is never cached.
    """

    def __init__(self, store: Store, key: str, family: str) -> None:
        """Caches of one `family`, such as a package's releases, compile a common file once."""
        self._store = store
        self._family = family
        self.path = store.get("bytecode", key, lambda _: None)
        self.lock = threading.Lock()
        sizes = self._sealed_files()
        # Both sets are replaced and never changed, so that other threads read them without a lock.
        self.files = frozenset(name for name, size in sizes.items() if size)
        self.settled = frozenset(module_of(name.replace("__pycache__/", "")) for name in sizes)

    def _sealed_files(self) -> dict[str, int]:
        """The sizes of the files that are as the compiler left them. Any other is destroyed."""
        sizes = {}
        for name, (size, time) in sizes_and_times(self.path).items():
            if not name.endswith(".pyc"):
                continue
            if pyc.is_sealed(size, time):
                sizes[name] = size
                continue
            with suppress(FileNotFoundError):
                os.truncate(self.path / name, 0)  # reaches every environment that links to it
                os.unlink(self.path / name)
        return sizes

    def compile(self, python: Path, sources: Mapping[str, str]) -> None:
        """Compiles sources into the cache.

        `sources` maps a place in the cache to its source file. The caller holds `lock`.
        """
        paths = []
        for name, source in sources.items():
            paths += [source, f"{self.path}/{name}"]
        known = self._store.get("bytecode", self._family, lambda _: None)
        command: Words = [python, "-I", "-S", "-B", _COMPILER, str(pyc.SEAL_SECONDS), known]
        run_tool(command, given=os.fsencode("\0".join(paths)))
        with suppress(OSError):  # missing bytecode costs time, and nothing else
            self.files |= {name for name in sources if os.path.getsize(f"{self.path}/{name}")}
            self._store.record_size(self.path)
