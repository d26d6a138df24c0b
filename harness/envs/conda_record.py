"""What an installed conda package holds, from its file in `conda-meta`."""

from __future__ import annotations

import os
from pathlib import Path

import msgspec

from harness.model.results.lock import CondaFile
from harness.record import Record, replace
from harness.system.trees import remove_tree, walk_files


class CondaPath(Record, frozen=True):
    """One file that a conda package installed."""

    path: str = msgspec.field(name="_path")  # below the prefix
    path_type: str = "hardlink"
    sha256: str | None = None
    size_in_bytes: int = 0
    prefix_placeholder: str | None = None

    @property
    def is_shared(self) -> bool:
        """Whether every environment links to one copy of it."""
        return self.path_type == "hardlink" and not self.prefix_placeholder


class _Paths(Record):
    """The `paths_data` of a record in `conda-meta`."""

    paths: list[CondaPath]


class _PrefixRecord(Record):
    """The part of a record in `conda-meta` that is read."""

    paths_data: _Paths


# Windows takes any case for these, and packages differ. On Linux, each spelling is a folder.
WINDOWS_FOLDERS = {name.lower(): name for name in ("Lib", "Library", "Scripts", "DLLs")}


def stem_of(file: CondaFile) -> str:
    return f"{file.name}-{file.version}-{file.build}"


def read_paths(prefix: Path, file: CondaFile, *, is_windows: bool) -> list[CondaPath]:
    record = prefix / "conda-meta" / f"{stem_of(file)}.json"
    paths = msgspec.json.decode(record.read_bytes(), type=_PrefixRecord).paths_data.paths
    return list(map(_as_on_windows, paths)) if is_windows else paths


def _as_on_windows(entry: CondaPath) -> CondaPath:
    top, slash, rest = entry.path.replace("\\", "/").partition("/")
    path = WINDOWS_FOLDERS.get(top.lower(), top) + slash + rest
    return replace(entry, path=path)


def merge_spellings(prefix: Path) -> None:
    """Unpacked on Linux, `lib` is a folder beside `Lib`, and Wine would see only one of them."""
    for folder in list(prefix.iterdir()):
        usual = prefix / WINDOWS_FOLDERS.get(folder.name.lower(), folder.name)
        if usual.exists() and folder.samefile(usual):
            continue
        for entry in list(walk_files(folder)):
            os.renames(entry.path, usual / Path(entry.path).relative_to(folder))
        remove_tree(folder)
