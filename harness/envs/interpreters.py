"""Interpreters: conda-forge's CPython for any target, or the user's own."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.version import Version

from harness.envs.store import Store
from harness.errors import Unbuildable
from harness.model.lock import CondaFile, Interpreter, Target, digest
from harness.model.pythons import is_path, minor_of
from harness.model.text import one_line
from harness.system import machine
from harness.system.once import Once
from harness.system.settings import Access
from harness.system.tools import run_tool

WEEK = 7 * 86400
_SUBDIRS = {"linux": "linux", "windows": "win", "macos": "osx"}
_ABOUT = "import sys; print('%d.%d.%d' % sys.version_info[:3], sys.base_prefix, sys.executable, sep='\\n')"


class _Solved(msgspec.Struct):
    versions: list[str]
    files: tuple[CondaFile, ...]


@dataclass(frozen=True)
class Python:
    """An interpreter on disk."""

    interpreter: Interpreter
    home: Path
    program: Path
    library: Path


def _subdir(target: Target) -> str:
    cpu = "64" if target.cpu == "x86_64" else target.cpu if target.platform == "linux" else "arm64"
    return f"{_SUBDIRS[target.platform]}-{cpu}"


def _about(path: str) -> list[str]:
    said = run_tool([path, "-I", "-S", "-c", _ABOUT], timeout=60)
    if (
        not said.ok
        or len(lines := said.text.splitlines()) != 3
        or Version(lines[0]) < Version("3.6")
    ):
        raise Unbuildable(
            f"{path} is not a Python of 3.6 or later that runs here. {one_line(said.errors)}".strip()
        )
    return lines


class Interpreters:
    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._access = access
        self._solved: Once[_Solved] = Once()
        self._own: Once[list[str]] = Once()
        self._installed: Once[Python] = Once()

    def _conda(self, request: dict[str, object]) -> str:
        tool = [sys.executable, "-m", "harness.envs.conda_tool"]
        env = os.environ | {**self._access.variables, "PYTHONPATH": str(Path(__file__).parents[2])}
        done = run_tool(
            tool, given=msgspec.json.encode(request), env=env, cwd=self._store.session, timeout=1800
        )
        if not done.ok:
            last = one_line(
                done.errors.rpartition("\nrattler.")[2]
                if "\nrattler." in done.errors
                else done.errors[-200:]
            )
            raise Unbuildable(
                f"cannot get Python from conda-forge: {last}", transient=True, detail=done.errors
            )
        return done.text

    def _solve(self, version: str, target: Target) -> _Solved:
        key = f"{_subdir(target)}-{version}"

        def solve() -> _Solved:
            with self._store.locked(self._store.root / "repodata" / key):
                if known := self._store.recall("pythons", key, _Solved, WEEK):
                    return known
                request = {
                    "subdir": _subdir(target),
                    "version": version,
                    "cache": str(self._store.root / "repodata"),
                }
                try:
                    solved = msgspec.json.decode(self._conda(dict(request)), type=_Solved)
                except Unbuildable:
                    if older := self._store.recall("pythons", key, _Solved):
                        return older
                    raise
                self._store.remember("pythons", key, solved)
                return solved

        return self._solved.get(key, solve)

    def minors(self, target: Target) -> list[str]:
        versions = self._solve("none", target).versions
        return sorted(
            {minor_of(version) for version in versions if Version(version) >= Version("3.6")},
            key=Version,
        )

    def choose(self, value: str, target: Target) -> Interpreter:
        if is_path(value):
            if target != machine.host():
                raise Unbuildable(
                    f"the interpreter {value} runs only on this machine itself. Name a version instead"
                )
            version, _, program = self._own.get(value, lambda: _about(value))
            return Interpreter(version, path=os.path.realpath(program))
        solved = self._solve(value, target)
        if not solved.files:
            same = [
                version
                for version in reversed(solved.versions)
                if minor_of(version) == minor_of(value)
            ]
            known = ", ".join(same or self.minors(target))
            raise Unbuildable(
                f"conda-forge has no Python {value} for {target.platform}; it has {known}"
            )
        return Interpreter(
            next(file.version for file in solved.files if file.name == "python"), solved.files
        )

    def install(self, interpreter: Interpreter, target: Target) -> Python:
        return self._installed.get(interpreter, lambda: self._install(interpreter, target))

    def for_host(self, interpreter: Interpreter, target: Target) -> Python:
        """An interpreter of the same minor version that runs on this machine."""
        host = machine.host()
        if (target.platform, target.cpu) != (host.platform, host.cpu):
            interpreter = self.choose(interpreter.minor, host)
        return self.install(interpreter, host)

    def _install(self, interpreter: Interpreter, target: Target) -> Python:
        is_windows = target.platform == "windows"
        program = "python.exe" if is_windows else f"bin/python{interpreter.minor}"
        library = "Lib" if is_windows else f"lib/python{interpreter.minor}"
        if path := interpreter.path:
            version, home, _ = self._own.get(path, lambda: _about(path))
            if version != interpreter.version:
                raise Unbuildable(f"{path} is Python {version} now, and was {interpreter.version}")
            return Python(interpreter, Path(home), Path(path), Path(home, library))

        def build(folder: Path) -> None:
            with self._store.scratch() as cache:
                files = json.loads(msgspec.json.encode(interpreter.files))
                self._conda(
                    {
                        "subdir": _subdir(target),
                        "files": files,
                        "prefix": str(folder),
                        "cache": str(cache),
                    }
                )
            if (
                is_windows
                and (folder / "lib").exists()
                and not (folder / "lib").samefile(folder / "Lib")
            ):
                (folder / "lib").rename(
                    folder / "lib-unix"
                )  # beside Lib/, it hides the standard library

        def sound(folder: Path) -> bool:
            return (folder / program).exists() and (folder / library / "os.py").exists()

        folder = self._store.get(
            "pythons", f"{interpreter.version}-{digest(interpreter)[:10]}", build, sound
        )
        return Python(interpreter, folder, folder / program, folder / library)
