"""From a cell's conda packages to their files: choosing the day, and caching the answer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import msgspec

from harness.envs.conda.protocol import Build, ListBuilds, Solution, Solve, Source
from harness.envs.conda.tool import Rattler
from harness.envs.conflict import Conflict
from harness.errors import Unbuildable
from harness.model.case.conda_spec import CondaSpec, parse_conda_spec
from harness.model.case.days import add_days
from harness.model.case.package_spec import as_version
from harness.model.case.pythons import minor_of
from harness.model.results.lock import CondaFile, digest
from harness.model.text.display import one_line
from harness.model.text.redaction import redact
from harness.record import Record, replace
from harness.store.core import Store
from harness.system import machine
from harness.system.once import Once

_RULES = 1  # raised when the same request would now give other files
_KEPT_SECONDS = 600
_NEIGHBOURS_SHOWN = 4
_TREE_LINES = re.compile(r"[└├│─]")


class CondaRequest(Record, frozen=True, kw_only=True):
    """Everything that decides a cell's conda packages."""

    source: Source
    python: str
    wants: dict[str, str]
    as_of: str  # a day, `release` or `today`
    not_before: str | None = None  # the day that `release` gives the cell's other packages
    favoured: tuple[CondaFile, ...] = ()
    with_pip: bool = True


class Solved(Record, frozen=True):
    """A cell's conda packages, and the day that they are of."""

    files: tuple[CondaFile, ...]
    day: str  # that was asked for, or that `release` stands for
    as_of: str  # the same, or the first later one that works
    notes: tuple[str, ...]


def _key(query: object) -> str:
    return digest(_RULES, redact(msgspec.json.encode(query).decode()))


def _is_of(file: CondaFile, want: CondaSpec) -> bool:
    """Whether it is the version that a pin names. As in conda, 1.2 is 1.2.0."""
    number = as_version(want.version)
    return file.version == want.version or bool(number and number == as_version(file.version))


def _is_stable(version: str) -> bool:
    number = as_version(version)
    is_year_and_letter = re.fullmatch(r"\d{4}[a-z]", version)  # as in tzdata's 2025b
    return not number or not number.is_prerelease or bool(is_year_and_letter)


