"""The back end that lays conda packages first, and puts the indexes' packages on top."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property

from harness.envs.backend import Release, Variation
from harness.envs.conda.resolver import CondaRequest, CondaResolver, Solved
from harness.envs.conda.supplied import on_top_of, supplied_by
from harness.envs.conflict import Conflict
from harness.envs.pypi.backend import PypiBackend
from harness.envs.pypi.resolve.request import Request
from harness.envs.pypi.resolve.variations import resolve_varied
from harness.errors import Unbuildable
from harness.model.case.axis import LEFT_OUT, Axis, conda_key, conda_of, package_names
from harness.model.case.conda_spec import parse_conda_spec
from harness.model.case.definition import Case, Cell
from harness.model.case.package_spec import as_version
from harness.model.case.pythons import is_path, minor_number, number_of
from harness.model.results.lock import CondaFile, Interpreter, Lock, LockedFile, Resolution, Target
from harness.record import replace
from harness.system import machine


def _held_conda(variation: Variation) -> dict[str, CondaFile | str]:
    held = {}
    for key, file in (variation.held or {}).items():
        if Axis.parse(key).is_conda and not isinstance(file, LockedFile):
            held[Axis.parse(key).name] = file
    return held


def _own_wants(cell: Cell, variation: Variation) -> dict[str, str]:
    wants = conda_of(cell.axes)
    return {name: wants[name] for name in wants if conda_key(name) not in variation.dropped}


def _loosened(wants: Mapping[str, str], but: str) -> dict[str, str]:
    return {
        name: value if name == but else parse_conda_spec(value).unpinned
        for name, value in wants.items()
    }


class CondaBackend(PypiBackend):
    """The back end that adds conda packages to PyPI's.

    A cell with no conda package is left to the PyPI back end.
    """

    @cached_property
    def conda(self) -> CondaResolver:
        return CondaResolver(self.store, self.rattler)

    def resolve_as_listed(self, cell: Cell, target: Target, variation: Variation) -> Resolution:
        wants = _own_wants(cell, variation) if variation.held is None else _held_conda(variation)
        if not wants:
            return super().resolve_as_listed(cell, target, variation)
        if is_path(cell.axes["python"]):
            raise Unbuildable("conda packages come with conda's Python. Name a version instead")

        request, notes = self.requests.for_cell(cell, target)
        solved = self._solve(cell, request, variation, notes)
        version = next(file.version for file in solved.files if file.name == "python")
        kind = request.interpreter.version.removeprefix(number_of(request.interpreter.version))
        below = Lock(Interpreter(version + kind), target, request.installer, (), conda=solved.files)

        above = self._on_top(below, cell, replace(request, as_of=solved.day), variation)
        return replace(
            above,
            lock=replace(below, files=above.lock.files),
            as_of=max(solved.as_of, above.as_of),
            notes=(*notes, *solved.notes, *above.notes),
        )

    def _solve(self, cell: Cell, pypi: Request, variation: Variation, notes: list[str]) -> Solved:
        cuda = cell.axes.get("cuda", "cpu")
        wants = _own_wants(cell, variation)
        python = pypi.interpreter.minor
        if variation.interpreter or cell.axes["python"].count(".") > 1:
            python = (variation.interpreter or pypi.interpreter).version
        as_of = variation.as_of or cell.axes.get("as_of", "release")
        has_latest = "latest" in (*wants.values(), *cell.axes.values())
        request = CondaRequest(
            source=self.rattler.source(
                pypi.target, cell.case.channels, None if cuda == "cpu" else cuda
            ),
            python=python,
            wants=wants,
            as_of="today" if as_of == "release" and has_latest else as_of,
            with_pip=cell.axes.get("packages.pip") != LEFT_OUT,
        )
        if variation.held is not None:
            return self._solve_holding(request, variation)
        if request.as_of == "release":
            request = replace(request, not_before=self.resolver.release_day(pypi))
        try:
            return self.conda.resolve(request)
        except Conflict:
            changed = Axis.parse(variation.changed or "")
            if changed.is_conda:  # its dependencies and dependents have to move with it
                return self.conda.resolve(replace(request, wants=_loosened(wants, changed.name)))
            if cell.python_may_rise and has_latest and (risen := self._rising(request, notes)):
                return risen
            raise

    def _solve_holding(self, request: CondaRequest, variation: Variation) -> Solved:
        """Exactly the held builds; or, where one thing is changed, those of them that still fit."""
        held = _held_conda(variation)
        files = tuple(file for file in held.values() if isinstance(file, CondaFile))
        exact = {name: one if isinstance(one, str) else one.label for name, one in held.items()}
        request = replace(request, favoured=files, with_pip=False)
        changed = Axis.parse(variation.changed or "")
        try:
            return self.conda.resolve(replace(request, wants=exact))
        except Conflict:
            if not (changed.is_conda or changed.key in ("python", "platform", "image")):
                raise
        needed = {name: exact[name] for name in exact if name in (*request.wants, changed.name)}
        if changed.is_conda:
            needed = _loosened(needed, changed.name)
        else:  # the same versions, in whichever builds fit
            needed = {name: parse_conda_spec(value).version for name, value in needed.items()}
        return self.conda.resolve(replace(request, wants=needed, with_pip="pip" in held))

    def _rising(self, request: CondaRequest, notes: list[str]) -> Solved | None:
        for minor in self.python_minors(machine.host()):
            if minor_number(minor) > minor_number(request.python):
                with suppress(Conflict):
                    solved = self.conda.resolve(replace(request, python=minor))
                    why = f"the newest release no longer supports {request.python}"
                    notes.append(f"Python {minor} is used: {why}")
                    return solved
        return None

    def _on_top(
        self, below: Lock, cell: Cell, request: Request, variation: Variation
    ) -> Resolution:
        held = package_names(variation.held or ())
        asks_for_any = held if variation.held is not None else request.wants or request.local
        if not asks_for_any:
            return Resolution(below, request.as_of)
        supplied = supplied_by(below, cell.case.channels, self.store, self.prefixes)
        # A wheel that a search holds is meant, even where conda has the same version.
        supplied = {name: one for name, one in supplied.items() if name not in held}
        request = on_top_of(
            replace(
                request, interpreter=below.interpreter, conda=below, channels=cell.case.channels
            ),
            supplied,
        )
        found = resolve_varied(self.resolver, self.index, request, variation.on(below.interpreter))
        notes = [
            f"{name} {supplied[name].version} is conda's, which pip would leave in place"
            for name in request.wants
            if name in supplied and name not in found.lock.versions
        ]
        return replace(found, notes=(*found.notes, *notes))

    def confirm(self, lock: Lock) -> None:
        super().confirm(replace(lock, conda=()))
        if lock.conda:
            self.conda.confirm(lock.conda)

    def releases(
        self,
        case: Case,
        package: Axis,
        *,
        fitting: Lock | None = None,
        on_outage: Callable[[str], None] | None = None,
    ) -> list[Release]:
        if not package.is_conda:
            return super().releases(case, package, fitting=fitting, on_outage=on_outage)
        if fitting:
            return self._fitting_builds(case, package.name, fitting)
        days: dict[str, list[str]] = {}
        for target in _targets_of(case):
            source = self.rattler.source(target, case.all_channels)
            for build in self.conda.builds(source, [package.name]):
                days.setdefault(build.file.version, []).extend(filter(None, [build.day]))
        releases = {}
        for text, some in days.items():
            if version := as_version(text):
                releases[version] = Release(version, min(some, default=None))
        return [releases[version] for version in sorted(releases)]

    def _fitting_builds(self, case: Case, name: str, lock: Lock) -> list[Release]:
        source = self.rattler.source_of_lock(lock.conda, lock.target, case.all_channels)
        # All of the lock's are listed at once, since each query costs a process.
        names = {name, *(file.name for file in lock.conda)}
        releases = []
        for build in self.conda.builds(source, names, lock.interpreter.version):
            version = as_version(build.file.version)
            if build.file.name == name and build.fits_python and version:
                releases.append(Release(version, build.day, build=build.file.label))
        return releases

    def address(self, case: Case, file: LockedFile | CondaFile) -> str:
        if isinstance(file, LockedFile):
            return super().address(case, file)
        import rattler  # slow to load, and only an export needs it here

        channel = rattler.Channel(self.rattler.settings.address(file.channel)).base_url
        return f"{channel.rstrip('/')}/{file.subdir}/{file.filename}"


def _targets_of(case: Case) -> list[Target]:
    """A range is expanded before its cells exist, so it covers each platform that they may have."""
    named = {case.base.get("platform"), "windows"}
    for block in case.matrix.blocks:
        named.update(block.axes.get("platform", ()))
    others = sorted(filter(None, named - {machine.PLATFORM}))
    return [machine.host(), *map(machine.typical, others)]
