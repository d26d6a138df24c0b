"""Everything that decides a lock. Equal requests are resolved once."""

from __future__ import annotations

from harness.envs.pypi.index.files import File
from harness.envs.pypi.index.fit import Fit
from harness.model.results.lock import Interpreter, Lock, LockedFile, Target
from harness.record import Record


def named_day(as_of: str) -> str | None:
    """The day, unless `as_of` is one of the words."""
    if as_of in ("release", "today"):
        return None
    return as_of


class Supplied(Record, frozen=True):
    """A distribution that the environment has already."""

    version: str
    requires: tuple[str, ...]
    extras: tuple[str, ...]
    is_pinned: bool = False  # then it stays even against another package's word, as any pin does


class Request(Record, frozen=True, kw_only=True):
    """Everything that decides a lock."""

    interpreter: Interpreter
    target: Target
    installer: str = "uv"
    as_of: str = "today"
    wants: dict[str, str] = {}  # a version, a specifier or "*" by name
    extras: dict[str, str] = {}
    local: tuple[LockedFile, ...] = ()  # path and git values
    committed: str | None = None  # the newest git value's day, which dates `release` as a pin does
    constraints: dict[str, str] = {}
    firm_constraints: bool = False  # a contradicted one is forced like a pin, and not dropped
    dated_constraints: tuple[str, ...] = ()  # those that hold only on the day `as_of`
    may_force: tuple[str, ...] | None = None  # pins that may contradict a requirement; None: all
    undated: tuple[str, ...] = ()  # packages that ignore the day
    offered: dict[str, tuple[File, ...]] = {}  # files from a framework maker's own index
    indexes: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    trusted: bool = True
    pre: bool = False
    seeds: tuple[str, ...] = ()  # packages that come unasked, as in a new venv, if any fits
    wheels_only: bool = False
    # For packages that are built from source: versions of build tools to take before the day's.
    build_tools: dict[str, dict[str, str]] = {}
    # The install is the experiment, so nothing is done to get round its failure.
    tests_install: bool = False
    supplied: dict[str, Supplied] = {}  # each is kept, and not locked, unless it conflicts
    conda: Lock | None = None  # the conda packages that supply them, for sources to be built with
    channels: tuple[str, ...] = ()

    @property
    def fit(self) -> Fit:
        return Fit(self.interpreter.version, self.target, self.build, self.tests_install)
