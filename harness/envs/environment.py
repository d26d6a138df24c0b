"""An environment on disk: where its parts lie, and which package owns which file."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path, PurePath

from packaging.utils import canonicalize_name

from harness.envs.conda_record import CondaPath, read_paths
from harness.envs.installed_files import (
    MODULE_ENDINGS,
    InstalledFiles,
    Module,
    module_of,
    read_record,
)
from harness.model.case.axis import conda_key
from harness.model.results.lock import CondaFile, Interpreter, Lock, LockedFile
from harness.record import Record
from harness.system import machine
from harness.system.once import Once

# conda packages that are the interpreter or the C runtime. Nearly every native stack ends in one.
_RUNTIMES = ("python", "libpython", "ucrt", "vc14_runtime", "vs2015_runtime", "libgcc", "libstdcxx")

# Writes a path of this machine as a script on some runner sees it.
SpellPath = Callable[[PurePath], str]


class Python(Record, frozen=True):
    """An interpreter on disk."""

    interpreter: Interpreter
    home: Path
    program: Path
    library: Path  # the standard library


class Environment(Record, frozen=True, dict=True):
    """An installed lock: its folders, its interpreter and its files."""

    lock: Lock
    path: Path
    python: Python
    host_python: Python  # runs on this machine, and has the same minor version
    spell: SpellPath
    records: Once[InstalledFiles]  # shared between environments, so that each wheel's is read once
    activation: Mapping[str, str] = {}  # what conda's scripts set

    @property
    def is_windows(self) -> bool:
        return self.lock.target.platform == "windows"

    @property
    def is_foreign(self) -> bool:
        """Whether it is for another system, so that its interpreter cannot run here as it is."""
        return not machine.can_run(self.lock.target)

    @property
    def scripts(self) -> Path:
        if self.is_windows:
            return self.path / "Scripts"
        return self.path / "bin"

    @property
    def program(self) -> Path:
        if self.is_windows:
            return self.python.program if self.lock.conda else self.scripts / "python.exe"
        return self.scripts / "python"

    @cached_property
    def site(self) -> Path:
        if self.is_windows and self.lock.conda:
            return self.python.library / "site-packages"
        if self.is_windows:
            return self.path / "Lib" / "site-packages"
        return self.path / "lib" / f"python{self.lock.interpreter.minor}" / "site-packages"

    @cached_property
    def dist_infos(self) -> dict[str, Path]:
        """Each package's `.dist-info` folder."""
        found: dict[str, Path] = {}
        for folder in self.site.glob("*.dist-info"):
            name = folder.name.partition("-")[0]
            found[canonicalize_name(name)] = folder
        return found

    def record(self, file: LockedFile) -> InstalledFiles:
        key: tuple[object, ...] = (file, self.lock.installer, self.lock.target)
        if not file.is_indexed_wheel:  # one source gives each Python another wheel
            key += (self.lock.interpreter.minor,)
        return self.records.get(
            key, lambda: read_record(file.name, self.dist_infos[file.name] / "RECORD")
        )

    @cached_property
    def conda_paths(self) -> dict[CondaFile, list[CondaPath]]:
        return {
            file: read_paths(self.path, file, is_windows=self.is_windows)
            for file in self.lock.conda
        }

    @property
    def needs_activation(self) -> bool:
        """Whether any of its conda packages sets a variable."""
        return any(self.path.glob("etc/conda/activate.d/*")) or any(
            self.path.glob("etc/conda/env_vars.d/*")
        )

    @cached_property
    def modules(self) -> dict[str, Module]:
        found: dict[str, Module] = {}
        site = self.site.relative_to(self.path).as_posix() + "/"
        for package, paths in self.conda_paths.items():
            for entry in paths:
                if entry.path.startswith(site) and entry.path.endswith(MODULE_ENDINGS):
                    path = entry.path.removeprefix(site)
                    found[module_of(path)] = Module(conda_key(package.name), path)
        for file in self.lock.files:
            found |= self.record(file).modules
        return found

    @cached_property
    def contested(self) -> dict[str, list[LockedFile]]:
        """The paths that several wheels hold, of which only one can be installed."""
        seen: set[str] = set()
        twice: set[str] = set()
        for file in self.lock.files:
            paths = self.record(file).hashes
            twice |= seen.intersection(paths)
            seen.update(paths)
        return {path: self._holders(path) for path in sorted(twice)}

    def _holders(self, path: str) -> list[LockedFile]:
        return [file for file in self.lock.files if path in self.record(file).hashes]

    def modules_of(self, package: str) -> dict[str, str]:
        """The path of each of a package's modules, whether it came from PyPI or conda."""
        owners = (package, conda_key(package))
        return {name: one.path for name, one in self.modules.items() if one.package in owners}

    def owners(self, modules: Iterable[str]) -> tuple[str, ...]:
        """The packages that these modules come from. A conda package is `conda.NAME`."""
        packages = {self.modules[name].package for name in modules if name in self.modules}
        return tuple(sorted(packages))

    def owner_of_file(self, path: str) -> str | None:
        """The package that installed a file, wherever a runner shows `site-packages`."""
        _, _, inside = path.partition("/site-packages/")
        wanted = posixpath.normpath(inside).lower()  # Windows' loader keeps no case
        for file in self.lock.files:
            if wanted in map(str.lower, self.record(file).hashes):
                return file.name
        _, _, inside = path.partition(f"/{self.path.name}/")
        wanted = posixpath.normpath(inside).lower()
        for package, paths in self.conda_paths.items():
            if package.name not in _RUNTIMES and any(one.path.lower() == wanted for one in paths):
                return conda_key(package.name)
        return None

    def without_paths(self, text: str) -> str:
        """Leaves out where the store lies, which says nothing of the bug."""
        separator = "\\" if self.is_windows else "/"
        for folder in (self.site, self.python.library, self.path, self.python.home):
            text = text.replace(self.spell(folder) + separator, "")
            text = text.replace(f"{folder}{os.sep}", "")
        return text
