"""How soon a triage gives its outcome and its reply, against one new environment and its run.

REPRO_BENCH_REPORTS may name a folder of reports that reproduce, in place of the one that is here.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import REPRO, Figure, Project

REPORT = Path(__file__).with_name("pandas-report.md")  # made up, of a real bug
WHOLE_REPLY = ("**Broke**", "**Fixed**", "The smallest script")  # to that report


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    chosen = os.environ.get("REPRO_BENCH_REPORTS")
    reports = sorted(Path(chosen).resolve().iterdir()) if chosen else [REPORT]
    to_the_outcome, to_the_reply = [], []
    for report in reports:
        if "REPRO_BENCH_STORE" not in os.environ:
            _triage(project, report)  # fills the cache of downloads
        for _ in range(rounds):
            outcome, reply = _triage(project, report)
            one_run = _one_run(project)
            to_the_outcome.append(outcome / one_run)
            to_the_reply.append(reply / one_run)
            print(
                f"{report.stem}: {one_run:.1f} s, {outcome:.1f} s, {reply:.0f} s", file=sys.stderr
            )
    for what, ratios, most in (("outcome", to_the_outcome, 2), ("whole reply", to_the_reply, 10)):
        median = statistics.median(ratios)
        yield Figure(
            situation=f"`triage` to the {what}, over {len(reports)} report(s)",
            measured=f"{median:.1f}× one new environment and its run; {max(ratios):.1f}× at worst",
            target=f"{most}×",
            met=median <= most,
        )


def _triage(project: Project, report: Path) -> tuple[float, float]:
    """The seconds until the outcome is printed, and until the reply is."""
    project.forget_imports()
    command = [REPRO, "triage", str(report), "--name", "bug", "-o", "reply.md"]
    began = time.perf_counter()
    with subprocess.Popen(
        command, cwd=project.folder, env=project.env, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        news = [time.perf_counter() - began for line in process.stderr if "so far: Rep" in line]
    seconds = time.perf_counter() - began
    assert news, f"{report} was not reproduced"
    reply = (project.folder / "reply.md").read_text("utf-8")
    assert "**Not known**" not in reply, f"the reply to {report} is not whole"
    if report == REPORT:
        assert all(part in reply for part in WHOLE_REPLY), reply
    return news[0], seconds


def _one_run(project: Project) -> float:
    planned = json.loads(project.output([REPRO, "plan", "bug", "--json"]))["cells"][0]
    project.forget()
    axes = [f"{key}={value}" for key, value in planned["axes"].items()]
    return project.seconds([REPRO, "run", "bug", *axes])
