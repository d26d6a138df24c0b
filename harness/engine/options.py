"""The user's choices for an engine, and for one run."""

from __future__ import annotations

from collections.abc import Sequence

from harness.errors import BadInput
from harness.model.case.hosts import Host
from harness.model.results.run import Tolerance
from harness.record import Record


def allowed_hosts(words: Sequence[str]) -> tuple[Host, ...]:
    """The values of `--allow-download`. One may list several, with commas."""
    texts = [words] if isinstance(words, str) else words
    try:
        return tuple(Host.parse(one) for text in texts for one in text.split(","))
    except ValueError as error:
        raise BadInput(f"--allow-download: {error}.") from None


class EngineOptions(Record, frozen=True, kw_only=True):
    """How an engine runs cells, in any command."""

    jobs: int | None = None  # attempts at once; by default one per core
    sandbox: bool = True
    repeat: int | None = None  # attempts per cell, in place of the case's own number
    pre: bool = False  # whether `latest` and a bisect take in pre-releases
    lock_age: float = 0  # seconds for which a lock of today's packages is used again
    downloads: tuple[Host, ...] = ()  # that every script may download from


class RunOptions(Record, frozen=True, kw_only=True):
    """How one run treats earlier results, its time and its surprises."""

    strict: bool = False  # a skipped cell is a surprise
    resume: bool = False  # finish the latest unfinished run of the same cells
    changed: bool = False  # reuse earlier results whose key is the same
    nightly: bool = False
    shard: tuple[int, int] | None = None  # (2, 4) is the second of four
    budget: float | None = None  # seconds, after which no cell starts
    tolerance: Tolerance | None = None  # for comparing outputs
