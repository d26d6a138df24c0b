"""A cell's packages as a requirements file for pip."""

from __future__ import annotations

from harness.export.shared import Export


def render(export: Export) -> str:
    export.check_without_conda()
    python = export.python
    target = export.lock.target
    system = f"{target.platform} {target.cpu}"

    lines = [f"# {comment}" for comment in export.comments()]
    lines.append(f"# For Python {python} on {system}: pip install --no-deps -r FILE")
    lines += export.notes_on_builds()
    lines += export.how_to_run()
    lines += export.requirement_lines()
    return "\n".join(lines) + "\n"
