"""From a cell to the request that decides its lock."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from harness.envs.cuda import Selection
from harness.envs.index import File, stable
from harness.envs.releases import Fit, of_version
from harness.envs.request import Request
from harness.envs.supplies import Supplies
from harness.errors import Unbuildable
from harness.model.axes import PACKAGES, package_name, packages_of
from harness.model.case import Cell
from harness.model.cuda import CudaTable
from harness.model.lock import Target
from harness.model.pythons import is_path, minor_of
from harness.model.wants import parse_want


def extras_of(cell: Cell) -> dict[str, str]:
    return {
        package_name(axis): axis[axis.index("[") :]
        for axis in cell.axes
        if axis.startswith(PACKAGES) and "[" in axis
    }


def _day(cell: Cell) -> str:
    kinds = {parse_want(value).kind for value in packages_of(cell.axes).values()}
    day = cell.axes.get("as_of", "release")
    return "today" if day == "release" and ("latest" in kinds or "pin" not in kinds) else day


def _is_on_base_day(cell: Cell) -> bool:
    base, day = cell.case.base, _day(cell)
    if cell.axes.get("as_of", "release") != base.get("as_of", "release"):
        return False
    return day[0].isdigit() or packages_of(cell.axes) == packages_of(base)


@dataclass(frozen=True)
class Requests:
    supplies: Supplies
    cuda: Callable[[], CudaTable]
    pre: bool = False

    def for_cell(self, cell: Cell, target: Target) -> tuple[Request, list[str]]:
        """The request, and notes on how it departs from the axes."""
        case, values, day = cell.case, packages_of(cell.axes), _day(cell)
        notes: list[str] = []
        latest = {
            name: self._latest(cell, name, day, notes)
            for name, value in values.items()
            if value == "latest"
        }
        python = cell.axes["python"]
        if is_path(python):
            python = os.path.abspath(case.folder / os.path.expanduser(python))
        elif (
            latest
            and cell.python_may_rise
            and (risen := self._risen(cell, latest, target)) != python
        ):
            notes.append(f"Python {risen} is used: the newest release no longer supports {python}")
            python = risen
        values |= {name: files[0].version for name, files in latest.items()}
        local = [
            name for name, value in values.items() if parse_want(value).kind in ("path", "git")
        ]
        request = Request(
            interpreter=self.supplies.interpreters.choose(python, target),
            target=target,
            installer=cell.axes.get("installer", "uv"),
            as_of=day,
            wants={name: value for name, value in values.items() if name not in local},
            extras=extras_of(cell),
            local=tuple(
                self.supplies.wheels.identify(name, values[name], case.folder) for name in local
            ),
            indexes=case.indexes,
            build=case.build,
            trusted=case.trusted,
            pre=self.pre and bool(latest),
        )
        if _is_on_base_day(cell):
            firm = packages_of(cell.axes) == packages_of(case.base)
            request = replace(request, constraints=dict(case.constraints), firm_constraints=firm)
        if "cuda" in cell.axes:
            selection = Selection(self.supplies.index, self.cuda(), request, cell.axes["cuda"])
            request = selection.apply()
            notes += selection.notes
        return request, notes

    def _latest(self, cell: Cell, name: str, day: str, notes: list[str]) -> list[File]:
        listed = name
        if "cuda" in cell.axes and (
            family := self.cuda().family(name)
        ):  # PyPI need not have the newest GPU build
            listed = family[0].cpu_package or name
        files = self.supplies.index.newest(listed, cell.case.indexes, notes.append)
        versions = stable(
            (file for file in files if not day[0].isdigit() or (file.day or "") <= day),
            pre=self.pre,
        )
        if not versions:
            raise Unbuildable(
                f"{name} has no stable release" if files else f"no index has a package named {name}"
            )
        return of_version(files, str(versions[-1]))

    def _risen(self, cell: Cell, latest: dict[str, list[File]], target: Target) -> str:
        def fits(python: str) -> bool:
            full = python if python.count(".") == 2 else f"{python}.99"
            return all(
                Fit(full, target, cell.case.build).usable(name, files)
                for name, files in latest.items()
            )

        own = cell.axes["python"]
        if fits(own):
            return own
        later = (
            minor
            for minor in self.supplies.interpreters.minors(target)
            if int(minor[2:]) > int(minor_of(own)[2:])
        )
        return next(filter(fits, later), own)
