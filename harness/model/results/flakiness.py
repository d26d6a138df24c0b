"""The statistics of a flaky bug: how many clean attempts it takes to believe a pass."""

from __future__ import annotations

import math

from harness.record import Record

# The accepted chance that a cell which has the bug passes every repeat by luck.
RISK = 0.01
MOST_REPEATS = 200

# The standard normal quantile for a one-sided confidence of 90%.
_Z = 1.28


class Rate(Record, frozen=True):
    """How often a bug showed in a sample of attempts."""

    failures: int
    attempts: int

    @property
    def is_flaky(self) -> bool:
        return 0 < self.failures < self.attempts

    @property
    def at_least(self) -> float:
        """A lower bound on the true failure rate: the low end of the Wilson score interval.

        With the observed rate in its place, a sample that failed unusually often would lead to
        too few repeats.
        """
        n = self.attempts
        observed = self.failures / n
        z_squared = _Z * _Z

        centre = observed + z_squared / (2 * n)
        variance = observed * (1 - observed) / n
        margin = _Z * math.sqrt(variance + z_squared / (4 * n * n))
        return (centre - margin) / (1 + z_squared / n)

    @property
    def repeats(self) -> int:
        """How many clean attempts in a row bring the chance of a lucky pass down to `RISK`."""
        if not self.is_flaky:
            return 1
        lucky_attempt = 1 - self.at_least
        needed = math.ceil(math.log(RISK) / math.log(lucky_attempt))
        return min(needed, MOST_REPEATS)

    def confidence(self, passes: int) -> float:
        """The chance that none of so many passes, each of `repeats` attempts, was luck."""
        lucky_attempt = 1 - self.at_least
        lucky_pass = lucky_attempt**self.repeats
        return (1 - lucky_pass) ** passes
