"""Keeping the store within its size limit, by dropping what was least recently used."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Collection, Iterable
from typing import Protocol

from harness.errors import BadInput
from harness.model.text.sizes import parse_size
from harness.record import Record
from harness.store.core import Entry, Store

DEFAULT_LIMIT = "40GB"
_RESERVE_BYTES = 8 * 2**30  # room for one more framework
_DAY_SECONDS = 86400


class ToolCaches(Protocol):
    """What other programs keep in the store's folder, beside its entries."""

    def forget_parts(self, parts: Collection[str]) -> None:
        """Frees the parts that no entry names any more."""

    def clear_caches(self) -> None:
        """Frees everything. No other harness is at work."""


class Pruned(Record, frozen=True):
    """What a prune did."""

    removed: int  # entries
    freed: int  # bytes
    in_use: int  # entries that were due to go, and stayed


def limit() -> int:
    try:
        return parse_size(os.environ.get("REPRO_CACHE_LIMIT") or DEFAULT_LIMIT)
    except ValueError as error:
        raise BadInput(f"REPRO_CACHE_LIMIT: {error}") from None


def _parts(entries: Iterable[Entry]) -> dict[str, int]:
    parts: dict[str, int] = {}
    for entry in entries:
        parts.update(entry.parts)
    return parts


def size_of(entries: Iterable[Entry]) -> int:
    return sum(_parts(entries).values())


def _is_stale(entry: Entry, unused_days: float | None) -> bool:
    if entry.used is None:
        return True
    return unused_days is not None and entry.used < time.time() - unused_days * _DAY_SECONDS


def prune(
    store: Store, caches: ToolCaches, *, size: int, unused_days: float | None = None
) -> Pruned:
    """Removes entries until the store fits `size`, and any that is unfinished or long unused."""
    entries = store.entries()
    kept = list(entries)
    in_use = 0
    everything = size == 0
    for entry in sorted(entries, key=lambda entry: entry.kind != store.kinds[0]):
        if everything or _is_stale(entry, unused_days) or size_of(kept) > size:
            if store.remove(entry.path):
                kept.remove(entry)
            else:
                in_use += 1
    caches.forget_parts(_parts(entries).keys() - _parts(kept).keys())
    if everything and not in_use and not store.is_shared():
        caches.clear_caches()
        store.forget_everything()
    return Pruned(
        removed=len(entries) - len(kept),
        freed=size_of(entries) - size_of(kept),
        in_use=in_use,
    )


def keep_within_limit(store: Store, caches: ToolCaches) -> None:
    """A disk that is nearly full lowers the limit, so that the next framework still has room."""
    size = size_of(store.entries())
    disk = shutil.disk_usage(store.root)
    reserve = min(_RESERVE_BYTES, disk.total // 10)
    room = max(1, size + disk.free - reserve)  # never 0, which asks for everything to go
    most = min(limit(), room)
    if size > most:
        prune(store, caches, size=most)
