"""The files in which people already list their packages. Libraries and uv do the parsing."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from harness.errors import BadInput
from harness.model.case.requirements import Requirements

_OF_OTHER_TOOLS = {
    "poetry.lock": "poetry export",
    "pdm.lock": "pdm export",
    "Pipfile.lock": "pipenv requirements",
    "pyproject.toml": "uv lock",
}


def read_requirements(path: Path, variables: Mapping[str, str]) -> Requirements:
    """Reads a file of requirements, a lock or an `environment.yml`.

    By the ending of its name. Each reader is slow to load, and most cases need none.
    `variables` fill in `${NAME}`.
    """
    if command := _OF_OTHER_TOOLS.get(path.name):
        raise BadInput(f"{path}: this format is not read. Name what `{command}` makes of it.")
    if path.suffix in (".yml", ".yaml"):
        from harness.workspace.requirements.environment_yml import read_environment

        return read_environment(path, variables)
    if path.suffix in (".lock", ".toml") and not path.name.startswith("requirements"):
        from harness.workspace.requirements.locks import read_pylock, read_uv_lock

        return read_uv_lock(path) if path.suffix == ".lock" else read_pylock(path)
    from harness.workspace.requirements.pip_format import read_pip_file

    return read_pip_file(path, variables)
