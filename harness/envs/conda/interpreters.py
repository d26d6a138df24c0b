"""Interpreters: conda-forge's CPython for any target, or the user's own."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec
from packaging.version import Version

from harness.envs.environment import Python
from harness.errors import Unbuildable
from harness.model.lock import CondaFile, Interpreter, Target, digest
from harness.model.pythons import OLDEST_MINOR, is_path, minor_number, minor_of
from harness.model.text import one_line
from harness.store.core import Store
from harness.system import machine
from harness.system.once import Once
from harness.system.settings import Access
from harness.system.tools import run_tool
from harness.system.trees import remove_tree

_WEEK_SECONDS = 7 * 86400
_NO_VERSION = "none"  # solving for it only lists the versions
_TOOL = Path(__file__).with_name("rattler_tool.py")
_SYSTEMS = {"linux": "linux", "windows": "win", "macos": "osx"}
_DESCRIBE_YOURSELF = (
    "import sys; "
    "print('%d.%d.%d' % sys.version_info[:3], sys.base_prefix, sys.executable, sep='\\n')"
)


class _Solved(msgspec.Struct):
    versions: list[str]  # all that the channel has, newest first
    files: tuple[CondaFile, ...]


class _OwnPython(NamedTuple):
    version: str
    home: str
    program: str


def _subdir(target: Target) -> str:
    """conda's name for a platform, such as `linux-64` or `osx-arm64`."""
    system = _SYSTEMS[target.platform]
    if target.cpu == "x86_64":
        return f"{system}-64"
    if target.platform == "linux":
        return f"{system}-{target.cpu}"
    return f"{system}-arm64"


def _describe(path: str) -> _OwnPython:
    said = run_tool([path, "-I", "-S", "-c", _DESCRIBE_YOURSELF], timeout=60)
    lines = said.text.splitlines()
    if said.ok and len(lines) == len(_OwnPython._fields):
        python = _OwnPython(*lines)
        if Version(python.version) >= Version(f"3.{OLDEST_MINOR}"):
            return python
    problem = f"{path} is not a Python of 3.{OLDEST_MINOR} or later that runs here"
    raise Unbuildable(f"{problem}. {one_line(said.errors)}".strip())


def _laid_out(interpreter: Interpreter, home: Path, target: Target) -> Python:
    if target.platform == "windows":
        return Python(interpreter, home, home / "python.exe", home / "Lib")
    name = f"python{interpreter.minor}"
    return Python(interpreter, home, home / "bin" / name, home / "lib" / name)


class Interpreters:
    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._access = access
        self._repodata = store.root / "repodata"
        self._solved: Once[_Solved] = Once()
        self._described: Once[_OwnPython] = Once()
        self._installed: Once[Python] = Once()

    def minors(self, target: Target) -> list[str]:
        minors = set(map(minor_of, self._solve(_NO_VERSION, target).versions))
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
        for file in solved.files:
            if file.name == "python":
                return Interpreter(file.version, solved.files)
        oldest_first = reversed(solved.versions)
        patches = [version for version in oldest_first if minor_of(version) == minor_of(value)]
        known = ", ".join(patches or self.minors(target))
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
        if machine.can_run(target):
            return interpreter, host
        if _subdir(host) == "osx-arm64" and interpreter.minor not in self.minors(host):
            host = Target("macos", "x86_64")  # Python 3.6 and 3.7 exist only so, for Rosetta
        return self.choose(interpreter.minor, host), host

    def clear_cache(self) -> None:
        remove_tree(self._repodata)

    def _own(self, path: str) -> _OwnPython:
        return self._described.get(path, lambda: _describe(path))

    def _rattler(self, **request: object) -> str:
        done = run_tool(
            [sys.executable, _TOOL],
            given=msgspec.json.encode(request),
            env={**os.environ, **self._access.variables},
            cwd=self._store.session,
            timeout=1800,
        )
        if done.ok:
            return done.text
        # A traceback ends with rattler's own exception, whose text can take many lines.
        _, found, exception = done.errors.rpartition("\nrattler.")
        said = exception if found else done.errors[-200:]
        reason = f"cannot get Python from conda-forge: {one_line(said)}"
        raise Unbuildable(reason, transient=True, detail=done.errors)

    def _solve(self, version: str, target: Target) -> _Solved:
        key = f"{_subdir(target)}-{version}"

        def solve() -> _Solved:
            with self._store.locked(self._repodata / key):
                recent = self._store.recall("pythons", key, _Solved, _WEEK_SECONDS)
                return recent or self._solve_afresh(key, version, target)

        return self._solved.get(key, solve)

    def _solve_afresh(self, key: str, version: str, target: Target) -> _Solved:
        try:
            answer = self._rattler(
                step="solve", subdir=_subdir(target), version=version, cache=str(self._repodata)
            )
        except Unbuildable:
            if older := self._store.recall("pythons", key, _Solved):
                return older
            raise
        solved = msgspec.json.decode(answer, type=_Solved)
        self._store.remember("pythons", key, solved)
        return solved

    def _install(self, interpreter: Interpreter, target: Target) -> Python:
        if path := interpreter.path:
            own = self._own(path)
            if own.version != interpreter.version:
                problem = f"{path} is Python {own.version} now"
                raise Unbuildable(f"{problem}, and was {interpreter.version}")
            library = _laid_out(interpreter, Path(own.home), target).library
            return Python(interpreter, Path(own.home), Path(path), library)

        def build(folder: Path) -> None:
            with self._store.scratch() as cache:
                self._rattler(
                    step="install",
                    subdir=_subdir(target),
                    files=interpreter.files,
                    prefix=str(folder),
                    cache=str(cache),
                )
            if target.platform == "windows":
                _move_lowercase_lib_aside(folder)

        def is_intact(folder: Path) -> bool:
            python = _laid_out(interpreter, folder, target)
            return python.program.exists() and (python.library / "os.py").exists()

        key = f"{interpreter.version}-{digest(interpreter)[:10]}"
        return _laid_out(interpreter, self._store.get("pythons", key, build, is_intact), target)


def _move_lowercase_lib_aside(home: Path) -> None:
    """Unpacked on Linux, `lib` is a folder beside `Lib`, and hides the standard library."""
    lowercase = home / "lib"
    if lowercase.exists() and not lowercase.samefile(home / "Lib"):
        lowercase.rename(home / "lib-unix")
