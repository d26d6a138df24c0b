"""Solving for an interpreter alone, and for an environment as it could be had on a day."""

from __future__ import annotations

from collections.abc import Sequence

import rattler
from rattler import RepoDataRecord as Record
from rattler.exceptions import SolverError

from harness.envs.conda.process.catalogue import Catalogue, day_of, is_cpython
from harness.envs.conda.protocol import FindPython, Pythons, Solution, Solve
from harness.model.case.pythons import is_free_threaded, number_of

_MOST_PYTHONS_TRIED = 12


async def find_python(query: FindPython) -> Pythons:
    catalogue = Catalogue(query.source)
    free_threaded = is_free_threaded(query.version)
    records = await catalogue.records(["python"])
    pythons = [record for record in records if is_cpython(record, free_threaded=free_threaded)]
    pythons.sort(key=lambda record: (record.version, record.build_number), reverse=True)
    versions = list(dict.fromkeys(str(python.version) for python in pythons))

    wanted = number_of(query.version) + "."  # with the dot, so that 3.1 does not take 3.10
    fitting = [python for python in pythons if f"{python.version}.".startswith(wanted)]
    for python in fitting[:_MOST_PYTHONS_TRIED]:
        try:
            records = await rattler.solve(
                list(query.source.channels.values()),
                [f"python =={python.version} {python.build}"],
                catalogue.gateway,
                catalogue.subdirs,
                virtual_packages=catalogue.virtual_packages,
                channel_relations="disabled",
            )
        except SolverError:
            continue
        return Pythons(versions, catalogue.all_locked(records))
    return Pythons(versions, ())


async def solve(query: Solve) -> Solution:
    catalogue = Catalogue(query.source)
    specs = [f"python {number_of(query.python)}.*", *query.specs]
    optional = [spec for alternatives in query.optional for spec in alternatives]
    names = {spec.split()[0] for spec in (*specs, *optional)}
    solver = _DatedSolver(catalogue, query, await catalogue.records(names, recursive=True))
    try:
        day = await solver.first_day(specs)
    except SolverError as error:
        return Solution(conflict=str(error))

    left_out = []
    for alternatives in query.optional:
        for spec in alternatives:
            if await solver.can_solve([*specs, spec], day):
                specs.append(spec)
                break
            left_out.append(spec)
    files = catalogue.all_locked(await solver.solve(specs, day))
    return Solution(files, day, left_out=tuple(left_out))


class _DatedSolver:
    """Solves as on a given day.

    It hides later records itself, since rattler's `exclude_newer` would hide a pin's too.
    """

    def __init__(self, catalogue: Catalogue, query: Solve, records: Sequence[Record]) -> None:
        self._catalogue = catalogue
        self._day = query.day
        self._favoured: list[Record] = []
        self._dated: list[tuple[str, Record]] = []  # the empty day comes before any other

        free_threaded = is_free_threaded(query.python)
        favoured = {(file.filename, file.subdir) for file in query.favoured}
        undated = {spec.split()[0]: rattler.MatchSpec(spec) for spec in query.undated}
        for record in records:
            name = record.name.normalized
            if name == "python" and not is_cpython(record, free_threaded=free_threaded):
                continue
            is_exempt = name in undated and undated[name].matches(record)
            if (record.file_name, str(record.subdir)) in favoured:
                self._favoured.append(record)
                is_exempt = True
            self._dated.append(("" if is_exempt else day_of(record) or "", record))

    async def solve(self, specs: Sequence[str], day: str | None) -> list[Record]:
        visible = [record for made, record in self._dated if day is None or made <= day]
        return await rattler.solve(
            [],
            specs,
            self._catalogue.gateway,
            self._catalogue.subdirs,
            locked_packages=self._favoured,
            additional_packages=visible,
            virtual_packages=self._catalogue.virtual_packages,
        )

    async def can_solve(self, specs: Sequence[str], day: str | None) -> bool:
        try:
            await self.solve(specs, day)
        except SolverError:
            return False
        return True

    async def first_day(self, specs: Sequence[str]) -> str | None:
        """The query's day, or else the first later one that works. Raises if none does."""
        if self._day and await self.can_solve(specs, self._day):
            return self._day
        await self.solve(specs, day=None)
        if self._day is None:
            return None
        later = sorted({made for made, _ in self._dated if made > self._day})
        while len(later) > 1:
            middle = (len(later) - 1) // 2
            works = await self.can_solve(specs, later[middle])
            later = later[: middle + 1] if works else later[middle + 1 :]
        return later[0]
