"""Building a wheel from source. That runs a stranger's code, so it happens in the sandbox."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import tomli

from harness.envs.environment import Python
from harness.envs.pypi.build import rust
from harness.envs.pypi.build.caches import (
    CYTHON_CACHE,
    BuildProgress,
    Cache,
    cache_of,
    stand_in_for_cython,
)
from harness.envs.pypi.uv.command import Uv
from harness.errors import BuildFailed, Skipped, Unbuildable
from harness.model.results.lock import digest, is_pure
from harness.model.text.display import one_line
from harness.record import Record, replace
from harness.store.core import Store
from harness.system import bubblewrap, machine
from harness.system.caps import for_strangers
from harness.system.files import INSIDE_FOLDER, read_inside
from harness.system.process_tree import sample_tree
from harness.system.tools import run_tool
from harness.system.trees import disk_used

_HOOK = INSIDE_FOLDER / "build_hook.py"
# Every sandboxed build sees its folder here, since paths are part of what a compiler caches by.
_STABLE = Path("/repro-build")
_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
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

CheckTools = Callable[[list[str]], None]


class Build(Record, frozen=True):
    """One source tree to build."""

    package: str
    label: str  # its name and version, for messages
    tree: Path  # all that the build sees: the project, or the repository around it
    project: Path  # the folder in it that has the build's settings
    conda: Path | None  # a prefix whose headers, libraries and programs it may use
    python: Python
    tools: Sequence[Path]  # wheels
    trusted: bool
    is_own: bool  # the source is no stranger's, so it may fetch crates and write to the caches


class _Site(Record, frozen=True):
    """Where one build takes place."""

    work: Path  # its own folder, which is also its home
    seen: Path  # that folder, as the build sees it
    sandbox: Sequence[str]  # the words before each command
    project: Path  # below `work`
    variables: dict[str, str]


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


def _in_the_sandbox(site: _Site, build: Build, tools: Path, cache: Cache | None) -> _Site:
    work, variables = site.work, site.variables
    writable = [(work / "tmp", Path("/tmp")), (work / "shm", Path("/dev/shm")), (work, _STABLE)]
    # The tools' own programs name their real folder in their first line.
    shown = [build.python.home, tools, _HOOK, CYTHON_CACHE, build.conda]
    if cache and cache.is_writable:
        writable.append((cache.folder, cache.folder))
    elif cache:
        shown.append(cache.folder)
    if cache and (tools / "bin/cython").exists():
        stand_in_for_cython(work, _STABLE / "tools/bin/python")
    if toolchain := rust.toolchain_for(work / site.project):
        shown.append(toolchain)
        variables = variables | {"PATH": f"{variables['PATH']}:{toolchain / 'bin'}"}
        if build.is_own:
            rust.vendor_crates(work / site.project, work, _STABLE)
    readable = [*((path, path) for path in filter(None, shown)), (tools, _STABLE / "tools")]
    words = bubblewrap.wrap(writable=writable, readable=readable, cwd=_STABLE / site.project)
    return replace(site, sandbox=words, variables=variables)


class Builder:
    """Builds one wheel from a source tree, in the sandbox."""

    def __init__(self, store: Store, uv: Uv, *, sandbox: bool) -> None:
        self._store = store
        self._uv = uv
        self._sandbox = sandbox

    def build(self, build: Build, into: Path, check: CheckTools | None) -> None:
        """Uses the source tree up.

        `check` is told what the back end asks for beyond the declared requirements, and may raise.
        With none, the back end is not asked: that costs a small project as much as its build.
        """
        with self._laid_out(build) as site:
            told = BuildProgress(self._store, build.package, build.label, site.work)
            if check:
                self._call_hook(build, "requires", site, told)
                asked = json.loads(read_inside(site.work, "out/requires.json") or b"[]")
                check(list(map(str, asked)))
            self._call_hook(build, "wheel", site, told)
            for wheel in (site.work / "out").glob("*.whl"):
                if content := read_inside(site.work, f"out/{wheel.name}"):
                    (into / wheel.name).write_bytes(content)
                    if build.is_own:
                        told.end(is_pure=is_pure(wheel.name))
                    return
            raise Unbuildable(f"the build of {build.label} made no wheel")

    @contextmanager
    def _laid_out(self, build: Build) -> Iterator[_Site]:
        """A folder that the build may write to, with its source, its tools and its caches."""
        if self._sandbox and not build.trusted and (problem := bubblewrap.problem()):
            danger = f"building {build.label} runs untrusted code, and {problem}"
            raise Skipped(f"{danger}. Pass --no-sandbox to allow it")
        with self._store.scratch() as work, ExitStack() as held:
            for name in ("out", "tmp", "shm"):
                (work / name).mkdir()
            build.tree.rename(work / "source")
            project = Path("source", build.project.relative_to(build.tree))
            seen = _STABLE if self._is_sandboxed else work
            variables = _variables(seen, seen / "tools" / _SCRIPTS, build.conda)
            if self._is_sandboxed:
                tools = self._shared_tools(build)
            else:  # the build could change its tools
                self._install_tools(build, tools := work / "tools")

            cache = None
            if os.name == "posix" and (self._is_sandboxed or build.is_own):
                python = build.python.program
                cache = held.enter_context(
                    cache_of(self._store, build.package, python, is_writable=build.is_own)
                )
                variables = cache.set_up(work, seen, variables)
            site = _Site(work, seen, (), project, variables)
            yield _in_the_sandbox(site, build, tools, cache) if self._is_sandboxed else site

    @property
    def _is_sandboxed(self) -> bool:
        return self._sandbox and not bubblewrap.problem()

    def _shared_tools(self, build: Build) -> Path:
        def make(folder: Path) -> None:
            self._install_tools(build, folder)
            # A build cannot write here, so each hook would compile its back end anew.
            options = ["-I", "-S", "-W", "ignore", "-m", "compileall", "-qq", "-j0"]
            options += ["-x", "/tests/"]
            run_tool([build.python.program, *options, folder / "lib"])

        key = digest(str(build.python.program), list(map(str, build.tools)))
        return self._store.get("tools", key, make, lambda folder: (folder / "bin/python").exists())

    def _install_tools(self, build: Build, folder: Path) -> None:
        self._uv.make_venv(build.python.program, folder)
        if build.tools:
            options = ["--no-deps", "--no-index", "--no-cache"]
            self._uv.must("pip", "install", "-p", folder, *options, *build.tools)

    def _call_hook(self, build: Build, step: str, site: _Site, told: BuildProgress) -> None:
        system = _build_system(site.work / site.project, build.label)
        backend = [str(system["build-backend"]), *map(str, system.get("backend-path", ()))]
        python = site.seen / "tools" / _SCRIPTS / "python"
        hook = [str(python), str(_HOOK), step, str(site.seen / "out"), *backend]

        def look_in(pid: int) -> str | None:
            told.report()
            return _over_a_cap(build, site.work, pid)

        cwd = site.work / site.project
        done = run_tool([*site.sandbox, *hook], env=site.variables, cwd=cwd, objection=look_in)
        if done.ok:
            return
        last_line = done.last_error or done.text.strip().rpartition("\n")[2]
        reason = f"building {build.label} failed: {one_line(last_line)}"
        output = done.text + done.errors
        if done.code in _KILLED or "No space left" in output:
            raise Unbuildable(reason, transient=True, detail=output)
        raise BuildFailed(reason, detail=output)
