"""A cell's packages as a requirements file for pip."""

from __future__ import annotations

import shlex

from harness.export.shared import Export, as_comment
from harness.workspace.scripts import command_of


def render(export: Export) -> str:
    python = export.python
    target = export.lock.target
    system = f"{target.platform} {target.cpu}"

    lines = [f"# {comment}" for comment in export.comments()]
    lines.append(f"# For Python {python} on {system}: pip install --no-deps -r FILE")
    settings = [f"{name}={shlex.quote(value)}" for name, value in export.variables.items()]
    command = " ".join([*settings, shlex.join(command_of(export.cell))])
    lines.append(f"# Then, in the case's folder: {as_comment(command)}")
    lines += export.requirement_lines()
    return "\n".join(lines) + "\n"
