"""What the readers of requirements have in common."""

from __future__ import annotations

import ast
import configparser
from contextlib import suppress
from pathlib import Path

import tomli

from harness.errors import BadInput
from harness.model.text.source import nodes
from harness.workspace.text import decode


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        fix = "Check the path and its rights."
        raise BadInput(f"{path}: cannot be read: {error.strerror}. {fix}") from None
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from None


def project_name(folder: Path) -> str | None:
    """The name that a project's settings give it. Its `setup.py` is read, and not run."""
    with suppress(BadInput, ValueError, KeyError, TypeError):
        return str(tomli.loads(read_text(folder / "pyproject.toml"))["project"]["name"])
    with suppress(BadInput, configparser.Error):
        settings = configparser.ConfigParser(interpolation=None)
        settings.read_string(read_text(folder / "setup.cfg"))
        return settings.get("metadata", "name")
    with suppress(BadInput):
        calls = [one for one in nodes(read_text(folder / "setup.py")) if isinstance(one, ast.Call)]
        keywords = [
            one for call in calls if "setup" in ast.unparse(call.func) for one in call.keywords
        ]
        for keyword in keywords:
            if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                return str(keyword.value.value)
    return None
