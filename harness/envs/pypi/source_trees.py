"""A package's source as a folder: hashed, copied, or unpacked from an archive."""

from __future__ import annotations

import hashlib
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

from harness.errors import Unbuildable
from harness.system.files import make_room, sha256_of
from harness.system.git import git
from harness.system.trees import walk_files

_TOOL_FOLDERS = {".git", ".hg", ".nox", ".tox", ".venv", "__pycache__", "node_modules"}
# A run must not change the hash of the project that it lies in.
_OUR_OUTPUT = ("/reports/runs/", "/reports/searches/", "/reports/site/", "/.nox/", "/__pycache__/")


def _listed(folder: Path) -> list[str]:
    """What git would see of a folder, or else all of it but tools' own folders."""
    done = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=folder)
    names = list(filter(None, done.text.split("\0")))
    if done.ok and names:
        return names
    entries = walk_files(folder, _TOOL_FOLDERS)
    return [Path(entry.path).relative_to(folder).as_posix() for entry in entries]


def _source_files(folder: Path) -> list[str]:
    names = []
    for name in _listed(folder):
        path = folder / name
        if path.is_symlink() or path.is_file():
            names.append(name)
        elif path.is_dir():  # git lists a submodule as one entry
            names += [f"{name.rstrip('/')}/{inner}" for inner in _source_files(path)]
    return sorted(name for name in names if not _is_our_output(name))


def _is_our_output(name: str) -> bool:
    return any(part in f"/{name}" for part in _OUR_OUTPUT)


def hash_of(path: Path) -> str:
    """The hash of a file, or of a folder's source files."""
    if path.is_file():
        return sha256_of(path)
    if not path.is_dir():
        raise Unbuildable(f"{path} is not on this machine")
    hasher = hashlib.sha256()
    for name in _source_files(path):
        file = path / name
        content = os.readlink(file) if file.is_symlink() else sha256_of(file)
        hasher.update(os.fsencode(f"{name}\0{content}\0"))
    return hasher.hexdigest()


def copy_source(folder: Path, into: Path) -> None:
    into.mkdir()
    if (folder / ".git").exists():  # many projects take their version from git
        git("clone", "-q", "--no-hardlinks", "--no-checkout", "--", folder, into, cwd=folder)
        git("reset", "-q", cwd=into)
    for name in _source_files(folder):
        make_room(into, into / name)
        shutil.copy2(folder / name, into / name, follow_symlinks=False)


def unpack(archive: Path, into: Path) -> Path:
    """Gives the project's folder, which most archives hold as their only entry."""
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(into)
        else:
            _unpack_tar(archive, into)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise Unbuildable(f"{archive.name} cannot be unpacked: {error}") from None
    entries = list(into.glob("*"))
    return entries[0] if len(entries) == 1 else into


def _unpack_tar(archive: Path, into: Path) -> None:
    """Takes plain files only, and only below `into`.

    tarfile's own filters (PEP 706) are missing before Python 3.10.12 and 3.11.4, and Debian 12
    has 3.11.2.
    """
    with tarfile.open(archive) as tar:
        for member in tar:
            path = (into / member.name).resolve()
            if not member.isfile() or not path.is_relative_to(into):
                continue
            if content := tar.extractfile(member):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
                is_executable = member.mode & 0o100
                path.chmod(0o755 if is_executable else 0o644)
