"""What an installed package holds, from its RECORD file."""

from __future__ import annotations

import csv
from pathlib import Path

from harness.record import Record

MODULE_ENDINGS = (".py", ".so", ".pyd")


class Module(Record, frozen=True):
    """An installed module: the package that it came with, and its file."""

    package: str
    path: str


class InstalledFiles(Record, frozen=True):
    """The files of one package. Paths are relative to `site-packages`, and written with `/`."""

    modules: dict[str, Module]  # by dotted name
    hashes: dict[str, str]  # of the files that came out of the wheel, not those an installer wrote
    size: int


def module_of(path: str) -> str:
    """`a/b/__init__.py` and `a/b.cpython-38.so` are both `a.b`."""
    stem = path.partition(".")[0]
    return stem.removesuffix("/__init__").replace("/", ".")


def read_record(package: str, record: Path) -> InstalledFiles:
    written_by_installer = (".", "bin/", "Scripts/", f"{record.parent.name}/")
    text = record.read_text("utf-8", "replace").replace("\\", "/")
    modules = {}
    hashes = {}
    total = 0
    for row in csv.reader(text.splitlines()):
        if len(row) != 3:
            continue
        path, file_hash, size = row
        if size.isdigit():
            total += int(size)
        if path.startswith(written_by_installer) or "__pycache__" in path:
            continue
        hashes[path] = file_hash
        if path.endswith(MODULE_ENDINGS):
            modules[module_of(path)] = Module(package, path)
    return InstalledFiles(modules, hashes, total)
