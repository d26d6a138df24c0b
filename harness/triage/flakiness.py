"""How many clean attempts make a pass, for a bug that shows only some of the time. Pure."""

from __future__ import annotations

import math

import msgspec

RISK = 0.01
MOST_REPEATS = 200


class Rate(msgspec.Struct, frozen=True):
    failures: int
    attempts: int

    @property
    def is_flaky(self) -> bool:
        return 0 < self.failures < self.attempts

    @property
    def at_least(self) -> float:
        """The low end of the Wilson interval (90% one-sided): a lucky sample must not shorten the repeats."""
        z, n, p = 1.28, self.attempts, self.failures / self.attempts
        return (p + z * z / (2 * n) - z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))) / (
            1 + z * z / n
        )

    @property
    def repeats(self) -> int:
        return (
            min(MOST_REPEATS, math.ceil(math.log(RISK) / math.log(1 - self.at_least)))
            if self.is_flaky
            else 1
        )

    def confidence(self, passes: int) -> float:
        """The chance that none of so many passes was luck."""
        return float((1 - (1 - self.at_least) ** self.repeats) ** passes)
