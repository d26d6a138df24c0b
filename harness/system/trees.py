"""Whole folders: walking, measuring, linking and removing them."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from harness.system.tools import log_command

# Threads that each make thousands of short system calls spend most of their time passing the GIL.
_many_calls = threading.Lock()


_BLOCK = 512  # the unit of `st_blocks`


def remove_tree(folder: Path) -> None:
    """Removes a folder even if a script has taken away the rights to it, or nested it endlessly."""
    try:
        shutil.rmtree(folder, ignore_errors=True)
    except RecursionError:
        command = ["rm", "-rf", "--", os.fspath(folder)]
        log_command(command)
        subprocess.run(command, capture_output=True, check=False)
        return
    if not folder.exists():
        return
    for parent, folders, files in os.walk(folder):
        names = list(folders)
        if os.name == "nt":  # there, a read-only file cannot be removed either
            names += files
        for name in names:
            path = Path(parent, name)
            if not path.is_symlink():
                with suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def start_removing(folder: Path) -> threading.Thread:
    """Removes the files now, to free their space, and the slower empty folders in a thread."""
    if os.name == "posix":  # on Windows, the walk would enter a junction
        with suppress(OSError):
            for entry in walk_files(folder):
                os.unlink(entry.path)
    thread = threading.Thread(target=remove_tree, args=(folder,))
    thread.start()
    return thread


def walk_files(folder: Path | str, skip: Collection[str] = ()) -> Iterator[os.DirEntry[str]]:
    """Every file and link below a folder, in no set order, leaving out folders named in `skip`."""
    for _, files in _walk(folder, skip=skip):
        yield from files


def _walk(
    top: Path | str, *, skip: Collection[str] = (), by_descriptor: bool = False
) -> Iterator[tuple[str, list[os.DirEntry[str]]]]:
    """Each folder's path below `top` ("" or "a/b/"), with its files and links.

    With `by_descriptor`, an entry's `stat` looks up one name and not a whole path, which is faster.
    Such an entry has no useful `path`, and is good only until the next folder is asked for.
    """
    pending = [(os.fspath(top), "")]
    while pending:
        path, prefix = pending.pop()
        with suppress(FileNotFoundError, NotADirectoryError), ExitStack() as stack:
            place: str | int = path
            if by_descriptor:
                place = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, place)
            files = []
            for entry in stack.enter_context(os.scandir(place)):
                if not entry.is_dir(follow_symlinks=False):
                    files.append(entry)
                elif entry.name not in skip:
                    pending.append((f"{path}{os.sep}{entry.name}", f"{prefix}{entry.name}/"))
            yield prefix, files


def sizes_and_times(folder: Path) -> dict[str, tuple[int, int]]:
    """Each file's size and modification time in nanoseconds, by its path below the folder."""
    found = {}
    with _many_calls:
        for prefix, files in _walk(folder, by_descriptor=os.scandir in os.supports_fd):
            for entry in files:
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:  # another harness has just renamed it
                    continue
                found[prefix + entry.name] = (status.st_size, status.st_mtime_ns)
    return found


def tree_size(folder: Path) -> int:
    """Bytes below a folder. Hard links to one file count once."""
    sizes: dict[int | str, int] = {}
    for entry in walk_files(folder):
        status = entry.stat(follow_symlinks=False)
        identity = status.st_ino or entry.path  # on Windows, a scan gives no inode numbers
        sizes[identity] = status.st_size
    return sum(sizes.values())


def link_or_copy(source: Path | str, target: Path | str) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:
        # A full disk or a kill must not leave half a file under the real name.
        partial = f"{target}.{secrets.token_hex(4)}"
        shutil.copy2(source, partial)
        os.replace(partial, target)


def link_files(source: Path, names: Iterable[str], target: Path, *, replace: bool = False) -> None:
    """Gives `target` these files of `source`. One already there stays, unless `replace` is set."""
    made = set()
    with _many_calls:
        for name in names:
            old = f"{source}/{name}"
            new = f"{target}/{name}"
            folder, _, _ = new.rpartition("/")
            if folder not in made:
                made.add(folder)
                with suppress(FileExistsError):
                    os.mkdir(folder)
            try:
                link_or_copy(old, new)
            except FileExistsError:
                if replace and not os.path.samefile(old, new):
                    os.unlink(new)
                    link_or_copy(old, new)


def disk_used(folder: Path) -> int:
    """The room that the files below a folder take, which a sparse file's size overstates."""
    total = 0.0
    with suppress(OSError):  # a running script may remove or hide what is being counted
        for entry in walk_files(folder):
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                total += getattr(status, "st_blocks", status.st_size / _BLOCK) * _BLOCK
    return int(total)
