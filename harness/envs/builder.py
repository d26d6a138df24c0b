"""Building a wheel from source. That runs a stranger's code, so it happens in the sandbox, with no network."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tomli
from packaging.requirements import InvalidRequirement, Requirement

from harness.envs.interpreters import Python
from harness.envs.store import Store
from harness.envs.uv import Uv, failure
from harness.errors import Skipped, Unbuildable
from harness.model.text import one_line
from harness.system import bubblewrap
from harness.system.files import read_inside
from harness.system.tools import run_tool
from harness.system.trees import remove_tree

_HOOK = Path(__file__).parents[1] / "inside" / "build_hook.py"
_LEGACY = {"requires": ["setuptools", "wheel"], "build-backend": "setuptools.build_meta:__legacy__"}
_INHERITED = (
    "PATH",
    "CC",
    "CXX",
    "SYSTEMROOT",
    "PATHEXT",
    "COMSPEC",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
)


@dataclass(frozen=True)
class BuildTerms:
    """How a case's sources are built. `day` dates the build tools if today's fail."""

    python: Python
    indexes: tuple[str, ...]
    trusted: bool
    day: str | None = None


def _plain(requirements: Sequence[object]) -> list[str]:
    try:
        parsed = [Requirement(str(text)) for text in requirements]
    except InvalidRequirement as error:
        raise Unbuildable(f"a build requirement cannot be read: {one_line(str(error))}") from None
    if addressed := [requirement.name for requirement in parsed if requirement.url]:
        raise Unbuildable(f"the build wants {addressed[0]} from an address, which is not allowed")
    return [str(requirement) for requirement in parsed]


class Builder:
    def __init__(self, store: Store, uv: Uv, *, sandbox: bool) -> None:
        self._store = store
        self._uv = uv
        self._sandbox = sandbox

    def build(self, what: str, source: Path, terms: BuildTerms, into: Path) -> None:
        if self._sandbox and not terms.trusted and (problem := bubblewrap.problem()):
            raise Skipped(
                f"building {what} runs untrusted code, and {problem}. Pass --no-sandbox to allow it"
            )
        try:
            self._build(what, source, terms, into, None)
        except Unbuildable as error:
            if error.transient or not terms.day:
                raise
            try:
                self._build(what, source, terms, into, terms.day)
            except Unbuildable as second:
                raise second if second.transient else error from None

    def _build(
        self, what: str, source: Path, terms: BuildTerms, into: Path, day: str | None
    ) -> None:
        try:
            system = _LEGACY | tomli.loads(read_inside(source, "pyproject.toml").decode()).get(
                "build-system", {}
            )
        except ValueError as error:
            raise Unbuildable(f"{what} has a pyproject.toml that cannot be read: {error}") from None
        with self._store.scratch() as folder, self._store.scratch() as settings:
            tools, out = settings / "tools", folder / "out"
            out.mkdir()
            shutil.copytree(source, folder / "source", symlinks=True)
            hook = [str(system["build-backend"]), *map(str, system.get("backend-path", ()))]
            self._make_tools(system["requires"], tools, terms, day)
            self._call(what, ["requires", str(out), *hook], folder, tools, terms)
            if more := json.loads(read_inside(folder, "out/requires.json") or b"[]"):
                self._make_tools([*system["requires"], *more], tools, terms, day)
            self._call(what, ["wheel", str(out), *hook], folder, tools, terms)
            wheel = next(out.glob("*.whl"), None)
            if not wheel or not (data := read_inside(folder, f"out/{wheel.name}")):
                raise Unbuildable(f"the build of {what} made no wheel")
            (into / wheel.name).write_bytes(data)

    def _make_tools(
        self, requirements: Sequence[object], tools: Path, terms: BuildTerms, day: str | None
    ) -> None:
        """Always from empty: uv starts the environment's Python, which would run what a package left there."""
        remove_tree(tools)
        self._uv.make_venv(terms.python.program, tools)
        if requirements:
            config = self._uv.configure(tools.parent, terms.indexes)
            dated = ["--exclude-newer", f"{day}T23:59:59Z"] if day else []
            words = [
                "pip",
                "install",
                "-p",
                str(tools),
                "--only-binary",
                ":all:",
                "--link-mode",
                "copy",
                *dated,
            ]
            if not (done := self._uv.run(*words, *config.kept, "--", *_plain(requirements))).ok:
                raise failure(done)

    def _call(
        self, what: str, words: list[str], folder: Path, tools: Path, terms: BuildTerms
    ) -> None:
        scripts = tools / ("Scripts" if os.name == "nt" else "bin")
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(folder))
        env |= {"PATH": f"{scripts}{os.pathsep}{env.get('PATH', os.defpath)}", "LANG": "C.UTF-8"}
        env["PYTHONDONTWRITEBYTECODE"] = "1"
        prefix = []
        if self._sandbox and not bubblewrap.problem():
            (folder / "tmp").mkdir(exist_ok=True)
            prefix = bubblewrap.wrap(
                writable=[(folder / "tmp", Path("/tmp")), (folder, folder)],
                readable=[(path, path) for path in (terms.python.home, tools, _HOOK)],
                cwd=folder / "source",
            )
        done = run_tool(
            [*prefix, scripts / "python", _HOOK, *words], env=env, cwd=folder / "source"
        )
        if not done.ok:
            last = one_line((done.errors.strip() or done.text.strip()).rpartition("\n")[2])
            passing = "No space left" in done.errors or done.code is None
            raise Unbuildable(
                f"building {what} failed: {last}", transient=passing, detail=done.text + done.errors
            )
