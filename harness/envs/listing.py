"""What an installed wheel holds, from its RECORD."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path

MODULE_ENDINGS = (".py", ".so", ".pyd")


@dataclass(frozen=True)
class Listing:
    """Paths are relative to `site-packages`. `modules` gives each one's package and file.

    `hashes` has the files that came out of the wheel, and not those that an installer wrote.
    """

    modules: dict[str, tuple[str, str]]
    hashes: dict[str, str]
    size: int


def module_of(path: str) -> str:
    return path.partition(".")[0].removesuffix("/__init__").replace("/", ".")


def read_listing(package: str, record: Path) -> Listing:
    lines = record.read_text("utf-8", "replace").replace("\\", "/").splitlines()
    rows = [row for row in csv.reader(lines) if len(row) == 3]
    written = (".", "bin/", "Scripts/", f"{record.parent.name}/")
    hashes = {
        path: hashed
        for path, hashed, _ in rows
        if not path.startswith(written) and "__pycache__" not in path
    }
    modules = {module_of(path): (package, path) for path in hashes if path.endswith(MODULE_ENDINGS)}
    return Listing(modules, hashes, sum(int(size) for _, _, size in rows if size.isdigit()))
