"""The limits on an attempt's or a build's memory and disk. A stranger's code has them unasked."""

from __future__ import annotations

import psutil

from harness.model.case.definition import Case
from harness.model.text.sizes import GB, describe_size
from harness.record import Record

# Loading a large model takes a few gigabytes of each, and so do few reports.
_DEFAULT_MEMORY = 16 * GB
_DEFAULT_DISK = 10 * GB
_SHARE_OF_THE_MACHINE = 0.75


class Caps(Record, frozen=True):
    """In bytes. `disk` counts the working folder, the home, `/tmp` and `/dev/shm` together."""

    memory: int | None = None
    disk: int | None = None

    def exceeded(self, memory: int, disk: int) -> str | None:
        """Which cap these amounts pass, in words that name its key."""
        for key, cap, used in (("memory", self.memory, memory), ("disk", self.disk, disk)):
            if cap and used > cap:
                return f"it was ended at its cap of {describe_size(cap)}; raise `{key}` in the case"
        return None


def for_strangers() -> Caps:
    whole = psutil.virtual_memory().total
    return Caps(min(_DEFAULT_MEMORY, int(whole * _SHARE_OF_THE_MACHINE)), _DEFAULT_DISK)


def caps_of(case: Case) -> Caps:
    usual = Caps() if case.trusted else for_strangers()
    return Caps(case.memory or usual.memory, case.disk or usual.disk)
