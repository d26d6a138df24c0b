"""`pylock.toml` (PEP 751), which packaging reads, and `uv.lock`, which uv turns into one."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Any

import tomli
import tomli_w
import uv
from packaging.pylock import Package, Pylock, PylockValidationError

from harness.errors import BadInput
from harness.model.case.axis import Axis
from harness.model.case.requirements import Entry, Requirements
from harness.model.text.display import one_line
from harness.system.tools import run_tool
from harness.workspace.requirements.shared import project_name, read_text

_EXPORT = ("export", "--frozen", "--offline", "--no-config", "--no-cache", "--format=pylock.toml")


def read_pylock(path: Path) -> Requirements:
    text = read_text(path)
    return _as_requirements(_parse(text, path), path, text)


def read_uv_lock(path: Path) -> Requirements:
    """What `uv sync --frozen` would install. The file may have any name, and lie alone."""
    text = read_text(path)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "uv.lock").write_text(text, "utf-8")
        Path(folder, "pyproject.toml").write_text(_project_of(_parse(text, path), path), "utf-8")
        variables = {name: value for name, value in os.environ.items() if "UV_" not in name}
        done = run_tool([uv.find_uv_bin(), *_EXPORT], env=variables, cwd=Path(folder), timeout=60)
    if not done.ok:
        raise BadInput(f"{path}: uv cannot read it: {one_line(done.errors)}. Run `uv lock` again.")
    return _as_requirements(tomli.loads(done.text), path, text)


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        raise BadInput(f"{path}:{error.lineno}: not TOML: {error.msg}. Lock again.") from None


def _project_of(lock: dict[str, Any], path: Path) -> str:
    """The least `pyproject.toml` with which uv finds the lock's project and its default groups."""
    own = [one for one in lock.get("package", ()) if "." in one.get("source", {}).values()]
    settings: dict[str, Any] = {} if own else {"workspace": {}}
    document: dict[str, Any] = {"tool": {"uv": settings}}
    if own:
        document["project"] = {"name": own[0]["name"], "version": "0"}

    beside = path.with_name("pyproject.toml")
    real = _parse(read_text(beside), beside) if beside.is_file() else {}
    if (groups := real.get("tool", {}).get("uv", {}).get("default-groups")) is not None:
        settings["default-groups"] = groups
        document["dependency-groups"] = {name: [] for name in real.get("dependency-groups", ())}
        settings["dev-dependencies"] = []
    return tomli_w.dumps(document)


def _as_requirements(data: dict[str, Any], path: Path, text: str) -> Requirements:
    try:
        lock = Pylock.from_dict(data)
    except PylockValidationError as error:
        raise BadInput(f"{path}: not a lock of PEP 751: {error}. Lock again.") from None
    entries = []
    notes = []
    for package in lock.packages:
        place = f"{path}:{_line_of(package, text)}"
        if package.directory and not project_name(path.parent / package.directory.path):
            problem = f"{package.name} is left out, since its folder is not beside the lock"
            notes.append(f"{os.path.basename(place)}: {problem}")
        else:
            entries.append(_entry(package, path.parent, place))
    return Requirements(
        tuple(entries),
        requires_python=str(lock.requires_python or ""),
        environments=tuple(map(str, lock.environments or ())),
        groups=frozenset(lock.default_groups or ()),
        notes=tuple(notes),
    )


def _line_of(package: Package, text: str) -> int:
    """No TOML library tells a value's line, but every tool writes these two keys together."""
    name = rf"""^name = ["']{re.escape(package.name)}["']"""
    version = rf"""\nversion = ["']{re.escape(str(package.version))}["']"""
    found = re.search(name + version, text, re.MULTILINE) or re.search(name, text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def _entry(package: Package, folder: Path, place: str) -> Entry:
    value = str(package.version or "*")
    problem = ""
    local = package.directory or package.archive
    if package.vcs and package.vcs.type == "git" and package.vcs.url:
        value = f"git+{package.vcs.url}@{package.vcs.commit_id}"
        if package.vcs.subdirectory:
            value += f"#subdirectory={package.vcs.subdirectory}"
    elif local and local.path:
        value = str((folder / local.path).resolve())
    elif package.vcs or not package.version:
        problem = f"{package.name} comes from an address, and has no version to look for"

    files = [*(package.wheels or ()), package.sdist, package.archive]
    hashes = [file.hashes.get("sha256") for file in files if file]
    return Entry(
        Axis.for_package(package.name),
        value,
        place,
        marker=str(package.marker or ""),
        hashes=frozenset(filter(None, hashes)),
        problem=problem,
    )
