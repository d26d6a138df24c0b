"""Reading a backlog, and sweeping a real one against one triage after another.

REPRO_BENCH_BACKLOG may name a file of `gh issue list --json`, whose issues are then repeated in
place of the tests' reports. With its package in REPRO_BENCH_SUBJECT, it is swept too.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.intake import SAMPLES
from benchmarks.timing import REPRO, Cost, Figure, Project

SMALL = 1000
LARGE = 5000
SAMPLE_EVERY = 8


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    small, large = _read(project, SMALL), _read(project, LARGE)
    growth = large.seconds / small.seconds
    yield Figure(
        situation=f"`sweep` reads {LARGE:,} issues",
        measured=f"{large.seconds:.0f} s, {large.megabytes:.0f} MB; {growth:.1f}× {SMALL:,} issues",
        target="120 s, 500 MB, 5×",
        met=large.seconds <= 120 and large.megabytes <= 500 and growth <= LARGE / SMALL,
    )
    if subject := os.environ.get("REPRO_BENCH_SUBJECT"):
        yield from _sweep(project, Path(os.environ["REPRO_BENCH_BACKLOG"]).resolve(), subject)


def _sweep(project: Project, backlog: Path, subject: str) -> Iterator[Figure]:
    """The sweep and the triages each begin with no environment and no result."""
    issues = json.loads(backlog.read_bytes())
    command = [REPRO, "sweep", str(backlog), "--subject", subject, "--state", "all"]
    if "REPRO_BENCH_STORE" not in os.environ:
        project.run(command)  # fills the cache of downloads
    project.forget_imports()
    first, second = project.seconds(command), project.seconds(command)

    project.forget_imports()
    sample = issues[::SAMPLE_EVERY]
    triages = statistics.mean(_triage(project, issue, subject) for issue in sample) * len(issues)
    yield Figure(
        situation=f"`sweep` of {len(issues)} issues, against a `triage` of each",
        measured=f"{first:.0f} s: {first / triages:.2f}×, by a sample of {len(sample)}",
        target="0.33×",
        met=first <= triages / 3,
    )
    yield Figure(
        situation="the same sweep again",
        measured=f"{second:.1f} s: {second / first:.1%} of the first",
        target="5%",
        met=second < first / 20,
    )


def _triage(project: Project, issue: Mapping[str, object], subject: str) -> float:
    project.write("issue.json", json.dumps(issue))
    command = [REPRO, "triage", "issue.json", "--subject", subject]
    began = time.perf_counter()
    done = subprocess.run(
        command, cwd=project.folder, env=project.env, capture_output=True, check=False
    )  # a report with no answer takes its time too
    seconds = time.perf_counter() - began
    print(f"#{issue['number']}: {seconds:.0f} s, exit code {done.returncode}", file=sys.stderr)
    return seconds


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
