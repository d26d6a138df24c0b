"""What the harness itself costs: per cell, per Wine attempt, per start and per planned cell."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import REPRO, Figure, environment, medians, run, write
from harness.runners import wine

ROOT = Path(__file__).parents[1]
WINE_CELLS = 10


def _case(folder: Path, name: str, cells: int, **base: str) -> None:
    """The cells are a cross of lists, as a large matrix is."""
    digits = [str(number) for number in range(10)]
    block = {"env": {f"N{place}": digits for place in range(len(str(cells)) - 1)}}
    write(
        folder / f"cases/{name}/case.yaml",
        json.dumps({"title": name, "base": {"as_of": "2025-01-01", **base}, "matrix": [block]}),
    )
    write(folder / f"cases/{name}/repro.py", "")


def _cells(folder: Path, env: dict[str, str], rounds: int) -> Iterator[Figure]:
    _case(folder, "many", 1000)
    run([*REPRO, "run", "many", "env.N0=0"], folder, env)
    python, sizes = next(folder.glob("store/envs/*/bin/python")), []

    def ours() -> float:
        cost = run([*REPRO, "run", "many", "-j", "1"], folder, env)
        sizes.append(cost.megabytes)
        return cost.seconds

    took = medians(
        {
            "ours": ours,
            "bare": lambda: sum(
                run([python, "cases/many/repro.py"], folder, env).seconds for _ in range(1000)
            ),
        },
        rounds,
    )
    extra = took["ours"] - took["bare"]
    yield Figure(
        "1,000 trivial cells, one at a time",
        f"{extra:.0f} ms a cell over a bare start of {took['bare']:.0f} ms",
        "30 ms",
        extra <= 30,
    )
    yield Figure(
        "the harness's memory for them", f"{max(sizes):.0f} MB", "150 MB", max(sizes) < 150
    )


def _wine(folder: Path, env: dict[str, str], rounds: int) -> Iterator[Figure]:
    _case(folder, "windows", WINE_CELLS, platform="windows", python="3.8")
    run([*REPRO, "run", "windows", "env.N0=0"], folder, env)
    python, loader = next(folder.glob("store/envs/*/Scripts/python.exe")), str(wine.loader())
    settings = env | {
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=",
    }

    def bare() -> float:
        """Wine's server and services are left running from the attempt before, as they would be for a user."""
        began = time.perf_counter()
        for _ in range(WINE_CELLS):
            with subprocess.Popen(
                [loader, python, "-c", ""],
                env=settings,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            ) as process:
                assert process.wait() == 0
        return time.perf_counter() - began

    bare()
    took = medians(
        {
            "bare": bare,
            "ours": lambda: run([*REPRO, "run", "windows", "-j", "1"], folder, env).seconds,
        },
        rounds,
    )
    extra = (took["ours"] - took["bare"]) / WINE_CELLS
    yield Figure(
        "a Wine attempt",
        f"{extra:.2f} s over bare Wine's {took['bare'] / WINE_CELLS:.2f} s",
        "1.5 s",
        extra <= 1.5,
    )


def _starts(folder: Path, env: dict[str, str], rounds: int) -> Iterator[Figure]:
    for name, cells in (("one", 1), ("large", 10_000), ("huge", 100_000)):
        _case(folder, name, cells)
    nox = [
        sys.executable,
        "-m",
        "nox",
        "-f",
        str(ROOT / "noxfile.py"),
        "-s",
        "repro",
        "--",
        "case=one",
        "--root",
        str(folder),
    ]
    commands = {"help": [*REPRO, "--help"], "run": [*REPRO, "run", "one"], "nox": nox}
    commands |= {name: [*REPRO, "plan", name] for name in ("large", "huge")}
    run(nox, folder, env)
    took = medians(
        {
            name: lambda words=words: run(words, folder, env).seconds
            for name, words in commands.items()
        },
        rounds * 2 + 1,
    )
    growth, extra = took["huge"] / took["large"], took["nox"] - took["run"]
    yield Figure("`repro --help`", f"{took['help']:.2f} s", "0.3 s", took["help"] <= 0.3)
    yield Figure(
        "`repro plan` of 10,000 cells", f"{took['large']:.2f} s", "1 s", took["large"] <= 1
    )
    yield Figure("of 100,000 cells", f"{growth:.1f}× as long", "10×", growth <= 10)
    yield Figure("`nox -s repro` over `repro run`", f"{extra:.2f} s", "0.7 s", extra <= 0.7)


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    for part in (_starts, _cells, *([] if wine.problem() else [_wine])):
        yield from part(folder, environment(folder), rounds)
