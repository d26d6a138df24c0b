"""Solving one request for one day. uv solves; each of its refusals loosens the next try."""

from __future__ import annotations

import urllib.parse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from harness.envs.conda.interpreters import Interpreters
from harness.envs.conflict import Conflict
from harness.envs.pypi.build.source_builds import BuildOptions, SourceBuilds, Wheel
from harness.envs.pypi.build.wheels import Wheels
from harness.envs.pypi.index import tags
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File, of_version, version_in
from harness.envs.pypi.resolve.problem import Problem
from harness.envs.pypi.resolve.request import Request
from harness.envs.pypi.uv.command import Solution, Uv
from harness.envs.pypi.uv.errors import NeedsBuild
from harness.errors import BuildFailed, Unbuildable
from harness.model.case.package_spec import parse_package_spec
from harness.model.results.lock import DEFAULT_INDEX, Lock, LockedFile, Resolution, digest
from harness.record import Record, replace
from harness.store.core import Store
from harness.system import machine

# uv starts the Python of `_refusing_builds` twice: in the folder with this file, to ask it its
# version; and in a source tree, to build it. The second must die before the tree's code runs.
_MARK = ".repro-resolve"
_REFUSE = f"import os; os.path.exists('{_MARK}') or os._exit(9)\n"


class Solved(Record, frozen=True):
    """A resolution, and whether it may be kept for good."""

    resolution: Resolution
    lacks_upload_times: bool = False  # so a later upload could change it, whatever its day
    is_partial: bool = False  # a build failed, so what that package requires is not in the lock


def _pins(values: Mapping[str, str]) -> list[str]:
    return [name for name, value in values.items() if parse_package_spec(value).kind == "pin"]


def _filename(wheel: dict[str, Any]) -> str:
    """The name of a wheel in a pylock.toml."""
    if name := wheel.get("name"):
        return str(name)
    place = urllib.parse.unquote(wheel.get("url") or wheel["path"])
    return place.rpartition("/")[2]


class Solver:
    """Solves one request for one day, with uv."""

    def __init__(
        self,
        store: Store,
        index: Index,
        uv: Uv,
        interpreters: Interpreters,
        wheels: Wheels,
        builds: SourceBuilds,
    ) -> None:
        self._store = store
        self._index = index
        self._uv = uv
        self._interpreters = interpreters
        self._wheels = wheels
        self._builds = builds

    def solve(self, request: Request, day: str | None) -> Solved:
        solving = _Solving(self._index, self._wheels, self._builds, request, day)
        while True:
            try:
                solved = solving.accept(self._compile(solving.problem))
            except (Conflict, NeedsBuild) as refusal:
                if not solving.loosen(refusal):
                    solving.doubt(refusal)
                    raise
            else:
                if solved:
                    return solved

    def _compile(self, problem: Problem) -> Solution:
        python = self._refusing_builds(problem.request)
        with self._store.scratch() as folder:
            (folder / _MARK).touch()
            words = [*problem.write(folder), "--no-build-isolation", "-p", str(python)]
            config = self._uv.configure(
                folder, problem.request.indexes, problem.offered_files, problem.metadata
            )
            return self._uv.compile(words, config, problem.wanted, is_past=problem.is_past)

    def _refusing_builds(self, request: Request) -> Path:
        """An environment in which a build that uv starts dies at once: ours are in the sandbox."""
        python = self._interpreters.for_host(request.interpreter, request.target)

        def build(folder: Path) -> None:
            self._uv.make_venv(python.program, folder)
            site = next(folder.glob("**/site-packages"))
            (site / "refuse.pth").write_text(_REFUSE)

        def is_intact(folder: Path) -> bool:
            return any(folder.glob("**/site-packages/refuse.pth"))

        key = f"solve-{digest(str(python.program))}"
        return self._store.get("probes", key, build, is_intact)


