"""Keeping the store within its size limit, by dropping what was least recently used."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterable
from dataclasses import dataclass

from harness.envs.store import Entry, Store
from harness.envs.uv import Uv
from harness.errors import BadInput
from harness.model.sizes import parse_size
from harness.system.trees import remove_tree

DEFAULT_LIMIT = "40GB"
RESERVE = 8 * 2**30


@dataclass(frozen=True)
class Pruned:
    removed: int
    freed: int
    in_use: int


def limit() -> int:
    try:
        return parse_size(os.environ.get("REPRO_CACHE_LIMIT") or DEFAULT_LIMIT)
    except ValueError as error:
        raise BadInput(f"REPRO_CACHE_LIMIT: {error}") from None


def _parts(entries: Iterable[Entry]) -> dict[str, int]:
    return {name: size for entry in entries for name, size in entry.parts.items()}


def size_of(entries: Iterable[Entry]) -> int:
    return sum(_parts(entries).values())


def prune(store: Store, uv: Uv, *, size: int, unused_days: float | None = None) -> Pruned:
    """Removes entries until the store fits `size`, and any that is unfinished or unused for that many days."""
    entries = store.entries()
    before, kept, busy = _parts(entries), list(entries), 0
    oldest = 1 if unused_days is None else time.time() - unused_days * 86400
    # Environments go first: the other entries are small, or are what environments are made from.
    for entry in sorted(entries, key=lambda entry: entry.path.parent.name != "envs"):
        if entry.used < oldest or size == 0 or size_of(kept) > size:
            if store.remove(entry.path):
                kept.remove(entry)
            else:
                busy += 1
    gone = before.keys() - _parts(kept).keys()
    uv.forget(sorted({name.split()[1] for name in gone if name.startswith("uv ")}))
    if size == 0 and not busy and not store.is_shared():
        uv.run("cache", "clean")
        remove_tree(store.root / "memory")
        remove_tree(store.root / "repodata")
    return Pruned(len(entries) - len(kept), sum(before[name] for name in gone), busy)


def keep_within_limit(store: Store, uv: Uv) -> None:
    """A disk that is nearly full lowers the limit, so that the next framework still has room."""
    size, disk = size_of(store.entries()), shutil.disk_usage(store.root)
    most = min(limit(), max(1, size + disk.free - min(RESERVE, disk.total // 10)))
    if size > most:
        prune(store, uv, size=most)
