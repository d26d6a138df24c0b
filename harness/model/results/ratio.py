"""The ratio of two series of timings, and whether it is clear of their noise.

As in asv, the test is Mann and Whitney's. It assumes no distribution, and outliers do not move it.
"""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Sequence

from harness.record import Record

LEAST_ROUNDS = 6  # with fewer, not even two series that never overlap are significant
_SIGNIFICANCE = 0.002
_Z = statistics.NormalDist().inv_cdf(1 - _SIGNIFICANCE)

# seconds: 0.25    or    seconds: 3.1e-05
_SECONDS_LINE = re.compile(
    r"^[ \t]*seconds:[ \t]*(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)[ \t\r]*$",
    re.MULTILINE | re.IGNORECASE | re.ASCII,
)


def printed_seconds(stdout: str) -> float | None:
    """The mean of the times that a script printed, if it printed any."""
    times = [float(line["number"]) for line in _SECONDS_LINE.finditer(stdout)]
    return statistics.fmean(times) if times else None


class Ratio(Record, frozen=True):
    """How many times as long one series of timings took as another."""

    median: float
    low: float  # the ends of its confidence interval
    high: float
    noise: float  # how far the quartiles of the noisier series lie apart, as a factor

    def reaches(self, limit: float) -> bool | None:
        """Whether the ratio is at least `limit`. None while that is unclear."""
        if self.high < limit:
            return False
        # Looking again after each round gives chance many tries, which matters for a limit
        # near 1. A slowdown that also exceeds the noise is none of its doing.
        if self.low >= limit and self.low > self.noise:
            return True
        return None


def ratio_of(times: Sequence[float], references: Sequence[float]) -> Ratio:
    """The Hodges-Lehmann estimate. Each series has at least LEAST_ROUNDS times, all above zero."""
    ratios = sorted(time / reference for time in times for reference in references)
    deviation = math.sqrt(len(ratios) * (len(times) + len(references) + 1) / 12)
    outside = max(0, int(len(ratios) / 2 - _Z * deviation))
    return Ratio(
        median=statistics.median(ratios),
        low=ratios[outside],
        high=ratios[-1 - outside],
        noise=max(_noise_of(times), _noise_of(references)),
    )


def _noise_of(times: Sequence[float]) -> float:
    lower, _, upper = statistics.quantiles(times, method="inclusive")
    return upper / lower
