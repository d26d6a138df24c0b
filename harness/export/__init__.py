"""One cell with no harness: as a script, a test, a list of packages or a Dockerfile."""

from __future__ import annotations

from collections.abc import Callable

from harness.export import conda, dockerfile, pylock, requirements, script
from harness.export.shared import Export

__all__ = ["FORMATS", "Export"]

# Those that need no run. `export.pytest` checks what it writes.
FORMATS: dict[str, Callable[[Export], str]] = {
    "script": script.render,
    "requirements": requirements.render,
    "dockerfile": dockerfile.render,
    "pylock": pylock.render,
    "conda": conda.render,
}
