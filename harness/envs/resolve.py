"""From a request to a lock: checking its pins, choosing its day, and remembering the answer."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from harness.envs.index import File
from harness.envs.releases import of_version
from harness.envs.request import Request
from harness.envs.solve import Solve
from harness.envs.supplies import Supplies
from harness.errors import Conflict, Unbuildable
from harness.model.days import add_days
from harness.model.lock import DEFAULT_INDEX, Resolution, digest
from harness.model.redaction import redact
from harness.model.wants import parse_want
from harness.system import machine
from harness.system.once import Once

_RULES = 2  # raised when the same request would now give another lock


class Resolver:
    def __init__(self, supplies: Supplies) -> None:
        self._supplies = supplies
        self._resolved: Once[Resolution] = Once()

    def resolve(self, request: Request) -> Resolution:
        key = digest(
            _RULES, redact(msgspec.json.encode([request, self._supplies.index.settings]).decode())
        )
        return self._resolved.get(key, lambda: self._remembered(request, key))

    def _recall(self, kind: str, key: str) -> Resolution | None:
        """A lock counts only once it has been built: until then it may rest on a wrong page or file."""
        store = self._supplies.store
        found = store.recall(kind, key, Resolution)
        return found if found and store.recall("proven", found.lock.id, bool) else None

    def _remembered(self, request: Request, key: str) -> Resolution:
        """A past day does not change, so its lock needs no network. Today's is the last resort when there is none."""
        if settled := self._recall("locks", key):
            return settled
        try:
            resolution = self._resolve(request)
        except Unbuildable as error:
            if error.transient and (last := self._recall("last-locks", key)):
                return replace(
                    last,
                    notes=(
                        *last.notes,
                        f"the index is out of reach; this is the lock of {last.as_of}",
                    ),
                )
            raise
        is_settled = resolution.as_of < machine.today() and not request.undated
        is_settled &= not any("is not dated" in note for note in resolution.notes)
        self._supplies.store.remember("locks" if is_settled else "last-locks", key, resolution)
        return resolution

    def _pinned_files(self, request: Request) -> Iterator[list[File]]:
        """The usable files of each exact pin. Raises at once for one that has none."""
        index = self._supplies.index
        for name, value in request.wants.items():
            want = parse_want(value)
            if want.kind != "pin":
                continue
            if (
                name in request.offered
            ):  # makers' indexes have no dates, but the same release on the default one has
                twins = index.page(DEFAULT_INDEX, name)
                yield of_version(twins, want.text.partition("+")[0].partition(".post")[0])
                continue
            for fresh in (False, True):
                files = index.files(name, request.indexes, fresh=fresh)
                if usable := request.fit.usable(name, of_version(files, want.text)):
                    yield usable
                    break
            else:
                raise Unbuildable(request.fit.why_not(name, want.text, files))

    def _resolve(self, request: Request) -> Resolution:
        uploads = [
            min((file.day for file in files if file.day), default="")
            for files in self._pinned_files(request)
        ]
        day = None if request.as_of == "today" else request.as_of
        notes: tuple[str, ...] = ()
        if day == "release":
            day = add_days(max(uploads), 1) if any(uploads) else None
            notes = (
                ("the index gives no upload times, so the other packages are today's",)
                if uploads and not day
                else ()
            )
        if day and day >= machine.today():
            day = None
        try:
            resolution = Solve(self._supplies, request, day).run()
        except Conflict:
            if not day:
                raise
            resolution = self._first_later_day(request, day)
            notes = (f"nothing fits on {day}; {resolution.as_of} is the first day that works",)
        return replace(resolution, notes=(*notes, *resolution.notes))

    def _first_later_day(self, request: Request, day: str) -> Resolution:
        best = Solve(self._supplies, request, None).run()
        fails, works = 0, (dt.date.fromisoformat(machine.today()) - dt.date.fromisoformat(day)).days
        while works - fails > 1:
            middle = (fails + works) // 2
            try:
                best, works = Solve(self._supplies, request, add_days(day, middle)).run(), middle
            except Unbuildable as error:
                if error.transient:
                    raise
                fails = middle
        return best