class _Solving:
    """The tries of one request. A method that gives a bool says whether it changed the problem."""

    def __init__(
        self, index: Index, wheels: Wheels, builds: SourceBuilds, request: Request, day: str | None
    ) -> None:
        self._index = index
        self._builds = builds
        self._wheels = wheels
        self._request = request
        self._options = BuildOptions(
            request.interpreter,
            request.target,
            request.indexes,
            request.trusted,
            day,
            request.build_tools,
            request.conda,
            request.channels,
            is_day_named=not request.committed,
        )
        self._pins = _pins(request.wants)
        self._notes: list[str] = []
        self._build_notes: dict[str, list[str]] = {}  # by the source's hash
        self._failed: set[str] = set()  # the hashes of sources that do not build
        self._local: dict[str, LockedFile] = {}
        local_wheels = {}
        for file in request.local:
            file, wheel = self._build(file)
            if wheel:
                file = replace(file, version=wheel.version, filename=wheel.path.name)
                local_wheels[file.name] = wheel
            self._local[file.name] = file
        constraints = dict(request.constraints)
        for name in (*self._pins, *self._local, *request.supplied):
            constraints.pop(name, None)
        self.problem = Problem(
            request,
            day,
            local=local_wheels,
            constraints=constraints,
            seeds=list(filter(self._is_added, request.seeds)),
            undated={*self._pins, *_pins(constraints), *request.undated},
            offered=dict(request.offered),
            supplied=dict(request.supplied),
        )

    def _build(self, file: LockedFile) -> tuple[LockedFile, Wheel | None]:
        """A source with its build tools, and its wheel.

        Where the install is the experiment, a build that fails is locked all the same, so that a
        search can compare its tools. It has no wheel.
        """
        file, self._build_notes[file.sha256] = self._builds.with_tools(file, self._options)
        try:
            return file, self._builds.wheel(file, self._options)
        except BuildFailed:
            if not self._request.tests_install:
                raise
        self._failed.add(file.sha256)
        return file, None

    def _is_added(self, seed: str) -> bool:
        request = self._request
        if seed in request.wants or seed in self._local:
            return False
        return not self._index.lacks(seed, request.indexes)

    def _files(self, name: str, *, fresh: bool = False) -> list[File]:
        if offered := self.problem.offered.get(name):
            return list(offered)
        return self._index.files(name, self._request.indexes, fresh=fresh)

    def accept(self, solution: Solution) -> Solved | None:
        """uv's answer as a lock. None if it cannot stand, and the problem was changed."""
        if self._look_further(solution.passed_over):
            return None
        if self._undate(filter(self._has_no_upload_times, solution.passed_over)):
            return None
        needed = [one for one in solution.packages if one["name"] not in self.problem.supplied]
        files = list(map(self._locked, needed))
        if None in files:
            return None
        request = self._request
        by_name = {file.name: file for file in files if file} | self._local
        in_order = [by_name[name] for name in sorted(by_name)]
        notes = list(self._notes)
        for file in in_order:
            notes += self._build_notes.get(file.sha256, ())
        resolution = Resolution(
            Lock(request.interpreter, request.target, request.installer, tuple(in_order)),
            as_of=self.problem.day or machine.today(),
            notes=tuple(notes),
            forced=tuple(sorted(self.problem.forced)),
        )
        is_partial = any(file.sha256 in self._failed for file in in_order)
        return Solved(resolution, self.problem.lacks_upload_times, is_partial)

    def _has_no_upload_times(self, name: str) -> bool:
        return not any(file.day for file in self._files(name))

    def _locked(self, package: dict[str, Any]) -> LockedFile | None:
        """None if the package cannot stay at this version."""
        name = package["name"]
        if name in self._local:
            return self._local[name]
        if wheel := self._best_wheel(package.get("wheels", ())):
            return self._locked_wheel(name, package["version"], wheel)
        if "sdist" not in package:
            fix = "Give it as a package value instead"
            raise Unbuildable(f"{name} is required from an address. {fix}")
        return self._from_source(name, package["version"])

    def _best_wheel(self, wheels: Iterable[dict[str, Any]]) -> dict[str, Any] | None:
        """Of equally good ones the last, which has the highest build number."""
        by_rank = {}
        for wheel in wheels:
            rank = tags.rank(
                _filename(wheel), self._request.interpreter.version, self._request.target
            )
            if rank is not None:
                by_rank[rank] = wheel
        return by_rank[min(by_rank)] if by_rank else None

    def _locked_wheel(self, name: str, version: str, wheel: dict[str, Any]) -> LockedFile:
        filename = _filename(wheel)
        sha256 = wheel.get("hashes", {}).get("sha256")
        may_be_from_elsewhere = (
            self._request.indexes or self._index.settings.extra or name in self.problem.offered
        )
        if sha256 and not may_be_from_elsewhere:  # which spares reading its page again
            return LockedFile(name, version, filename, sha256)
        listed = self._listed(name, filename, sha256)
        return LockedFile(
            name,
            version=version_in(filename, name) or version,
            filename=filename,
            sha256=sha256 or self._wheels.sha256(listed, self._request.indexes),
            index=listed.index,
        )

    def _listed(self, name: str, filename: str, sha256: str | None) -> File:
        for fresh in (False, True):  # uv may have seen a release that the kept page lacks
            for file in self._files(name, fresh=fresh):
                hashes_differ = sha256 and file.sha256 and sha256 != file.sha256
                if file.filename == filename and not hashes_differ:
                    return file
        return self._index.locate(name, filename, DEFAULT_INDEX)

    def _from_source(self, name: str, version: str) -> LockedFile | None:
        """Builds a release that has no fitting wheel, or else rules out the package's archives."""
        release = of_version(self._files(name, fresh=True), version)
        archives = [file for file in self._request.fit.usable(name, release) if not file.is_wheel]
        if archives and (locked := self._try_to_build(name, version, archives[0])):
            return locked
        if name in self.problem.wheels_only:
            raise Unbuildable(self._request.fit.why_not(name, version, self._files(name)))
        self.problem.wheels_only.add(name)
        return None

    def _try_to_build(self, name: str, version: str, archive: File) -> LockedFile | None:
        """None if the build fails, and another release's wheel may do instead."""
        sha256 = self._wheels.sha256(archive, self._request.indexes)
        locked = LockedFile(name, version, archive.filename, sha256, archive.index)
        try:
            locked, self.problem.built[name, version] = self._build(locked)
        except Unbuildable as error:
            if error.transient or name in self._pins or self._request.tests_install:
                raise
            if not any(file.is_wheel for file in self._files(name)):
                raise
            self._notes.append(f"{name} is taken as a wheel, since {error}")
            return None
        return locked

    def loosen(self, refusal: Conflict | NeedsBuild) -> bool:
        if isinstance(refusal, NeedsBuild):
            if (refusal.name, refusal.version) in self.problem.built:
                return False
            self._from_source(refusal.name, refusal.version)
            return True
        # uv takes a refusal or a notice of maintenance for an absence. Asking again raises that.
        for name in (*refusal.missing, *refusal.missing_pins):
            self._index.check_is_up(name, self._request.indexes)
        return (
            self._look_further(refusal.missing)
            or self._leave_out_a_seed(refusal)
            or self._undate(refusal.involved_among(refusal.undated))
            or self._replace_a_supplied(refusal)
            or self._give_way(refusal)
        )

    def doubt(self, refusal: Conflict | NeedsBuild) -> None:
        """Raises a passing fault if uv missed a pinned release that the index has just listed."""
        for name in refusal.missing_pins if isinstance(refusal, Conflict) else ():
            if name in self._pins and self._is_usable_pin(name, self._request.wants[name]):
                reason = f"the index listed {name} {self._request.wants[name]}, and then did not"
                raise Unbuildable(f"{reason}. Run again.", transient=True, detail=refusal.detail)

    def _replace_a_supplied(self, conflict: Conflict) -> bool:
        """One that another package rules out goes before one that rules another out."""
        involved = conflict.involved_among(self.problem.supplied)
        ruled_out = {demand.on for demand in conflict.demands if demand.specifier}
        for name in sorted(involved, key=lambda name: name not in ruled_out):
            if not self.problem.supplied[name].is_pinned:
                del self.problem.supplied[name]
                return True
            if name not in self.problem.forced:
                self.problem.forced.add(name)
                return True
        return False

    def _look_further(self, names: Iterable[str]) -> bool:
        """Offers uv a package that it could not see, from a place that it was not told of."""
        for name in names:
            files = self._index.files(name, self._request.indexes, fresh=True)
            is_in_an_index = files and files != self._index.linked(name)
            if is_in_an_index or name in self.problem.offered:
                continue
            if found := self._at_the_makers(name) or files:
                self.problem.offered[name] = tuple(found)
                return True
        return False

    def _at_the_makers(self, name: str) -> list[File]:
        """A package's files in the indexes that the request's frameworks come from."""
        makers = {file.index for files in self._request.offered.values() for file in files}
        return [file for maker in makers for file in self._index.page(maker, name)]

    def _leave_out_a_seed(self, conflict: Conflict) -> bool:
        for name in conflict.involved_among(self.problem.seeds):
            exists = bool(self._files(name))
            if exists and name not in conflict.missing:
                continue
            self.problem.seeds.remove(name)
            if exists:
                self._notes.append(f"{name} is left out: none fits the cell's day")
            return True
        return False

    def _undate(self, names: Iterable[str]) -> bool:
        """Frees from the day a package that it hid only because its files have no upload times."""
        if not self.problem.day:
            return False
        for name in sorted(set(names) - self.problem.undated):
            indexes = {file.index for file in self._files(name) if not file.day}
            if DEFAULT_INDEX in indexes and self._request.as_of != "release":
                problem = f"the index gives no upload times for {name}, which as_of needs"
                fix = "Use an index that has them, or as_of: today"
                raise Unbuildable(f"{problem}. {fix}", transient=True)
            if indexes:
                self.problem.undated.add(name)
                self.problem.lacks_upload_times = True
                self._notes.append(f"{name} is not dated: its index gives no upload times")
                return True
        return False

    def _give_way(self, conflict: Conflict) -> bool:
        """Constraints give way to pins, and declared requirements to both."""
        for demand in conflict.demands:
            if demand.extras:
                self.problem.demanded_extras.setdefault(demand.on, set()).add(demand.extras)
        for name in conflict.involved_among(self.problem.constraints):
            if self._force_or_drop_constraint(name):
                return True
        if self._request.tests_install:
            return False
        forcible = {*self._pins, *self._local}
        if self._request.may_force is not None:
            forcible &= set(self._request.may_force)
        further = set(conflict.involved_among(forcible)) - self.problem.forced
        self.problem.forced |= further
        return bool(further)

    def _force_or_drop_constraint(self, name: str) -> bool:
        problem = self.problem
        value = problem.constraints[name]
        exists = self._is_usable_pin(name, value)
        if exists and self._request.firm_constraints:
            if name in problem.forced:
                return False
            problem.forced.add(name)
            return True
        why = "the other packages rule it out" if exists else "no file of it fits the cell"
        self._notes.append(f"the constraint {name} {value} is dropped: {why}")
        del problem.constraints[name]
        if name not in self._request.undated:
            problem.undated.discard(name)
        return True

    def _is_usable_pin(self, name: str, value: str) -> bool:
        spec = parse_package_spec(value)
        if spec.kind != "pin":
            return False
        return bool(self._request.fit.usable(name, of_version(self._files(name), spec.text)))
