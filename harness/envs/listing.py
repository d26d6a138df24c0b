"""What an installed wheel holds, from its RECORD."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Listing:
    """Paths are relative to `site-packages`. `modules` gives each one's package and file; `sources`, a file's size."""

    modules: dict[str, tuple[str, str]]
    sources: dict[str, int | None]
    size: int


def read_listing(package: str, record: Path) -> Listing:
    lines = record.read_text("utf-8", "replace").replace("\\", "/").splitlines()
    sizes = {row[0]: int(row[2]) if row[2].isdigit() else None for row in csv.reader(lines) if len(row) == 3}
    code = [path for path in sizes if path.endswith((".py", ".so", ".pyd")) and not path.startswith(".")]
    return Listing(
        {path.partition(".")[0].removesuffix("/__init__").replace("/", "."): (package, path) for path in code},
        {path: sizes[path] for path in code if path.endswith(".py") and not path.startswith("bin/")},
        sum(filter(None, sizes.values())),
    )
