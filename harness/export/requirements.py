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
    for file in export.lock.files:
        if pins := export.build_constraints(file):
            lines.append(f"# {file.name} is built with: {as_comment(' '.join(pins))}")
    if export.lock.build_tools:
        lines.append("# Put those in a file, and add --build-constraint FILE (pip 25.3 or later).")
    if not export.cell.only_installs:
        lines.append(f"# Then, in the case's folder: {as_comment(_command(export))}")
    lines += export.requirement_lines()
    return "\n".join(lines) + "\n"


def _command(export: Export) -> str:
    settings = [f"{name}={shlex.quote(value)}" for name, value in export.variables.items()]
    return " ".join([*settings, shlex.join(command_of(export.cell))])
