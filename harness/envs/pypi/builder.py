"""Building a wheel from source. That runs a stranger's code, so it happens in the sandbox."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli
from packaging.requirements import InvalidRequirement, Requirement

from harness.envs.environment import Python
from harness.envs.pypi.uv import Uv
from harness.errors import Skipped, Unbuildable
from harness.model.text import one_line
from harness.store.core import Store
from harness.system import bubblewrap
from harness.system.files import read_inside
from harness.system.tools import run_tool
from harness.system.trees import remove_tree

_HOOK = Path(__file__).parents[2] / "inside" / "build_hook.py"
# What PEP 517 and PEP 518 say of a project with no [build-system] table.
_LEGACY_BUILD_SYSTEM = {
    "requires": ["setuptools", "wheel"],
    "build-backend": "setuptools.build_meta:__legacy__",
}
_FOR_COMPILERS = ("PATH", "CC", "CXX")
_FOR_WINDOWS = ("SYSTEMROOT", "PATHEXT", "COMSPEC", "PROGRAMFILES", "PROGRAMFILES(X86)")


@dataclass(frozen=True)
class Build:
    """One source tree to build."""

    label: str  # its name and version, for messages
    source: Path
    python: Python
    indexes: tuple[str, ...]
    trusted: bool
    day: str | None  # dates the build tools


def _build_system(build: Build) -> dict[str, Any]:
    try:
        project = tomli.loads(read_inside(build.source, "pyproject.toml").decode())
    except ValueError as error:
        problem = f"{build.label} has a pyproject.toml that cannot be read"
        raise Unbuildable(f"{problem}: {error}") from None
    return {**_LEGACY_BUILD_SYSTEM, **project.get("build-system", {})}


def _checked(requirement: object) -> str:
    try:
        parsed = Requirement(str(requirement))
    except InvalidRequirement as error:
        raise Unbuildable(f"a build requirement cannot be read: {one_line(str(error))}") from None
    if parsed.url:
        raise Unbuildable(f"the build wants {parsed.name} from an address, which is not allowed")
    return str(parsed)


def _variables(home: Path, scripts: Path) -> dict[str, str]:
    variables = {"LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
    for name in (*_FOR_COMPILERS, *_FOR_WINDOWS):
        if name in os.environ:
            variables[name] = os.environ[name]
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP"):
        variables[name] = str(home)
    variables["PATH"] = f"{scripts}{os.pathsep}{variables.get('PATH', os.defpath)}"
    return variables


class Builder:
    def __init__(self, store: Store, uv: Uv, *, sandbox: bool) -> None:
        self._store = store
        self._uv = uv
        self._sandbox = sandbox

    def build(self, build: Build, into: Path) -> None:
        """With today's build tools; if those fail, with those of the build's day."""
        if self._sandbox and not build.trusted and (problem := bubblewrap.problem()):
            danger = f"building {build.label} runs untrusted code, and {problem}"
            raise Skipped(f"{danger}. Pass --no-sandbox to allow it")
        try:
            self._build(replace(build, day=None), into)
        except Unbuildable as with_todays_tools:
            if with_todays_tools.transient or not build.day:
                raise
            try:
                self._build(build, into)
            except Unbuildable as with_older_tools:
                if with_older_tools.transient:
                    raise
                raise with_todays_tools from None

    def _build(self, build: Build, into: Path) -> None:
        system = _build_system(build)
        backend = [str(system["build-backend"]), *map(str, system.get("backend-path", ()))]
        # Two folders: the build may write to the first, and must not see uv's settings.
        with self._store.scratch() as work, self._store.scratch() as private:
            tools = private / "tools"
            out = work / "out"
            out.mkdir()
            shutil.copytree(build.source, work / "source", symlinks=True)

            self._install_tools(build, system["requires"], tools)
            self._call_hook(build, ["requires", str(out), *backend], work, tools)
            if further := json.loads(read_inside(work, "out/requires.json") or b"[]"):
                self._install_tools(build, [*system["requires"], *further], tools)
            self._call_hook(build, ["wheel", str(out), *backend], work, tools)

            for wheel in out.glob("*.whl"):
                if content := read_inside(work, f"out/{wheel.name}"):
                    (into / wheel.name).write_bytes(content)
                    return
            raise Unbuildable(f"the build of {build.label} made no wheel")

    def _install_tools(self, build: Build, requirements: Sequence[object], tools: Path) -> None:
        """Always from empty: uv starts the environment's Python, which runs what is installed."""
        remove_tree(tools)
        self._uv.make_venv(build.python.program, tools)
        if not requirements:
            return
        config = self._uv.configure(tools.parent, build.indexes)
        words = ["pip", "install", "-p", str(tools), "--only-binary", ":all:"]
        words += ["--link-mode", "copy"]  # an edit must not reach uv's cache
        if build.day:
            words += ["--exclude-newer", f"{build.day}T23:59:59Z"]
        self._uv.must(*words, *config.kept, "--", *map(_checked, requirements))

    def _call_hook(self, build: Build, words: list[str], work: Path, tools: Path) -> None:
        scripts = tools / ("Scripts" if os.name == "nt" else "bin")
        hook = [str(scripts / "python"), str(_HOOK), *words]
        command = [*self._sandbox_words(build, work, tools), *hook]
        done = run_tool(command, env=_variables(work, scripts), cwd=work / "source")
        if done.ok:
            return
        last_line = done.last_error or done.text.strip().rpartition("\n")[2]
        raise Unbuildable(
            f"building {build.label} failed: {one_line(last_line)}",
            transient=done.code is None or "No space left" in done.errors,
            detail=done.text + done.errors,
        )

    def _sandbox_words(self, build: Build, work: Path, tools: Path) -> list[str]:
        if not self._sandbox or bubblewrap.problem():
            return []
        (work / "tmp").mkdir(exist_ok=True)
        return bubblewrap.wrap(
            writable=[(work / "tmp", Path("/tmp")), (work, work)],
            readable=[(path, path) for path in (build.python.home, tools, _HOOK)],
            cwd=work / "source",
        )
