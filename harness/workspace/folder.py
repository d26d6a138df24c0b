"""The files of a case's folder, read into memory."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from harness.errors import BadInput
from harness.model.sizes import MB
from harness.workspace.text import runnable

MAX_FILES = 5000
MAX_FOLDER_BYTES = 200 * MB
_LEFT_OUT = {"__pycache__", ".git", ".nox", ".venv", ".DS_Store"}


def read_folder(folder: Path) -> tuple[dict[str, bytes], frozenset[str]]:
    """Each file's contents by its relative path, and the paths of the executable ones."""
    contents: dict[str, bytes] = {}
    executables = set()
    size = 0
    for path in _files_in(folder):
        status = path.stat()
        size += status.st_size
        if size > MAX_FOLDER_BYTES or len(contents) >= MAX_FILES:
            raise BadInput(
                f"{folder}: a case's folder may hold {MAX_FILES} files and 200 MB. "
                "Give the case a folder of its own, and list large data under 'files'."
            )
        name = path.relative_to(folder).as_posix()
        contents[name] = _read_file(path)
        if os.name == "posix" and status.st_mode & stat.S_IXUSR:
            executables.add(name)
    return contents, frozenset(executables)


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        left_out = set(_LEFT_OUT)
        # A case file at the top of a workspace must not take in the runs that hold copies of it.
        if Path(parent, "reports", "runs").is_dir():
            left_out.add("reports")
        folders[:] = sorted(set(folders) - left_out)
        for name in sorted({*folders, *files} - left_out):
            path = Path(parent, name)
            if path.is_symlink():
                _check_link(path, folder)
            if path.is_file():
                yield path


def _check_link(link: Path, folder: Path) -> None:
    target = Path(os.path.realpath(link))
    leads_outside = not target.is_relative_to(folder.resolve())
    loops = link.parent.resolve().is_relative_to(target)
    if leads_outside or loops:
        raise BadInput(
            f"{link}: this link leads outside the case's folder, or in a loop. Copy the file in."
        )


def _read_file(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}. Check its rights.") from None
    if path.name.endswith(".py"):
        return runnable(data)
    return data
