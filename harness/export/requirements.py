"""A cell's packages as a requirements file for pip."""

from __future__ import annotations

from harness.export.shared import Export


def render(export: Export) -> str:
    python = export.lock.interpreter.minor
    target = export.lock.target
    system = f"{target.platform} {target.cpu}"

    lines = [f"# {comment}" for comment in export.comments()]
    lines.append(f"# For Python {python} on {system}: pip install --no-deps -r FILE")
    lines += export.requirement_lines()
    return "\n".join(lines) + "\n"
