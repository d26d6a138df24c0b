"""Interpreters: conda-forge's CPython for any target, or the user's own."""

from __future__ import annotations

import os
from pathlib import Path

from packaging.version import Version

from harness.envs.conda.protocol import FindPython, Install, Pythons
from harness.envs.conda.tool import Rattler, subdir_of
from harness.envs.conda_record import merge_spellings
from harness.envs.environment import Python
from harness.errors import Unbuildable
from harness.model.case.pythons import OLDEST_MINOR, is_path, minor_number, minor_of, number_of
from harness.model.results.lock import Interpreter, Target, digest
from harness.model.text.display import one_line
from harness.record import Record
from harness.store.core import Store
from harness.system import machine
from harness.system.once import Once
from harness.system.tools import run_tool

_WEEK_SECONDS = 7 * 86400
_FIRST_WITH_UNIX_LAYOUT = 15
_DOING = "get Python from conda-forge"
_NO_VERSION = "none"  # solving for it only lists the versions
_DESCRIBE_YOURSELF = (
    "import sys, sysconfig; "
    "kind = 't' if sysconfig.get_config_var('Py_GIL_DISABLED') else ''; "
    "print('%d.%d.%d' % sys.version_info[:3] + kind, sys.base_prefix, sys.executable, sep='\\n')"
)


class _OwnPython(Record, frozen=True):
    """What an interpreter of the user's says of itself."""

    version: str
    home: str
    program: str


def _describe(path: str) -> _OwnPython:
    said = run_tool([path, "-I", "-S", "-c", _DESCRIBE_YOURSELF], timeout=60)
    lines = said.text.splitlines()
    if said.ok and len(lines) == len(_OwnPython.__struct_fields__):
        python = _OwnPython(*lines)
        if Version(number_of(python.version)) >= Version(f"3.{OLDEST_MINOR}"):
            return python
    problem = f"{path} is not a Python of 3.{OLDEST_MINOR} or later that runs here"
    raise Unbuildable(f"{problem}. {one_line(said.errors)}".strip())


def _has_unix_layout(interpreter: Interpreter) -> bool:
    """Whether conda-forge's Windows build has its library in `lib/python` (CFEP-27)."""
    return not interpreter.path and minor_number(interpreter.version) >= _FIRST_WITH_UNIX_LAYOUT


def laid_out(interpreter: Interpreter, home: Path, target: Target) -> Python:
    if target.platform == "windows":
        library = home / "Lib" / "python" if _has_unix_layout(interpreter) else home / "Lib"
        return Python(interpreter, home, home / "python.exe", library)
    name = f"python{interpreter.minor}"
    return Python(interpreter, home, home / "bin" / name, home / "lib" / name)


class Interpreters:
    """Chooses CPython interpreters, and installs them into the store."""

    def __init__(self, store: Store, rattler: Rattler) -> None:
        self._store = store
        self._rattler = rattler
        self._solved: Once[Pythons] = Once()
        self._described: Once[_OwnPython] = Once()
        self._installed: Once[Python] = Once()

    def minors(self, target: Target, kind: str = "") -> list[str]:
        """The minor versions that can be had. `kind` is `t` for the free-threaded ones."""
        versions = self._solve(_NO_VERSION + kind, target).versions
        minors = {minor_of(version) + kind for version in versions}
        usable = [minor for minor in minors if minor_number(minor) >= OLDEST_MINOR]
        return sorted(usable, key=minor_number)

    def choose(self, value: str, target: Target) -> Interpreter:
        """The interpreter that a value of the `python` axis stands for."""
        if is_path(value):
            if target != machine.host():
                problem = f"the interpreter {value} runs only on this machine itself"
                raise Unbuildable(f"{problem}. Name a version instead")
            own = self._own(value)
            return Interpreter(own.version, path=os.path.realpath(own.program))
        solved = self._solve(value, target)
        kind = value.removeprefix(number_of(value))
        for file in solved.files:
            if file.name == "python":
                return Interpreter(file.version + kind, solved.files)
        oldest_first = [version + kind for version in reversed(solved.versions)]
        patches = [version for version in oldest_first if minor_of(version) == minor_of(value)]
        known = ", ".join(patches or self.minors(target, kind)) or "none of that kind"
        problem = f"conda-forge has no Python {value} for {target.platform}"
        raise Unbuildable(f"{problem}; it has {known}")

    def install(self, interpreter: Interpreter, target: Target) -> Python:
        return self._installed.get(interpreter, lambda: self._install(interpreter, target))

    def for_host(self, interpreter: Interpreter, target: Target) -> Python:
        """An interpreter of the same minor version that runs on this machine."""
        return self.install(*self.host_twin(interpreter, target))

    def host_twin(self, interpreter: Interpreter, target: Target) -> tuple[Interpreter, Target]:
        """What `for_host` installs, and the target that it is made for."""
        host = machine.host()
        if machine.can_run(target) and not interpreter.is_among_packages:
            return interpreter, host
        if subdir_of(host) == "osx-arm64" and number_of(interpreter.minor) not in self.minors(host):
            host = Target("macos", "x86_64")  # Python 3.6 and 3.7 exist only so, for Rosetta
        return self.choose(interpreter.minor, host), host

    def _own(self, path: str) -> _OwnPython:
        return self._described.get(path, lambda: _describe(path))

    def _solve(self, version: str, target: Target) -> Pythons:
        key = f"{subdir_of(target)}-{version}"

        def solve() -> Pythons:
            with self._store.locked(self._rattler.repodata / key):
                recent = self._store.recall("pythons", key, Pythons, _WEEK_SECONDS)
                return recent or self._solve_afresh(key, version, target)

        return self._solved.get(key, solve)

    def _solve_afresh(self, key: str, version: str, target: Target) -> Pythons:
        query = FindPython(self._rattler.source_of_pythons(target), version)
        try:
            solved = self._rattler.ask(query, Pythons, _DOING)
        except Unbuildable:
            if older := self._store.recall("pythons", key, Pythons):
                return older
            raise
        self._store.remember("pythons", key, solved)
        return solved

    def _install(self, interpreter: Interpreter, target: Target) -> Python:
        if path := interpreter.path:
            own = self._own(path)
            if own.version != interpreter.version:
                problem = f"{path} is Python {own.version} now"
                raise Unbuildable(f"{problem}, and was {interpreter.version}")
            library = laid_out(interpreter, Path(own.home), target).library
            return Python(interpreter, Path(own.home), Path(path), library)

        def build(folder: Path) -> None:
            source = self._rattler.source_of_pythons(target)
            with self._store.scratch() as cache:
                query = Install(source, interpreter.files, str(folder), str(folder), str(cache))
                self._rattler.ask(query, type(None), _DOING)
            if target.platform == "windows" and _has_unix_layout(interpreter):
                merge_spellings(folder)
            elif target.platform == "windows":
                _move_lowercase_lib_aside(folder)

        def is_intact(folder: Path) -> bool:
            python = laid_out(interpreter, folder, target)
            return python.program.exists() and (python.library / "os.py").exists()

        key = f"{interpreter.version}-{digest(interpreter)[:10]}"
        return laid_out(interpreter, self._store.get("pythons", key, build, is_intact), target)


def _move_lowercase_lib_aside(home: Path) -> None:
    """Unpacked on Linux, `lib` is a folder beside `Lib`, and hides the standard library."""
    lowercase = home / "lib"
    if lowercase.exists() and not lowercase.samefile(home / "Lib"):
        lowercase.rename(home / "lib-unix")
