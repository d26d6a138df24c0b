"""What the readers of requirements have in common."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import tomli

from harness.errors import BadInput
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
    """The name that a project's `pyproject.toml` gives it."""
    with suppress(BadInput, ValueError, KeyError, TypeError):
        return str(tomli.loads(read_text(folder / "pyproject.toml"))["project"]["name"])
    return None
