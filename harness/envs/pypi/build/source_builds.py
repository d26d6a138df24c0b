"""Wheels made from source. The store keeps one for each source, Python and set of build tools."""

from __future__ import annotations

import email.parser
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.envs.conda.interpreters import Interpreters, laid_out
from harness.envs.conda.prefixes import Prefixes
from harness.envs.environment import Environment
from harness.envs.pypi.build.builder import Build, Builder, CheckTools, declared_requirements
from harness.envs.pypi.build.source_trees import Tree
from harness.envs.pypi.build.tools import request_for_tools
from harness.envs.pypi.build.wheels import Wheels
from harness.envs.pypi.index import tags
from harness.envs.pypi.resolve.request import Request
from harness.errors import BuildFailed, OnlyForTheHost, Unbuildable
from harness.model.case.days import add_days
from harness.model.results.lock import (
    Interpreter,
    Lock,
    LockedFile,
    Resolution,
    Target,
    digest,
    is_pure,
)
from harness.model.text.display import short_value
from harness.record import Record, replace
from harness.store.core import Store
from harness.system import machine
from harness.system.once import Once

# Lays a source tree out at its first call, which a remembered answer spares.
Source = Callable[[], Tree]


class _LacksTools(Exception):
    """Ends a build whose back end asks for more than was installed."""


class Wheel(Record, frozen=True):
    """A built wheel, and what its metadata declares."""

    path: Path
    name: str
    version: str
    requires: tuple[str, ...]
    extras: tuple[str, ...]


class BuildOptions(Record, frozen=True):
    """What a wheel is wanted for, and on which terms its source may be built."""

    interpreter: Interpreter
    target: Target
    indexes: tuple[str, ...]
    trusted: bool
    day: str | None = None  # of the build tools; None for today
    held_tools: Mapping[str, Mapping[str, str]] = {}  # by package
    conda: Lock | None = None  # the conda packages that it will be installed on top of
    channels: tuple[str, ...] = ()
    is_day_named: bool = True  # if not, it gives way where an index has no upload times


def _is_metadata(member: str) -> bool:
    return member.count("/") == 1 and member.endswith(".dist-info/METADATA")


def _read_wheel(path: Path) -> Wheel:
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(next(filter(_is_metadata, archive.namelist())))
    except (zipfile.BadZipFile, StopIteration):
        raise Unbuildable(f"{path.name} is not a wheel") from None
    metadata = email.parser.HeaderParser().parsestr(text.decode("utf-8", "replace"))
    return Wheel(
        path=path,
        name=canonicalize_name(metadata["Name"] or ""),
        version=metadata["Version"],
        requires=tuple(metadata.get_all("Requires-Dist") or ()),
        extras=tuple(metadata.get_all("Provides-Extra") or ()),
    )


def _check_fit(file: LockedFile, wheel: Wheel, options: BuildOptions) -> None:
    if wheel.name != file.name:
        origin = file.source or file.filename
        raise Unbuildable(f"{origin} holds the package {wheel.name}, not {file.name}")
    filename = wheel.path.name
    was_compiled_here = not tags.is_wheel(file.source or "") and not is_pure(filename)
    if was_compiled_here and options.target != machine.host():
        problem = f"{file.name} {wheel.version} has no wheel for this cell"
        raise OnlyForTheHost(f"{problem}, and compiles only for the host")
    if tags.rank(filename, options.interpreter.version, options.target) is None:
        cell = f"Python {options.interpreter.minor} on {options.target.platform}"
        raise Unbuildable(f"{filename} does not fit {cell}")


def _label(file: LockedFile) -> str:
    return f"{file.name} {short_value(file.label) if file.is_from_git else file.version}".strip()


def _key(file: LockedFile, options: BuildOptions) -> str:
    tools = [tool.sha256 for tool in file.build_tools]
    conda = [options.conda.conda] if options.conda else []
    return digest(file.sha256, options.interpreter.minor, machine.kind(), tools, *conda)


