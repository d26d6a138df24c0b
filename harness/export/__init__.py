"""One cell in a form that needs no harness: a script, a requirements file or a Dockerfile."""

from __future__ import annotations

from collections.abc import Callable

from harness.export import dockerfile, requirements, script
from harness.export.shared import Export

__all__ = ["FORMATS", "Export"]

FORMATS: dict[str, Callable[[Export], str]] = {
    "script": script.render,
    "requirements": requirements.render,
    "dockerfile": dockerfile.render,
}
