"""From a request to a lock: checking its pins, choosing its day, and caching the answer."""

from __future__ import annotations

import datetime as dt
from contextlib import suppress

import msgspec

from harness.envs.conflict import Conflict
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File, first_upload, of_version
from harness.envs.pypi.resolve.request import Request, named_day
from harness.envs.pypi.resolve.solver import Solved, Solver
from harness.errors import Unbuildable
from harness.model.case.days import add_days
from harness.model.case.package_spec import parse_package_spec
from harness.model.results.lock import DEFAULT_INDEX, Lock, Resolution, digest
from harness.model.text.redaction import redact
from harness.record import replace
from harness.store.core import Store
from harness.system import machine
from harness.system.once import Once

_RULES = 5  # raised when the same request would now give another lock


class MissingPin(Unbuildable):
    """The indexes have no file of a release that fits the cell."""


def _with_first_note(solved: Solved, note: str) -> Solved:
    resolution = replace(solved.resolution, notes=(note, *solved.resolution.notes))
    return replace(solved, resolution=resolution)


class Resolver:
    """Turns requests into locks, and caches them."""

    def __init__(self, store: Store, index: Index, solver: Solver, lock_age: float) -> None:
        self._lock_age = lock_age
        self._store = store
        self._index = index
        self._solver = solver
        self._resolved: Once[Resolution] = Once()

    def resolve(self, request: Request) -> Resolution:
        question = msgspec.json.encode([request, self._index.settings]).decode()
        key = digest(_RULES, redact(question))
        return self._resolved.get(key, lambda: self._cached_or_solved(request, key))

    def confirm(self, lock: Lock) -> None:
        """Records that a lock has installed.

        A cached lock counts only once it has installed: it may rest on a wrong page or file.
        """
        if not self._is_confirmed(lock):
            self._store.remember("proven", lock.id, True)

    def release_day(self, request: Request) -> str | None:
        """The day after the newest of the pins that the indexes have."""
        days = []
        for name, value in request.wants.items():
            with suppress(MissingPin):
                days += self._pins_uploads(replace(request, wants={name: value}))
        newest = max(filter(None, days), default=None)
        return newest and add_days(newest, 1)

    def _is_confirmed(self, lock: Lock) -> bool:
        return bool(self._store.recall("proven", lock.id, bool))

    def _recall(self, kind: str, key: str, max_age: float | None = None) -> Resolution | None:
        found = self._store.recall(kind, key, Resolution, max_age)
        if found and self._is_confirmed(found.lock):
            return found
        return None

    def _cached_or_solved(self, request: Request, key: str) -> Resolution:
        """A past day does not change, so its lock needs no network. Others serve in an outage."""
        if final := self._recall("locks", key):
            return final
        if self._lock_age and (recent := self._recall("last-locks", key, self._lock_age)):
            return recent
        try:
            solved = self._solve(request)
        except Unbuildable as error:
            if error.transient and (last := self._recall("last-locks", key)):
                note = f"the index is out of reach; this is the lock of {last.as_of}"
                return replace(last, notes=(*last.notes, note))
            raise
        if solved.is_partial:
            return solved.resolution
        is_past = solved.resolution.as_of < machine.today()
        is_final = is_past and not request.undated and not solved.lacks_upload_times
        self._store.remember("locks" if is_final else "last-locks", key, solved.resolution)
        return solved.resolution

    def _solve(self, request: Request) -> Solved:
        uploads = self._pins_uploads(request)
        if request.as_of != "release":
            return self._solve_from(request, named_day(request.as_of))
        if newest := max(filter(None, [*uploads, request.committed]), default=None):
            return self._solve_from(request, add_days(newest, 1))
        solved = self._solve_from(request, None)
        if uploads:
            note = "the index gives no upload times, so the other packages are today's"
            return _with_first_note(solved, note)
        return solved

    def _pins_uploads(self, request: Request) -> list[str | None]:
        """The day of each exact pin. Raises at once for one that has no usable file."""
        days = []
        for name, value in request.wants.items():
            spec = parse_package_spec(value)
            if spec.kind == "pin" and name not in request.supplied:
                days.append(first_upload(self._pinned_files(request, name, spec.text)))
        return days

    def _pinned_files(self, request: Request, name: str, version: str) -> list[File]:
        if name in request.offered:
            # A maker's index has no dates, but the default one has the same release, unmarked.
            unmarked = version.partition("+")[0].partition(".post")[0]
            return of_version(self._index.page(DEFAULT_INDEX, name), unmarked)
        for fresh in (False, True):
            files = self._index.files(name, request.indexes, fresh=fresh)
            if usable := request.fit.usable(name, of_version(files, version)):
                return usable
        raise MissingPin(request.fit.why_not(name, version, files))

    def _solve_from(self, request: Request, day: str | None) -> Solved:
        """On this day, or else on the first later one that works."""
        if day is None or day >= machine.today():
            return self._solver.solve(request, None)
        try:
            return self._solver.solve(request, day)
        except Conflict:
            if request.tests_install and named_day(request.as_of):
                raise
            lasting = request.constraints.keys() - request.dated_constraints
            constraints = {name: request.constraints[name] for name in sorted(lasting)}
            solved = self._first_later_day(replace(request, constraints=constraints), day)
        note = f"nothing fits on {day}; {solved.resolution.as_of} is the first day that works"
        return _with_first_note(solved, note)

    def _first_later_day(self, request: Request, day: str) -> Solved:
        """A binary search over the number of days after `day`."""
        best = self._solver.solve(request, None)
        fails = 0
        works = (dt.date.fromisoformat(machine.today()) - dt.date.fromisoformat(day)).days
        while works - fails > 1:
            middle = (fails + works) // 2
            try:
                best = self._solver.solve(request, add_days(day, middle))
                works = middle
            except Unbuildable as error:
                if error.transient:
                    raise
                fails = middle
        return best