class SourceBuilds:
    """Turns sources into wheels, and keeps those in the store.

    `resolve` chooses build tools, as it does a cell's packages.
    """

    def __init__(
        self,
        store: Store,
        wheels: Wheels,
        interpreters: Interpreters,
        builder: Builder,
        prefixes: Prefixes,
        resolve: Callable[[Request], Resolution],
    ) -> None:
        self._store = store
        self._wheels = wheels
        self._interpreters = interpreters
        self._builder = builder
        self._prefixes = prefixes
        self._resolve = resolve
        self._requirements: Once[list[str]] = Once()
        self._made: Once[Wheel] = Once()

    def with_tools(self, file: LockedFile, options: BuildOptions) -> tuple[LockedFile, list[str]]:
        """The source with its build tools locked, and notes on how they depart from the day."""
        if tags.is_wheel(file.source or ""):
            return file, []
        with self._source(file, options) as source:
            declared = self._remembered(
                file.sha256, lambda: declared_requirements(source().project, _label(file))
            )
            file, notes = self._locking(declared, file, options)
            try:
                further = self._remembered(
                    _key(file, options), lambda: self._further(declared, file, options, source)
                )
            except BuildFailed:  # `wheel` fails in the same way, and these are the tools to blame
                return file, notes
        if not further:
            return file, notes
        return self._locking([*declared, *further], file, options)

    def wheel(self, file: LockedFile, options: BuildOptions) -> Wheel:
        """The wheel of a locked source, if what this machine builds can serve the target."""
        with self._source(file, options) as source:
            wheel = self._stored(file, options, source, check=None)
        _check_fit(file, wheel, options)
        return wheel

    def _further(
        self, declared: Sequence[str], file: LockedFile, options: BuildOptions, source: Source
    ) -> list[str]:
        """What the back end asks for once it runs. If it has all that, the build goes on."""
        further: list[str] = []

        def check(asked: list[str]) -> None:
            further.extend(asked)
            if asked and self._locking([*declared, *asked], file, options)[0] != file:
                raise _LacksTools

        with suppress(_LacksTools):
            self._stored(file, options, source, check)
        return further

    def _stored(
        self,
        file: LockedFile,
        options: BuildOptions,
        source: Source,
        check: CheckTools | None,
    ) -> Wheel:
        key = _key(file, options)

        def make(into: Path) -> None:
            if source().project.suffix == ".whl":
                shutil.copy(source().project, into)
            else:
                self._builder.build(self._build_of(file, source(), options), into, check)

        def get() -> Wheel:
            folder = self._store.get("wheels", key, make, lambda into: any(into.glob("*.whl")))
            return _read_wheel(next(folder.glob("*.whl")))

        return self._made.get(key, get)

    def _remembered(self, key: str, find: Callable[[], list[str]]) -> list[str]:
        def recall_or_find() -> list[str]:
            requirements = self._store.recall("build-requirements", key, list[str])
            if requirements is None:
                requirements = find()
                self._store.remember("build-requirements", key, requirements)
            return requirements

        return self._requirements.get(key, recall_or_find)

    def _locking(
        self, requirements: Sequence[str], file: LockedFile, options: BuildOptions
    ) -> tuple[LockedFile, list[str]]:
        if not requirements:
            return replace(file, build_tools=()), []
        python, host = self._interpreters.host_twin(options.interpreter, options.target)
        blank = Request(
            interpreter=python,
            target=host,
            as_of=(options.day or "today") if options.is_day_named else "release",
            committed=None if options.is_day_named else options.day and add_days(options.day, -1),
            constraints=dict(options.held_tools.get(file.name, {})),
            indexes=options.indexes,
        )
        subject = f"the build tools of {_label(file)}"
        try:
            tools = self._resolve(request_for_tools(requirements, blank))
        except Unbuildable as error:  # even a conflict, which is none among the cell's packages
            reason = f"{subject} cannot be had: {error}"
            raise Unbuildable(reason, transient=error.transient, detail=error.detail) from None
        notes = [f"{subject}: {note}" for note in tools.notes]
        return replace(file, build_tools=tools.lock.files), notes

    @contextmanager
    def _source(self, file: LockedFile, options: BuildOptions) -> Iterator[Source]:
        with ExitStack() as held:

            @cache
            def lay_out() -> Tree:
                scratch = held.enter_context(self._store.scratch())
                return self._wheels.source(file, options.indexes, scratch / "source")

            yield lay_out

    def _build_of(self, file: LockedFile, source: Tree, options: BuildOptions) -> Build:
        return Build(
            package=file.name,
            label=_label(file),
            tree=source.root,
            project=source.project,
            conda=self._conda_prefix(options),
            python=self._interpreters.for_host(options.interpreter, options.target),
            tools=[self._wheels.download(tool, options.indexes) for tool in file.build_tools],
            trusted=options.trusted,
            is_own=options.trusted or self._wheels.is_merged(file),
        )

    def _conda_prefix(self, options: BuildOptions) -> Path | None:
        """The cell's conda packages alone, since its environment waits for this very build."""
        lock = options.conda
        if lock is None or lock.target != machine.host():
            return None

        def create(folder: Path) -> None:
            python = laid_out(lock.interpreter, folder, lock.target)
            self._prefixes.create(
                Environment(lock, folder, python, python, str, Once()), options.channels
            )

        return self._store.get("tools", digest("conda", lock.conda), create)
