"""Reading and writing files so that neither a kill nor a stranger's link does harm."""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

MAX_READ = 2**30


def read_inside(folder: Path, name: str, limit: int = MAX_READ) -> bytes:
    """A plain file below `folder`. Empty if it is missing, special, or reached through a link that leads out."""
    path = os.path.realpath(os.path.join(folder, name))
    if not path.startswith(os.path.realpath(folder) + os.sep):
        return b""
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    except OSError:
        return b""
    found = os.fstat(descriptor)
    if not stat.S_ISREG(found.st_mode):
        os.close(descriptor)
        return b""
    with os.fdopen(descriptor, "rb") as file:
        return file.read(min(limit, found.st_size))


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_tree(folder: Path, contents: Mapping[str, bytes], executables: Collection[str] = ()) -> None:
    for name, data in contents.items():
        path = folder / name
        make_room(folder, path)
        path.write_bytes(data)
        if name in executables:
            path.chmod(0o755)


def make_room(folder: Path, path: Path) -> None:
    """Makes the folders above `path`. A link on the way, which a checkout may have brought, is removed first."""
    step = folder
    for part in path.relative_to(folder).parts:
        step /= part
        if step.is_symlink():
            step.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)


def remove_tree(folder: Path) -> None:
    """Removes a folder even where a script has taken away the rights to it."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *(files if os.name == "nt" else ())):
            if not (path := Path(parent, name)).is_symlink():
                try:
                    path.chmod(0o700)
                except OSError:
                    continue
    shutil.rmtree(folder, ignore_errors=True)


def walk_files(folder: Path | str, skip: Collection[str] = ()) -> Iterator[os.DirEntry[str]]:
    """Every file and link below a folder, in no set order, leaving out folders named in `skip`."""
    pending = [os.fspath(folder)]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        yield entry
                    elif entry.name not in skip:
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue


def tree_size(folder: Path) -> int:
    """Bytes below a folder. Hard links to one file count once."""
    found = (entry.stat(follow_symlinks=False) for entry in walk_files(folder))
    return sum({facts.st_ino or -number: facts.st_size for number, facts in enumerate(found)}.values())


def sha256_of(path: Path) -> str:
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            hasher.update(chunk)
    return hasher.hexdigest()


def link_or_copy(source: Path | str, target: Path | str) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:
        shutil.copy2(source, target)
