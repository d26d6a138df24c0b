"""The time to an answer: `explain`, `bisect` and `triage`.

Downloads are cached. No contestant has an environment, bytecode or result from an earlier round.
"""

from __future__ import annotations

import bisect
import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchmarks import commits
from benchmarks.timing import REPRO, Figure, Project, medians

REPOSITORY = Path(__file__).parents[1]
FLAGSHIP = REPOSITORY / "cases" / "sklearn_conflict"
PYTHON = "3.9"
DAY = "2025-01-01"


@dataclass(frozen=True)
class Regression:
    """A script that raises at one end of a range of releases, and not at the other."""

    package: str
    ends: tuple[str, str]
    failing: str
    beside: dict[str, str]
    exception: str
    script: str
    goal: float = 2  # how many times as fast as the peer


REGRESSIONS = (
    Regression(
        package="sqlalchemy",
        ends=("1.4.10", "2.0.14"),
        failing="1.4.10",
        beside={"pandas": "2.2.0"},
        exception="AttributeError",
        script=(REPOSITORY / "cases/pandas-sqlalchemy-cursor/repro.py").read_text(),
    ),
    Regression(  # its edge lies inside a series, where a bisect looks last
        package="sqlalchemy",
        ends=("1.4.10", "2.0.14"),
        failing="1.4.10",
        beside={"pandas": "2.2.0"},
        exception="AttributeError",
        script="import pandas, sqlalchemy\nprint(sqlalchemy.engine.Connection.scalars)\n",
    ),
    Regression(
        package="numpy",
        ends=("1.19.3", "2.0.2"),
        failing="2.0.2",
        beside={},
        exception="AttributeError",
        script="import numpy\nprint(numpy.float(1))\n",
        goal=1.2,
    ),
)


def measure_explain(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    case = yaml.safe_load((FLAGSHIP / "case.yaml").read_text())
    bare = {key: case[key] for key in ("title", "timeout", "symptom", "base")}
    bare["base"]["as_of"] = str(bare["base"]["as_of"])
    project.add_case("bug", bare, {"repro.py": (FLAGSHIP / "repro.py").read_text()})

    def one_run() -> float:
        """Warm, since the search before it has left the environment."""
        return project.seconds([REPRO, "run", "bug"])

    runs = []

    def explain() -> float:
        project.forget()
        seconds = project.seconds([REPRO, "explain", "bug"])
        found = stored(project, "explain")
        assert "packages.scipy" in [factor["axis"] for factor in found["factors"]]
        runs.append(found["runs"])
        return seconds

    explain()  # fills the cache of downloads
    took = medians({"explain": explain, "run": one_run}, rounds)
    ratio = took["explain"] / took["run"]
    yield Figure(
        situation="`explain` of the flagship crash, from its `base` alone",
        measured=f"{max(runs)} runs, {took['explain']:.0f} s: {ratio:.1f}× one run",
        target="30 runs, 12×",
        met=max(runs) <= 30 and ratio <= 12,
    )


def measure_bisect(folder: Path, rounds: int) -> Iterator[Figure]:
    for regression in REGRESSIONS:
        yield _Releases(Project(folder), regression).figure(rounds)
    yield commits.measure(Project(folder), rounds)


def stored(project: Project, search: str) -> Any:
    (path,) = project.folder.glob(f"reports/searches/*/{search}*.json")
    return json.loads(path.read_text())


class _Releases:
    """`repro bisect` against a binary search that calls `uv run`, and tries each end once."""

    def __init__(self, project: Project, regression: Regression) -> None:
        self._project = project
        self._regression = regression
        self._range = f"{regression.package}={'..'.join(regression.ends)}"
        self._edges: set[str] = set()
        packages = {regression.package: regression.failing, **regression.beside}
        case = {
            "title": "bug",
            "symptom": {"exception": regression.exception},
            "base": {"python": PYTHON, "as_of": DAY, "packages": packages},
        }
        project.add_case("bug", case, {"repro.py": regression.script})
        plan = json.loads(project.output([REPRO, "plan", "bug", self._range, "--json"]))
        self._releases = [cell["axes"][f"packages.{regression.package}"] for cell in plan["cells"]]

    def figure(self, rounds: int) -> Figure:
        contestants = {"ours": self._ours, "uv run": self._theirs}
        medians(contestants, rounds=1)  # fills both caches of downloads
        took = medians(contestants, rounds)
        (edge,) = self._edges  # all rounds of both have found the same
        speedup = took["uv run"] / took["ours"]
        beside = "".join(f", beside {name}" for name in self._regression.beside)
        releases = f"{len(self._releases)} releases of {self._regression.package}"
        return Figure(
            situation=f"`bisect` over {releases}{beside}, to {edge}",
            measured=f"{took['ours']:.1f} s: {speedup:.2f}× as fast as `uv run`",
            target=f"{self._regression.goal}×",
            met=speedup >= self._regression.goal,
        )

    def _ours(self) -> float:
        self._project.forget()
        seconds = self._project.seconds([REPRO, "bisect", "bug", self._range])
        self._edges |= {edge["after"] for edge in stored(self._project, "bisect")["edges"]}
        return seconds

    def _theirs(self) -> float:
        for folder in self._project.folder.glob("uv/environments-*"):
            shutil.rmtree(folder)
        python = self._project.compiled_python(PYTHON)
        releases = self._releases

        def fails(version: str) -> bool:
            pins = {self._regression.package: version, **self._regression.beside}
            words = ["uv", "run", "--no-project", "--python", str(python), "--exclude-newer", DAY]
            words += [f"--with={name}=={pin}" for name, pin in pins.items()]
            done = subprocess.run(
                [*words, "cases/bug/repro.py"],
                cwd=self._project.folder,
                env=self._project.env,
                capture_output=True,
                text=True,
                check=False,
            )
            return self._regression.exception in done.stderr

        began = time.perf_counter()
        at_the_end = fails(releases[-1])
        assert fails(releases[0]) != at_the_end
        place = bisect.bisect_left(
            releases, True, 1, len(releases) - 1, key=lambda one: fails(one) == at_the_end
        )
        self._edges.add(releases[place])
        return time.perf_counter() - began
