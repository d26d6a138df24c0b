"""Reading a report takes time in proportion to its size, whatever it holds."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Figure
from harness.intake.reading import read
from harness.intake.report import Report

SAMPLES = Path(__file__).parents[1] / "tests" / "intake" / "reports"
AWKWARD = (
    "a",
    " ",
    "1.",
    "a-",
    "import a ",
    "import a\n",
    "a==1.0 ",
    "KeyError: ",
    'File "a", line 1, in f ',
    "```\nx = (\n",
    "Package Version ",
)


def _seconds(unit: str, size: int) -> float:
    began = time.perf_counter()
    read(Report(unit * (size // len(unit))))
    return time.perf_counter() - began


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    real = "\n".join(path.read_text("utf-8", "replace") for path in SAMPLES.glob("*.md"))
    times = [
        (_seconds(unit, 250_000), _seconds(unit, 2_000_000))
        for unit in (real, real.replace("\n", " "), *AWKWARD)
    ]
    growth = max(large / max(small, 0.05) for small, large in times)
    worst = f"{growth:.1f}× as long at worst; {max(large for _, large in times):.1f} s at most"
    yield Figure("importing a report of 2 MB against 250 kB", worst, "about 8×", growth <= 12)
