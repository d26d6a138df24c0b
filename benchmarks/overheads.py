"""What the harness itself costs: per start, per planned cell, per cell and per Wine attempt."""

from __future__ import annotations

import math
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import DIGITS, REPRO, Figure, Project, medians
from harness.runners.wine.installation import can_have_wine, find_loader

NOXFILE = Path(__file__).parents[1] / "noxfile.py"
TRIVIAL_CELLS = 1000
WINE_CELLS = 10
MILLISECONDS_PER_SECOND = 1000

# Selects a few cells, to build a case's environment before anything is timed.
WARM_UP = "env.N0=0"


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    yield from _starts(project, rounds)
    yield from _cells(project, rounds)
    if can_have_wine() and find_loader():
        yield _wine_attempt(project, rounds)


def _add_case(project: Project, name: str, cells: int, **base: str) -> None:
    """A case with an empty script. `cells` is a power of ten.

    The cells are a cross of short lists, as those of a large matrix are.
    """
    axes = round(math.log10(cells))
    variables = {f"N{place}": DIGITS for place in range(axes)}
    case = {
        "title": name,
        "base": {"as_of": "2025-01-01", **base},
        "matrix": [{"env": variables}],
    }
    project.add_case(name, case, {"repro.py": ""})


def _starts(project: Project, rounds: int) -> Iterator[Figure]:
    _add_case(project, "one", cells=1)
    _add_case(project, "large", cells=10_000)
    _add_case(project, "huge", cells=100_000)

    nox = [sys.executable, "-m", "nox", "-f", str(NOXFILE), "-s", "repro"]
    nox += ["--", "case=one", "--root", str(project.folder)]
    project.run(nox)  # builds the environments

    commands = {
        "help": [REPRO, "--help"],
        "run": [REPRO, "run", "one"],
        "nox": nox,
        "large": [REPRO, "plan", "large"],
        "huge": [REPRO, "plan", "huge"],
    }
    contestants = {name: partial(project.seconds, words) for name, words in commands.items()}
    took = medians(contestants, rounds * 2 + 1)  # short times are noisy, and cheap to repeat

    yield Figure(
        situation="`repro --help`",
        measured=f"{took['help']:.2f} s",
        target="0.3 s",
        met=took["help"] <= 0.3,
    )
    yield Figure(
        situation="`repro plan` of 10,000 cells",
        measured=f"{took['large']:.2f} s",
        target="1 s",
        met=took["large"] <= 1,
    )
    growth = took["huge"] / took["large"]
    yield Figure(
        situation="of 100,000 cells",
        measured=f"{growth:.1f}× as long",
        target="10×",
        met=growth <= 10,
    )
    extra = took["nox"] - took["run"]
    yield Figure(
        situation="`nox -s repro` over `repro run`",
        measured=f"{extra:.2f} s",
        target="0.7 s",
        met=extra <= 0.7,
    )


def _cells(project: Project, rounds: int) -> Iterator[Figure]:
    _add_case(project, "many", cells=TRIVIAL_CELLS)
    project.run([REPRO, "run", "many", WARM_UP])
    python = next(project.store.glob("envs/*/bin/python"))
    peaks = []

    def ours() -> float:
        cost = project.run([REPRO, "run", "many", "-j", "1"])
        peaks.append(cost.megabytes)
        return cost.seconds

    def bare() -> float:
        seconds = 0.0
        for _ in range(TRIVIAL_CELLS):
            seconds += project.seconds([python, "cases/many/repro.py"])
        return seconds

    took = medians({"ours": ours, "bare": bare}, rounds)
    to_ms_per_cell = MILLISECONDS_PER_SECOND / TRIVIAL_CELLS
    bare_ms = took["bare"] * to_ms_per_cell
    extra_ms = took["ours"] * to_ms_per_cell - bare_ms
    yield Figure(
        situation="1,000 trivial cells, one at a time",
        measured=f"{extra_ms:.0f} ms a cell over a bare start of {bare_ms:.0f} ms",
        target="30 ms",
        met=extra_ms <= 30,
    )
    yield Figure(
        situation="the harness's memory for them",
        measured=f"{max(peaks):.0f} MB",
        target="150 MB",
        met=max(peaks) < 150,
    )


def _wine_attempt(project: Project, rounds: int) -> Figure:
    _add_case(project, "windows", cells=WINE_CELLS, platform="windows", python="3.8")
    project.run([REPRO, "run", "windows", WARM_UP])
    python = next(project.store.glob("envs/*/Scripts/python.exe"))

    bare = partial(_bare_wine, project, [str(find_loader()), str(python), "-c", ""])
    ours = partial(project.seconds, [REPRO, "run", "windows", "-j", "1"])
    bare()  # creates the Wine prefix
    took = medians({"bare": bare, "ours": ours}, rounds)

    bare_seconds = took["bare"] / WINE_CELLS
    extra = took["ours"] / WINE_CELLS - bare_seconds
    return Figure(
        situation="a Wine attempt",
        measured=f"{extra:.2f} s over bare Wine's {bare_seconds:.2f} s",
        target="1.5 s",
        met=extra <= 1.5,
    )


def _bare_wine(project: Project, command: list[str]) -> float:
    """The time for `WINE_CELLS` starts under Wine, with no harness.

    Wine's server and services are left running from one start to the next, as they would be for
    a user.
    """
    env = project.env | {
        "WINEPREFIX": str(project.folder / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=",  # or Wine offers to install Mono and Gecko
    }
    began = time.perf_counter()
    for _ in range(WINE_CELLS):
        # The services inherit the pipe, so `subprocess.run` would wait for them to end too.
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            assert process.wait() == 0
    return time.perf_counter() - began
