"""A cell's conda packages as an explicit list, which conda and micromamba install unsolved."""

from __future__ import annotations

import shlex

from harness.errors import BadInput
from harness.export.shared import Export
from harness.model.text.redaction import redact


def render(export: Export) -> str:
    lock = export.lock
    if not lock.conda:
        raise BadInput(f"{export.case.name} has no conda package. Use --format pylock.")
    lines = [f"# {comment}" for comment in export.comments()]
    lines.append("# Install it with: conda create --name repro --file FILE")
    if lock.files:  # the format has no place for them
        pins = shlex.join(export.requirement(file) for file in lock.files)
        lines.append(f"# Then, in that environment: python -m pip install --no-deps {pins}")
    lines += export.notes_on_builds()
    lines += export.how_to_run()
    lines += [f"# platform: {file.subdir}" for file in lock.conda if file.name == "python"]
    lines.append("@EXPLICIT")
    # Python comes first, since an installer needs it to place the noarch packages.
    for file in sorted(lock.conda, key=lambda file: file.name != "python"):
        lines.append(f"{redact(export.address(file))}#sha256:{file.sha256}")
    return "\n".join(lines) + "\n"
