"""The Python project that a workspace may lie in."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import tomli

from harness.errors import BadInput, suggest
from harness.system.files import near, read_inside
from harness.system.git import current_repository

# setuptools passes over a folder whose name starts with a dot.
HIDDEN_WORKSPACE = ".repro"

_NAME_IN_SETTINGS = re.compile(rb"^name\s*=\s*(?P<name>[\w.-]+)", re.MULTILINE)
_NAME_IN_SETUP_CALL = re.compile(rb"""\bsetup\(\s*name\s*=\s*["'](?P<name>[\w.-]+)["']""")
_LISTS_ITS_PACKAGES = re.compile(rb"^[^#\n]*\b(?:packages|py_modules)\s*=", re.MULTILINE)


def _pyproject(folder: Path) -> dict[str, Any]:
    """Somebody else's broken file must not stop a workspace that it says nothing of."""
    data = read_inside(folder, "pyproject.toml")
    try:
        return tomli.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        if b"[tool.repro]" not in data:
            return {}
        raise BadInput(f"{near(folder / 'pyproject.toml')}: not TOML: {error}. Mend it.") from None


def named_workspace(folder: Path) -> Path | None:
    """The `root` under `[tool.repro]` in this folder's pyproject.toml."""
    table = _pyproject(folder).get("tool", {}).get("repro")
    if not table:
        return None
    place = f"{near(folder / 'pyproject.toml')}: [tool.repro]"
    if not isinstance(table, dict) or not isinstance(table.get("root", ""), str):
        raise BadInput(f'{place}: root must be a folder. Write root = "tests/repro".')
    for key in table.keys() - {"root"}:
        raise BadInput(f"{place}: unknown key '{key}'. {suggest(key, ['root'])}")
    return (folder / str(table["root"])).resolve()


def takes_any_folder_for_a_package(folder: Path) -> bool:
    """Whether a new `cases/` would break this project's build, or end up in its wheel.

    https://setuptools.pypa.io/en/latest/userguide/package_discovery.html
    """
    pyproject = _pyproject(folder)
    scripts = read_inside(folder, "setup.py") + b"\n" + read_inside(folder, "setup.cfg")
    backend = pyproject.get("build-system", {}).get("build-backend", "setuptools")
    is_a_project = "project" in pyproject or scripts.strip()
    if not is_a_project or not backend.startswith("setuptools") or (folder / "src").is_dir():
        return False
    options = pyproject.get("tool", {}).get("setuptools", {})
    if isinstance(options.get("packages"), dict):
        search = options["packages"].get("find", {})
        return search.get("namespaces", True) and not search.keys() & {"include", "where"}
    if b"find_namespace" in scripts:
        return True
    lists_them = options.keys() & {"packages", "py-modules", "package-dir"}
    return not lists_them and not _LISTS_ITS_PACKAGES.search(scripts)


def project_names(folder: Path) -> set[str]:
    """What the project in this folder may be called. A `setup.py` is searched, and never run."""
    pyproject = _pyproject(folder)
    tables = (pyproject.get("project", {}), pyproject.get("tool", {}).get("poetry", {}))
    if names := {str(table["name"]) for table in tables if "name" in table}:
        return names
    script, settings = read_inside(folder, "setup.py"), read_inside(folder, "setup.cfg")
    if declared := _NAME_IN_SETTINGS.search(settings) or _NAME_IN_SETUP_CALL.search(script):
        return {declared["name"].decode()}
    scripts = script + settings
    found = re.findall(rb"""\bname\s*=\s*["']?([\w.-]+)""", scripts)
    return {name.decode() for name in found} | ({folder.name} if scripts else set())


def current_project(folder: Path) -> str | None:
    """The name of the project at the top of the repository that holds a folder."""
    top = current_repository(folder)
    names = project_names(top) if top else set()
    if top and top.name in names:
        return top.name
    return min(names, default=None)
