"""Building a wheel from source. That runs a stranger's code, so it happens in the sandbox."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import tomli

from harness.envs.environment import Python
from harness.envs.pypi.uv.command import Uv
from harness.errors import BuildFailed, Skipped, Unbuildable
from harness.model.results.lock import digest
from harness.model.text.display import one_line
from harness.record import Record
from harness.store.core import Store
from harness.system import bubblewrap, machine
from harness.system.caps import for_strangers
from harness.system.files import INSIDE_FOLDER, read_inside
from harness.system.process_tree import sample_tree
from harness.system.tools import run_tool
from harness.system.trees import disk_used

_HOOK = INSIDE_FOLDER / "build_hook.py"
# What PEP 517 and PEP 518 say of a project with no [build-system] table.
_LEGACY_BUILD_SYSTEM = {
    "requires": ["setuptools", "wheel"],
    "build-backend": "setuptools.build_meta:__legacy__",
}
# Out of time, or SIGKILL for lack of memory, as seen outside and through the sandbox.
_KILLED = (None, -9, 137)
_MOST_PROCESSES = 1000
_FOR_COMPILERS = ("PATH", "CC", "CXX")
_FOR_WINDOWS = ("SYSTEMROOT", "PATHEXT", "COMSPEC", "PROGRAMFILES", "PROGRAMFILES(X86)")


class Build(Record, frozen=True):
    """One source tree to build."""

    label: str  # its name and version, for messages
    tree: Path  # all that the build sees: the project, or the repository around it
    project: Path  # the folder in it that has the build's settings
    conda: Path | None  # a prefix whose headers, libraries and programs it may use
    python: Python
    tools: Sequence[Path]  # wheels
    trusted: bool


def declared_requirements(source: Path, label: str) -> list[str]:
    return list(map(str, _build_system(source, label)["requires"]))


def _build_system(source: Path, label: str) -> dict[str, Any]:
    try:
        project = tomli.loads(read_inside(source, "pyproject.toml").decode())
    except ValueError as error:
        problem = f"{label} has a pyproject.toml that cannot be read"
        raise Unbuildable(f"{problem}: {error}") from None
    return {**_LEGACY_BUILD_SYSTEM, **project.get("build-system", {})}


def _variables(home: Path, scripts: Path, conda: Path | None) -> dict[str, str]:
    variables = {"LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
    for name in (*_FOR_COMPILERS, *_FOR_WINDOWS):
        if name in os.environ:
            variables[name] = os.environ[name]
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP"):
        variables[name] = str(home)
    programs = [str(scripts), variables.get("PATH", os.defpath)]
    if conda:
        programs.insert(1, str(conda / "bin"))
        variables |= {
            "CONDA_PREFIX": str(conda),
            "CMAKE_PREFIX_PATH": str(conda),
            "CPATH": str(conda / "include"),
            "LIBRARY_PATH": str(conda / "lib"),
            "PKG_CONFIG_PATH": str(conda / "lib" / "pkgconfig"),
        }
        if machine.PLATFORM == "linux":
            # A module with no RUNPATH of its own finds libraries where its conda Python does.
            variables["LDFLAGS"] = "-Wl,--disable-new-dtags"
    return variables | {"PATH": os.pathsep.join(programs)}


def _over_a_cap(build: Build, work: Path, pid: int) -> str | None:
    if build.trusted:
        return None
    sample = sample_tree(pid, most=_MOST_PROCESSES, scaffolding=re.compile("^bwrap "))
    if for_strangers().exceeded(sample.memory, disk_used(work) + sample.unlinked):
        return "it passed the cap on an untrusted build's memory or disk; set `trusted: true`"
    return None


class Builder:
    """Builds one wheel from a source tree, in the sandbox."""

    def __init__(self, store: Store, uv: Uv, *, sandbox: bool) -> None:
        self._store = store
        self._uv = uv
        self._sandbox = sandbox

    def build(self, build: Build, into: Path, check: Callable[[list[str]], None]) -> None:
        """Uses the source tree up.

        `check` is told what the back end asks for beyond the declared requirements, and may raise.
        """
        with self._laid_out(build) as (work, tools):
            self._call_hook(build, "requires", work, tools)
            check(list(map(str, json.loads(read_inside(work, "out/requires.json") or b"[]"))))
            self._call_hook(build, "wheel", work, tools)
            for wheel in (work / "out").glob("*.whl"):
                if content := read_inside(work, f"out/{wheel.name}"):
                    (into / wheel.name).write_bytes(content)
                    return
            raise Unbuildable(f"the build of {build.label} made no wheel")

    @contextmanager
    def _laid_out(self, build: Build) -> Iterator[tuple[Path, Path]]:
        """A folder that the build may write to, and an environment with its tools."""
        if self._sandbox and not build.trusted and (problem := bubblewrap.problem()):
            danger = f"building {build.label} runs untrusted code, and {problem}"
            raise Skipped(f"{danger}. Pass --no-sandbox to allow it")
        with self._store.scratch() as work:
            (work / "out").mkdir()
            build.tree.rename(work / "source")
            if self._is_sandboxed:
                yield work, self._shared_tools(build)
            else:  # the build could change its tools
                self._install_tools(build, work / "tools")
                yield work, work / "tools"

    @property
    def _is_sandboxed(self) -> bool:
        return self._sandbox and not bubblewrap.problem()

    def _shared_tools(self, build: Build) -> Path:
        def make(folder: Path) -> None:
            self._install_tools(build, folder)
            # A build cannot write here, so each hook would compile its back end anew.
            options = ["-I", "-S", "-W", "ignore", "-m", "compileall", "-qq", "-j0"]
            run_tool([build.python.program, *options, folder / "lib"])

        key = digest(str(build.python.program), list(map(str, build.tools)))
        return self._store.get("tools", key, make, lambda folder: (folder / "bin/python").exists())

    def _install_tools(self, build: Build, folder: Path) -> None:
        self._uv.make_venv(build.python.program, folder)
        if build.tools:
            options = ["--no-deps", "--no-index", "--no-cache"]
            self._uv.must("pip", "install", "-p", folder, *options, *build.tools)

    def _call_hook(self, build: Build, step: str, work: Path, tools: Path) -> None:
        project = work / "source" / build.project.relative_to(build.tree)
        system = _build_system(project, build.label)
        backend = [str(system["build-backend"]), *map(str, system.get("backend-path", ()))]
        scripts = tools / ("Scripts" if os.name == "nt" else "bin")
        hook = [str(scripts / "python"), str(_HOOK), step, str(work / "out"), *backend]
        command = [*self._sandbox_words(build, work, tools, project), *hook]
        variables = _variables(work, scripts, build.conda)
        objection = partial(_over_a_cap, build, work)
        done = run_tool(command, env=variables, cwd=project, objection=objection)
        if done.ok:
            return
        last_line = done.last_error or done.text.strip().rpartition("\n")[2]
        reason = f"building {build.label} failed: {one_line(last_line)}"
        output = done.text + done.errors
        if done.code in _KILLED or "No space left" in output:
            raise Unbuildable(reason, transient=True, detail=output)
        raise BuildFailed(reason, detail=output)

    def _sandbox_words(self, build: Build, work: Path, tools: Path, project: Path) -> list[str]:
        if not self._is_sandboxed:
            return []
        scratch = {work / "tmp": Path("/tmp"), work / "shm": Path("/dev/shm")}
        for folder in scratch:
            folder.mkdir(exist_ok=True)
        readable = filter(None, (build.python.home, tools, _HOOK, build.conda))
        return bubblewrap.wrap(
            writable=[*scratch.items(), (work, work)],
            readable=[(path, path) for path in readable],
            cwd=project,
        )
