"""From a cell to the request that decides its lock."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from harness.envs.conda.interpreters import Interpreters
from harness.envs.pypi.build.wheels import Wheels
from harness.envs.pypi.index import tags
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File, of_version, stable, uploaded_by
from harness.envs.pypi.index.fit import Fit
from harness.envs.pypi.resolve.cuda_builds import CudaSelection
from harness.envs.pypi.resolve.request import Request, named_day
from harness.errors import Unbuildable
from harness.model.case.axis import LEFT_OUT, SEED_PACKAGES, Axis, package_key, packages_of
from harness.model.case.cuda import CudaTable
from harness.model.case.definition import Cell
from harness.model.case.package_spec import as_specifier, parse_package_spec
from harness.model.case.pythons import (
    in_use_on,
    is_free_threaded,
    is_path,
    minor_number,
    newest_patch,
)
from harness.model.results.lock import Interpreter, Target
from harness.record import replace
from harness.system import machine

_FIRST_MINOR_WITHOUT_SETUPTOOLS = 12  # https://docs.python.org/3/library/venv.html


def _seeds(cell: Cell, python: Interpreter) -> tuple[str, ...]:
    """What `venv` would install, less what the cell leaves out."""
    seeds = list(SEED_PACKAGES)
    if minor_number(python.version) >= _FIRST_MINOR_WITHOUT_SETUPTOOLS:
        seeds.remove("setuptools")
    return tuple(name for name in seeds if cell.axes.get(package_key(name)) != LEFT_OUT)


def path_of_python(cell: Cell) -> str:
    return os.path.abspath(cell.case.folder / os.path.expanduser(cell.axes["python"]))


def _extras(cell: Cell) -> dict[str, str]:
    return {axis.name: axis.extras for axis in map(Axis.parse, cell.axes) if axis.extras}


def _as_of(cell: Cell) -> str:
    """`release` needs a pin or a commit to take its day from, and gives way to `latest`."""
    typed = cell.axes.get("as_of", "release")
    kinds = {parse_package_spec(value).kind for value in packages_of(cell.axes).values()}
    if typed == "release" and ("latest" in kinds or not kinds & {"pin", "git"}):
        return "today"
    return typed


def _has_base_packages(cell: Cell) -> bool:
    return packages_of(cell.axes) == packages_of(cell.case.base)


def _is_on_base_day(cell: Cell) -> bool:
    if cell.axes.get("as_of", "release") != cell.case.base.get("as_of", "release"):
        return False
    return named_day(_as_of(cell)) is not None or _has_base_packages(cell)


class Requests:
    """Makes the resolver's request for a cell."""

    def __init__(
        self,
        index: Index,
        interpreters: Interpreters,
        wheels: Wheels,
        cuda_table: Callable[[], CudaTable],
        *,
        pre: bool,
    ) -> None:
        self._index = index
        self._interpreters = interpreters
        self._wheels = wheels
        self._cuda_table = cuda_table
        self._pre = pre

    def for_cell(self, cell: Cell, target: Target) -> tuple[Request, list[str]]:
        """The request, and notes on how it departs from the axes."""
        case = cell.case
        notes: list[str] = []
        wants = {}
        latest = {}
        local = []
        for name, value in packages_of(cell.axes).items():
            if value == "latest":
                latest[name] = self._latest(cell, name, notes)
                wants[name] = latest[name][0].version
            elif parse_package_spec(value).kind in ("path", "git"):
                local.append(self._wheels.identify(name, value, case.folder))
            else:
                wants[name] = value
        python = self._python(cell, latest, target, notes)
        interpreter = self._interpreters.choose(python, target)
        request = Request(
            interpreter=interpreter,
            target=target,
            installer=cell.axes.get("installer", "uv"),
            as_of=_as_of(cell),
            wants=wants,
            extras=_extras(cell),
            local=tuple(local),
            constraints=dict(cell.constraints),
            indexes=case.indexes,
            build=case.build,
            trusted=case.trusted,
            pre=self._pre and bool(latest),
            seeds=_seeds(cell, interpreter),
            tests_install=case.tests_install,
        )
        if request.as_of == "release":
            days = filter(None, map(self._wheels.day_of, local))
            request = replace(request, committed=max(days, default=None))
        if _is_on_base_day(cell):
            firm = _has_base_packages(cell)
            request = replace(
                request,
                constraints={**cell.constraints, **case.constraints},
                firm_constraints=firm,
                dated_constraints=() if firm else tuple(case.constraints),
            )
        if "cuda" in cell.axes:
            selection = CudaSelection(self._index, self._cuda_table(), request, cell.axes["cuda"])
            request = selection.apply()
            notes += selection.notes
        return request, notes

    def _latest(self, cell: Cell, name: str, notes: list[str]) -> list[File]:
        """The files of the newest release of the cell's day."""
        listed_as = name
        if "cuda" in cell.axes and (family := self._cuda_table().family(name)):
            listed_as = family[0].cpu_package or name  # PyPI need not have the newest GPU build
        files = self._index.newest(listed_as, cell.case.indexes, notes.append)
        if not files:
            raise Unbuildable(f"no index has a package named {name}")
        versions = stable(uploaded_by(files, named_day(_as_of(cell))), pre=self._pre)
        if not versions:
            raise Unbuildable(f"{name} has no stable release")
        return of_version(files, str(versions[-1]))

    def _python(
        self, cell: Cell, latest: Mapping[str, list[File]], target: Target, notes: list[str]
    ) -> str:
        """The cell's Python, or the one that its day or its `latest` packages call for."""
        own = cell.axes["python"]
        if is_path(own):
            return path_of_python(cell)
        day = named_day(_as_of(cell))
        if cell.python_is_default and day and (older := self._python_of_day(cell, day, target)):
            notes.append(f"Python {older} is used: {own} was not yet in use on {day}")
            return older

        def fits(python: str) -> bool:
            fit = Fit(newest_patch(python), target, cell.case.build)
            return all(fit.usable(name, files) for name, files in latest.items())

        if not cell.python_may_rise or is_free_threaded(own) or fits(own):
            return own
        for minor in self._interpreters.minors(target):
            if minor_number(minor) > minor_number(own) and fits(minor):
                notes.append(f"Python {minor} is used: the newest release no longer supports {own}")
                return minor
        return own

    def _python_of_day(self, cell: Cell, day: str, target: Target) -> str | None:
        """The newest that people had then and that the packages fit, if the cell's is too new."""
        minors = in_use_on(day)
        was_in_use = minor_number(cell.axes["python"]) <= minor_number(minors[0])
        if was_in_use or minors == in_use_on(machine.today()):
            return None
        for minor in minors:
            fit = Fit(newest_patch(minor), target, cell.case.build)
            if not all(self._fits(cell, name, day, fit) for name in packages_of(cell.axes)):
                continue
            if minor in self._interpreters.minors(target):
                return minor
        return None

    def _fits(self, cell: Cell, name: str, day: str, fit: Fit) -> bool:
        spec = parse_package_spec(packages_of(cell.axes)[name])
        if spec.kind in ("path", "git"):
            filename = os.path.basename(spec.text)
            rank = tags.rank(filename, fit.python, fit.target)
            return rank is not None or not tags.is_wheel(filename)
        files = self._index.files(name, cell.case.indexes)
        if spec.kind == "pin":
            return bool(fit.usable(name, of_version(files, spec.text)))
        versions = fit.versions(name, uploaded_by(files, day))
        if spec.kind == "specifier":
            return any(version in as_specifier(spec.text) for version in versions)
        return bool(versions)
