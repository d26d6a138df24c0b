"""Reading and writing files so that neither a kill nor a stranger's link does harm."""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

DATA_FOLDER = Path(__file__).parents[1] / "data"
INSIDE_FOLDER = Path(__file__).parents[1] / "inside"

MAX_READ = 2**30
_CHUNK_BYTES = 2**20
_EXECUTABLE_MODE = 0o755
# Without O_NONBLOCK, opening a named pipe would wait for a writer. Only Windows has O_BINARY.
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def read_inside(folder: Path, name: str, limit: int = MAX_READ) -> bytes:
    """The first `limit` bytes of a regular file below `folder`.

    Empty if it is missing, special, or reached through a link that leads out.
    """
    path = os.path.realpath(os.path.join(folder, name))
    inside = os.path.realpath(folder) + os.sep
    if not path.startswith(inside):
        return b""
    try:
        descriptor = os.open(path, _READ_FLAGS)
    except OSError:
        return b""

    # The open file is checked, not its path, which a running script could swap in between.
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        return b""
    with os.fdopen(descriptor, "rb") as file:
        return file.read(min(limit, status.st_size))


def write_atomically(path: Path, data: bytes) -> None:
    """Writes a file so that a reader finds the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        # The message should name the file that was asked for, not the temporary one.
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_tree(
    folder: Path, contents: Mapping[str, bytes], executables: Collection[str] = ()
) -> None:
    """Writes files, given by their paths below `folder`."""
    for name, data in contents.items():
        path = folder / name
        make_room(folder, path)
        path.write_bytes(data)
        if name in executables:
            path.chmod(_EXECUTABLE_MODE)


def make_room(folder: Path, path: Path) -> None:
    """Makes the folders above `path`, removing any link on the way that a checkout brought."""
    step = folder
    for part in path.relative_to(folder).parts:
        step /= part
        if step.is_symlink():
            step.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)


def sha256_of(path: Path) -> str:
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            hasher.update(chunk)
    return hasher.hexdigest()


def near(path: Path) -> Path:
    """A path as a message shows it: relative, if it is below the current folder."""
    here = Path.cwd()
    if path.is_relative_to(here):
        return path.relative_to(here)
    return path


def write_output(text: str, path: Path) -> None:
    """Writes to a place that the user named: a file, a device or pipe, or `-` for stdout."""
    if str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():
        path.write_bytes(text.encode())
    else:
        write_atomically(path.resolve(), text.encode())


def free_bytes(folder: Path) -> int | None:
    """The room that is left on a folder's disk. None if the folder is gone."""
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return None
