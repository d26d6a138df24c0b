"""A package's source as a folder: hashed, copied, or unpacked from an archive."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from harness.errors import Unbuildable
from harness.record import Record
from harness.store.core import default_root
from harness.system.files import make_room, read_inside, sha256_of
from harness.system.git import git

_TOOL_FOLDERS = {".git", ".hg", ".nox", ".tox", ".venv", "__pycache__", "node_modules"}
# A virtual or conda environment, and a cache (https://bford.info/cachedir/).
_TOOL_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
# A run must not change the hash of the project that it lies in.
_OUR_OUTPUT = ("/reports/runs/", "/reports/searches/", "/reports/site/", "/.nox/", "/__pycache__/")


# setuptools-scm, hatch-vcs, versioneer and their like
_VERSION_FROM_GIT = re.compile(rb"[-_]scm\b|[-_]vcs\b|versioneer|dynamic-versioning")


class Tree(Record, frozen=True):
    """A source as it is laid out for a build."""

    root: Path
    project: Path  # `root`, or the folder in it that has the build's settings


def root_of(project: Path) -> Path:
    """The repository around a project that takes its version from git, or else its own folder."""
    settings = b"".join(read_inside(project, name) for name in ("pyproject.toml", "setup.py"))
    top = git("rev-parse", "--show-toplevel", cwd=project)
    return (
        Path(top.text.strip()).resolve()
        if top.ok and _VERSION_FROM_GIT.search(settings)
        else project
    )


def _source_files(folder: Path) -> list[str]:
    """All that a build in place would see, even what git ignores, less what tools keep there."""
    names = set(_walk(folder))
    for name in git("ls-files", "-z", cwd=folder).text.split("\0"):
        if (folder / name).is_file():  # a tracked file is source, wherever it lies
            names.add(name)
    return sorted(name for name in names if not _is_our_output(name))


def _walk(folder: Path, prefix: str = "") -> Iterator[str]:
    for path in folder.iterdir():
        if path.name in _TOOL_FOLDERS:
            continue
        if path.is_symlink() or path.is_file():
            yield prefix + path.name
        elif path.is_dir() and not _belongs_to_a_tool(path):
            yield from _walk(path, f"{prefix}{path.name}/")


def _belongs_to_a_tool(folder: Path) -> bool:
    if not os.access(folder, os.R_OK | os.X_OK) or folder == default_root():
        return True
    return any((folder / mark).exists() for mark in _TOOL_MARKS)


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
        reader = "--upload-pack=git -c 'safe.directory=*' upload-pack"  # another user may own it
        git(
            "clone", "-q", "--no-hardlinks", "--no-checkout", reader, "--", folder, into, cwd=folder
        )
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
