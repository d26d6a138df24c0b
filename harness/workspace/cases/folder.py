"""A case's folder: read into memory, and laid out again for an attempt."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from harness.errors import BadInput
from harness.model.results.run import Layout
from harness.model.text.sizes import MB
from harness.system.files import make_room, write_tree

MAX_FILES = 5000
MAX_FOLDER_BYTES = 200 * MB
_LEFT_OUT = {"__pycache__", ".git", ".nox", ".venv", ".DS_Store"}
# The usual umasks differ in these bits, which therefore say nothing of a case.
_UMASK_BITS = 0o022
_NEW_FILE_MODE = 0o644
_NEW_FOLDER_MODE = 0o755


def read_folder(folder: Path) -> tuple[dict[str, bytes], frozenset[str], Layout]:
    """Each file's bytes by its relative path, the paths of the executable ones, and the rest.

    What a link leads to is also listed under the link's name, so a stored copy needs no link.
    """
    contents: dict[str, bytes] = {}
    executables = set()
    size = 0
    paths = {}
    for path in _entries_of(folder):
        name = path.relative_to(folder).as_posix()
        paths[name] = path
        if not path.is_file():
            continue
        status = path.stat()
        size += status.st_size
        if size > MAX_FOLDER_BYTES or len(contents) >= MAX_FILES:
            raise BadInput(
                f"{folder}: a case's folder may hold {MAX_FILES} files and 200 MB. "
                "Give the case a folder of its own, and list large data under 'files'."
            )
        contents[name] = _read_file(path)
        if os.name == "posix" and status.st_mode & stat.S_IXUSR:
            executables.add(name)
    return contents, frozenset(executables), _layout_of(paths)


def _layout_of(paths: Mapping[str, Path]) -> Layout:
    """`paths` lists a folder before what it holds."""
    parents = {name.rpartition("/")[0] for name in paths}
    empty_folders = []
    links: dict[str, str] = {}
    modes = {}
    for name, path in paths.items():
        if is_behind_link(name, links):
            continue
        if path.is_symlink():
            links[name] = _relative_target(path)
            continue
        if path.is_dir() and name not in parents:
            empty_folders.append(name)
        if (mode := _unusual_mode(path)) is not None:
            modes[name] = mode
    return Layout(tuple(empty_folders), links, modes)


def _relative_target(link: Path) -> str:
    target = Path(os.readlink(link))
    if target.is_absolute():
        target = Path(os.path.relpath(os.path.realpath(link), link.parent.resolve()))
    return target.as_posix()


def _unusual_mode(path: Path) -> int | None:
    if os.name != "posix":
        return None
    mode = path.stat().st_mode & 0o777
    usual = _NEW_FOLDER_MODE if path.is_dir() else _NEW_FILE_MODE
    if mode & ~_UMASK_BITS == usual:
        return None
    return mode


def is_behind_link(name: str, links: Collection[str]) -> bool:
    """Whether a path is one of these links, or leads through one."""
    if not links:
        return False
    path = PurePosixPath(name)
    return any(str(step) in links for step in (path, *path.parents))


def write_folder(
    folder: Path, contents: Mapping[str, bytes], executables: Collection[str], layout: Layout
) -> None:
    """The reverse of `read_folder`. On Windows, where a link takes special rights, it is a copy."""
    links = layout.links if os.name == "posix" else {}
    files = {name: data for name, data in contents.items() if not is_behind_link(name, links)}
    write_tree(folder, files, executables)
    for name in layout.empty_folders:
        make_room(folder, folder / name)
        (folder / name).mkdir(exist_ok=True)
    for name, target in links.items():
        make_room(folder, folder / name)
        (folder / name).unlink(missing_ok=True)  # a checkout's file of that name
        (folder / name).symlink_to(target)
    for name in sorted(layout.modes, reverse=True):  # a folder after what it holds
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).chmod(layout.modes[name])


def _entries_of(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        left_out = set(_LEFT_OUT)
        # A case file at the top of a workspace must not take in the runs that hold copies of it.
        if any(Path(parent, "reports", name).is_dir() for name in ("runs", "searches")):
            left_out.add("reports")
        folders[:] = sorted(set(folders) - left_out)
        for name in sorted({*folders, *files} - left_out):
            path = Path(parent, name)
            if path.is_symlink():
                _check_link(path, folder)
            if path.is_symlink() or path.is_file() or path.is_dir():  # no socket or device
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
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}. Check its rights.") from None
