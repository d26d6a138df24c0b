"""What the harness asks of py-rattler's process, and what that answers."""

from __future__ import annotations

from harness.model.results.lock import CondaFile
from harness.record import Record


class Source(Record, frozen=True):
    """Where packages come from, and the system that they are for."""

    channels: dict[str, str]  # addresses by name, in order of priority
    subdir: str
    virtual_packages: dict[str, str]
    repodata: str  # the folder that keeps the channels' lists


class Build(Record, frozen=True):
    """One build of a conda package."""

    file: CondaFile
    day: str | None
    fits_python: bool


class Solution(Record, frozen=True):
    """The packages that satisfy a `Solve`, or why none do."""

    files: tuple[CondaFile, ...] = ()
    day: str | None = None  # the first on which it can be had, from the one that was asked for
    conflict: str = ""  # the solver's words, if there are no files
    left_out: tuple[str, ...] = ()  # the optional specs that do not fit


class Pythons(Record, frozen=True):
    """The answer to `FindPython`."""

    versions: list[str]  # all of that kind that the channel has, newest first
    files: tuple[CondaFile, ...]


class FindPython(Record, frozen=True, tag=True):
    """The answer is `Pythons`, with the files of the newest interpreter that fits."""

    source: Source
    version: str


class ListBuilds(Record, frozen=True, tag=True):
    """A query for the builds of some packages.

    The answer is a list of `Build`, each package's oldest first.
    """

    source: Source
    names: tuple[str, ...]
    python: str | None = None


class Solve(Record, frozen=True, tag=True):
    """A query for packages that fit together.

    The answer is a `Solution`. Specs are in conda's own syntax.
    """

    source: Source
    python: str
    specs: tuple[str, ...]
    day: str | None = None
    undated: tuple[str, ...] = ()  # what these specs match is exempt from the day
    favoured: tuple[CondaFile, ...] = ()  # taken wherever they fit, and exempt too
    # Lists of alternatives. Of each, the first that fits beside all before it is taken.
    optional: tuple[tuple[str, ...], ...] = ()


class Install(Record, frozen=True, tag=True):
    """An order to install packages into a prefix. It has no answer."""

    source: Source
    files: tuple[CondaFile, ...]
    prefix: str
    prefix_as_seen: str  # what is written into the files that name their prefix
    cache: str


Query = FindPython | ListBuilds | Solve | Install
