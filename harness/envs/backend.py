"""The one interface through which the engine and the searches get locks and environments."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from packaging.version import Version

from harness.envs.bytecode.linker import Bytecode
from harness.envs.environment import Environment, Python, SpellPath
from harness.model.case.axis import Axis
from harness.model.case.definition import Case, Cell
from harness.model.results.lock import CondaFile, Interpreter, Lock, LockedFile, Resolution, Target
from harness.record import Record, replace
from harness.store.eviction import ToolCaches


class Variation(Record, frozen=True, kw_only=True):
    """How a search departs from a cell as it is typed. Packages are named by their axis keys."""

    # Exactly these files or versions, in place of the cell's packages and the day's.
    held: Mapping[str, LockedFile | CondaFile | str] | None = None
    # Versions for whatever the held packages need beyond each other.
    spare: Mapping[str, str] = {}
    # The axis under test. Other packages move only as far as it makes them.
    changed: str | None = None
    # The pins that may contradict a declared requirement, from `Resolution.forced`. None: any pin.
    may_force: tuple[str, ...] | None = None
    # Packages of the cell that are not asked for.
    dropped: frozenset[str] = frozenset()
    # As `Lock.build_tools`, for a package whose held file does not say, or says otherwise.
    build_tools: Mapping[str, dict[str, str]] = {}
    as_of: str | None = None
    interpreter: Interpreter | None = None

    def on(self, interpreter: Interpreter) -> Variation:
        return replace(self, interpreter=interpreter)


AS_TYPED = Variation()


class Release(Record, frozen=True):
    """One release of a package, as its index lists it."""

    version: Version
    day: str | None  # of its first upload
    is_yanked: bool = False
    build: str = ""  # `VERSION=BUILD`, where a conda package's builds are listed one by one

    @property
    def is_stable(self) -> bool:
        return not self.is_yanked and not self.version.is_prerelease


class Installation(Record, frozen=True):
    """An environment that is ready for a case's attempts."""

    env: Environment
    bytecode: Bytecode
    notes: tuple[str, ...]  # what a reader of its results should know


class Backend(ToolCaches, Protocol):
    """A source of locks and environments.

    Any method may raise Unbuildable, or Skipped where this machine is not fit for the work.
    """

    def resolve(self, cell: Cell, target: Target, variation: Variation = AS_TYPED) -> Resolution:
        """Chooses a cell's interpreter and packages.

        Raises Conflict if the packages' declared requirements allow no solution.
        """

    def install(
        self, lock: Lock, case: Case, *, spell: SpellPath, on_build: Callable[[], None]
    ) -> AbstractContextManager[Installation]:
        """The environment of a lock, which no harness removes until the block ends."""

    def is_installed(self, lock_id: str) -> bool:
        """Whether `install` would find the environment ready."""

    def releases(
        self,
        case: Case,
        package: Axis,
        *,
        fitting: Lock | None = None,
        on_outage: Callable[[str], None] | None = None,
    ) -> list[Release]:
        """A package's releases, oldest first.

        With `fitting`, only those that could take its place in that lock, and of a conda package
        each build. With `on_outage`, an
        index that is out of reach gives the releases that were last seen, and a warning there.
        """

    def address(self, case: Case, file: LockedFile | CondaFile) -> str:
        """Where a locked file can be downloaded today."""

    def python_minors(self, target: Target) -> list[str]:
        """The Pythons that can be had, oldest first."""

    def python(self, version: str, target: Target) -> Python:
        """An interpreter alone, with no packages."""