class CondaResolver:
    """Resolves conda requests, and caches the answers."""

    def __init__(self, store: Store, rattler: Rattler) -> None:
        self._store = store
        self._rattler = rattler
        self._solved: Once[Solved] = Once()
        self._listed: Once[list[Build]] = Once()

    def builds(
        self, source: Source, names: Iterable[str], python: str | None = None
    ) -> list[Build]:
        """Each package's oldest first."""
        query = ListBuilds(source, tuple(sorted(names)), python and minor_of(python))
        key = _key(query)

        def recall_or_ask() -> list[Build]:
            builds = self._store.recall("conda-builds", key, list[Build], _KEPT_SECONDS)
            if not builds:
                builds = self._rattler.ask(query, list[Build], "list conda packages")
                self._store.remember("conda-builds", key, builds)
            return builds

        return self._listed.get(key, recall_or_ask)

    def solve(self, query: Solve) -> Solution:
        """Solves one query. Raises Conflict if there is no solution."""
        solution = self._rattler.ask(query, Solution, "solve for conda packages")
        if solution.conflict:
            said = _TREE_LINES.sub("", solution.conflict.partition("because of:")[2])
            involved = re.findall(r"[\w.+-]+", said)
            raise Conflict(one_line(said, 400), detail=solution.conflict, involved=involved)
        return solution

    def resolve(self, request: CondaRequest) -> Solved:
        key = _key(request)
        return self._solved.get(key, lambda: self._cached_or_solved(request, key))

    def confirm(self, files: Sequence[CondaFile]) -> None:
        """Records that these packages have installed.

        A cached answer counts only once it has installed: the channel may have been wrong.
        """
        if not self._is_confirmed(files):
            self._store.remember("proven", digest(files), True)

    def _is_confirmed(self, files: Sequence[CondaFile]) -> bool:
        return bool(self._store.recall("proven", digest(files), bool))

    def _cached_or_solved(self, request: CondaRequest, key: str) -> Solved:
        """A past day does not change, so its answer needs no network. Others serve in an outage."""
        last = self._store.recall("conda-locks", key, Solved)
        if last and not self._is_confirmed(last.files):
            last = None
        if last and self._store.recall("conda-locks-final", key, bool):
            return last
        try:
            solved = self._solve(request)
        except Unbuildable as error:
            if not (error.transient and last):
                raise
            note = f"the channel is out of reach; these are the conda packages of {last.as_of}"
            return replace(last, notes=(*last.notes, note))
        self._store.remember("conda-locks", key, solved)
        self._store.remember("conda-locks-final", key, solved.as_of < machine.today())
        return solved

    def _solve(self, request: CondaRequest) -> Solved:
        wants = {name: parse_conda_spec(value) for name, value in request.wants.items()}
        day = self._day(request, wants)
        for name, want in wants.items():
            if want.version == "latest":
                wants[name] = CondaSpec(self._latest(request, name, day), want.build)

        specs = {name: want.match_spec(name) for name, want in wants.items()}
        undated = [specs[name] for name, want in wants.items() if want.is_pin]
        if request.python != minor_of(request.python):
            undated.append("python")
        query = Solve(
            request.source,
            request.python,
            tuple(specs.values()),
            day=day,
            undated=tuple(undated),
            favoured=request.favoured,
            optional=(("pip",),) if request.with_pip else (),  # as `conda create` adds it
        )
        solution = self.solve(query)

        notes = []
        if solution.day != day and not request.favoured:
            notes.append(f"no conda packages fit on {day}; {solution.day} is the first that works")
        if solution.left_out:
            notes.append("conda's pip is left out: none fits the cell's day")
        today = machine.today()
        return Solved(solution.files, day or today, solution.day or today, tuple(notes))

    def _day(self, request: CondaRequest, wants: Mapping[str, CondaSpec]) -> str | None:
        """None for today. Raises at once for a pin that the channels lack."""
        day = request.as_of
        if not request.favoured:
            pins = {name: want for name, want in wants.items() if want.is_pin}
            uploads = [self._upload(request, name, want) for name, want in pins.items()]
            if day == "release":
                days = [request.not_before, *(add_days(one, 1) for one in uploads if one)]
                day = max(filter(None, days), default="today")
        return day if day[0].isdigit() and day < machine.today() else None

    def _builds_of(self, request: CondaRequest, name: str) -> list[Build]:
        builds = self.builds(request.source, request.wants, request.python)
        if own := [build for build in builds if build.file.name == name]:
            return own
        problem = f"no channel has a package named {name} for {request.source.subdir}"
        raise Conflict(f"{problem}. Check its spelling, or list its channel under 'channels'")

    def _upload(self, request: CondaRequest, name: str, want: CondaSpec) -> str | None:
        """The day of a pin's first build that fits."""
        builds = self._builds_of(request, name)
        fitting = [build for build in builds if build.fits_python]
        release = [build for build in fitting if _is_of(build.file, want)]
        matching = [one for one in release if fnmatchcase(one.file.build, want.build or "*")]
        if matching:
            return min(filter(None, (build.day for build in matching)), default=None)

        others = [build.file.label for build in release]
        others = others or list(dict.fromkeys(build.file.version for build in fitting))
        cell = f"Python {minor_of(request.python)} on {request.source.subdir}"
        hint = f"the newest that fit: {', '.join(others[-_NEIGHBOURS_SHOWN:])}"
        problem = f"no channel has {name} {want} for {cell}"
        raise Conflict(f"{problem}; {hint if others else 'no build of it fits'}", involved=[name])

    def _latest(self, request: CondaRequest, name: str, day: str | None) -> str:
        for build in reversed(self._builds_of(request, name)):
            was_there = day is None or (build.day or "") <= day
            if was_there and _is_stable(build.file.version):
                return build.file.version
        raise Unbuildable(f"conda's {name} has no stable release")
