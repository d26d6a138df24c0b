"""The files that a script saved into its working folder, and the figures that it showed."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from harness.model.results.run import SavedFile
from harness.model.text.privacy import is_private_file
from harness.model.text.sizes import MB
from harness.runners.base import Job
from harness.system.files import read_inside, sha256_of
from harness.workspace.cases.scripts import files_to_run

MOST_KEPT_BYTES = 20 * MB  # of one attempt. A file beyond that is known by its hash
_MOST_FILES = 100
_MOST_LEVELS = 10  # a script may nest folders deeper than a path can be long


def saved_files(job: Job) -> tuple[tuple[SavedFile, ...], dict[str, bytes]]:
    """The files, and the contents that are to be kept, by their hashes.

    Where nothing will be compared, no time is spent on a checkout or on a large file.
    """
    is_compared = job.cell.case.compares_outputs
    if "checkout" in job.cell.axes and not is_compared:
        return (), {}
    given = files_to_run(job.cell)
    files, contents = [], {}
    room = MOST_KEPT_BYTES
    for name, place in itertools.islice(_written(job), _MOST_FILES + len(given)):
        size = (job.folder / place).stat().st_size
        if size > room:
            if is_compared:
                files.append(SavedFile(name, sha256_of(job.folder / place), size))
        elif (data := read_inside(job.folder, place, room)) != given.get(name):
            files.append(SavedFile(name, hashlib.sha256(data).hexdigest(), size, is_compared))
            contents[files[-1].sha256] = data
            room -= size
    return tuple(files[:_MOST_FILES]), contents if is_compared else {}


def _written(job: Job) -> Iterator[tuple[str, str]]:
    """Each one's name, and its place in the attempt's folder. No link is followed."""
    for place in _below(job.folder, "probe/figures"):
        yield f"shown-{Path(place).name}", place
    # A checkout's files are copied with their times, which are older than the attempt's folder.
    began = job.made_ns if "checkout" in job.cell.axes else 0
    for place in _below(job.folder, "work"):
        name = place.removeprefix("work/")
        is_given = place in job.files or (job.folder / place).stat().st_mtime_ns < began
        if not (is_given or is_private_file(name)):
            yield os.fsencode(name).decode("utf-8", "replace"), place


def _below(root: Path, name: str) -> Iterator[str]:
    """Hidden folders and bytecode are some tool's, and not the script's."""
    if (root / name).resolve() != root.resolve() / name:
        return
    for folder, folders, files in os.walk(root / name):
        folders[:] = sorted(one for one in folders if not one.startswith((".", "__pycache__")))
        if len(Path(folder).relative_to(root).parts) > _MOST_LEVELS:
            folders.clear()
        for path in (Path(folder, file) for file in sorted(files)):
            if not path.is_symlink() and path.is_file() and os.access(path, os.R_OK):
                yield path.relative_to(root).as_posix()
