"""Reading a backlog takes time in proportion to its size.

REPRO_BENCH_BACKLOG may name a file of `gh issue list --json`, whose issues are then repeated in
place of the tests' reports.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.intake import SAMPLES
from benchmarks.timing import REPRO, Cost, Figure, Project

SMALL = 1000
LARGE = 5000


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    small, large = _read(project, SMALL), _read(project, LARGE)
    growth = large.seconds / small.seconds
    yield Figure(
        situation=f"`sweep` reads {LARGE:,} issues",
        measured=f"{large.seconds:.0f} s, {large.megabytes:.0f} MB; {growth:.1f}× {SMALL:,} issues",
        target="120 s, 500 MB, 5×",
        met=large.seconds <= 120 and large.megabytes <= 500 and growth <= 6,
    )


def _bodies() -> list[str]:
    if backlog := os.environ.get("REPRO_BENCH_BACKLOG"):
        return [issue["body"] for issue in json.loads(Path(backlog).read_bytes())]
    return [path.read_text("utf-8", "replace") for path in sorted(SAMPLES.glob("*.md"))]


def _read(project: Project, size: int) -> Cost:
    """With no budget left after the reading, nothing is run."""
    numbered = zip(range(size), itertools.cycle(_bodies()))
    # Each gets code of its own, so that no cache of a parser serves two.
    issues = [
        {"number": n, "title": f"Bug {n}", "body": body.replace("\nimport ", f"\n# {n}\nimport ")}
        for n, body in numbered
    ]
    project.write("issues.json", json.dumps(issues))
    shutil.rmtree(project.folder / "reports", ignore_errors=True)
    return project.run([REPRO, "sweep", "issues.json", "--budget", "0s"])
