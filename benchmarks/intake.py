"""Reading a report takes time in proportion to its size, whatever it holds."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Figure
from harness.intake.extract.contents import read
from harness.intake.importer import Importer
from harness.intake.report.text import Report
from harness.intake.scripts.composer import Composer
from harness.workspace.habits import read_habits

SAMPLES = Path(__file__).parents[1] / "tests" / "intake" / "reports"
SMALL = 250_000
LARGE = 2_000_000
NOISE_SECONDS = 0.05  # a shorter time is too uncertain to divide by

# Each begins something that a reader looks for, so that many in a row could make it backtrack.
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
    ">>> f(x)\n1\n",
    "$ black a.py\n",
    "`f(x)` gives `1` ",
    "```python\nx = f(x)\n```\n",
)


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    samples = [path.read_text("utf-8", "replace") for path in SAMPLES.glob("*.md")]
    real = "\n".join(samples)
    flattened = real.replace("\n", " ")

    worst_growth = 0.0
    longest = 0.0
    for unit in (real, flattened, *AWKWARD):
        small = _seconds_to_read(unit, SMALL)
        large = _seconds_to_read(unit, LARGE)
        growth = large / max(small, NOISE_SECONDS)
        worst_growth = max(worst_growth, growth)
        longest = max(longest, large)

    yield Figure(
        situation="importing a report of 2 MB against 250 kB",
        measured=f"{worst_growth:.1f}× as long at worst; {longest:.1f} s at most",
        target="about 8×",
        met=worst_growth <= 12,
    )


def _seconds_to_read(unit: str, size: int) -> float:
    """The time to read a report that repeats `unit` up to `size` characters."""
    repeats = size // len(unit)
    began = time.perf_counter()
    Importer(Composer(read(Report(unit * repeats)), read_habits()), None).first()
    return time.perf_counter() - began
