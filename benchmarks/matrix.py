"""The reference work, 24 cells in 12 environments, by the harness and by its peers. Downloads are cached beforehand."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.timing import REPRO, Figure, environment, medians, run, write
from harness.system.machine import cores
from harness.system.trees import walk_files

PYTHONS = ("3.10", "3.11", "3.12")
SKLEARNS = ("1.3.2", "1.4.2", "1.5.2", "1.6.1")
PINS = {"numpy": "1.26.4", "scipy": "1.13.1", "pandas": "2.2.3"}
SCRIPTS = {
    "fit.py": "import pandas as pd\nfrom sklearn.linear_model import LinearRegression\n"
    "table = pd.DataFrame({'x': [1.0, 2.0, 3.0], 'y': [2.0, 4.0, 6.0]})\n"
    "assert round(LinearRegression().fit(table[['x']], table.y).coef_[0]) == 2\n",
    "group.py": "import numpy as np\nfrom sklearn.cluster import KMeans\n"
    "assert len(set(KMeans(2, n_init=1).fit_predict(np.array([[0.0], [0.1], [9.0], [9.1]])))) == 2\n",
}
REQUIREMENTS = [f"{name}=={version}" for name, version in PINS.items()]
NOXFILE = f"""
import nox

@nox.session(python={list(PYTHONS)})
@nox.parametrize("sklearn", {list(SKLEARNS)})
def cell(session, sklearn):
    session.install(f"scikit-learn=={{sklearn}}", *{REQUIREMENTS})
    for script in {list(SCRIPTS)}:
        session.run("python", script)
"""


def _in_parallel(tasks: Sequence[Callable[[], object]]) -> float:
    began = time.perf_counter()
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda task: task(), tasks))
    return time.perf_counter() - began


def _disk(*folders: Path) -> float:
    """Megabytes of blocks. A hard-linked file counts once."""
    facts = (
        entry.stat(follow_symlinks=False) for folder in folders for entry in walk_files(folder)
    )
    return sum({one.st_ino: one.st_blocks for one in facts}.values()) / 2048


class _Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.store, self.env = folder, folder / "store", environment(folder)
        matrix = [
            {"python": PYTHONS, "packages": {"scikit-learn": SKLEARNS}, "script": list(SCRIPTS)}
        ]
        case = {
            "title": "Reference",
            "base": {"packages": PINS, "as_of": "2025-02-01"},
            "matrix": matrix,
        }
        write(folder / "cases/work/case.yaml", json.dumps(case | {"expect": [{"verdict": "pass"}]}))
        for name, text in SCRIPTS.items():
            write(folder / "cases/work" / name, text)
            write(folder / name, text)
        write(folder / "noxfile.py", NOXFILE)
        names = {
            f"py{p.replace('.', '')}-sk{s.replace('.', '')}": s for p in PYTHONS for s in SKLEARNS
        }
        commands = [["python", script] for script in SCRIPTS]
        tox = f"env_list = {json.dumps(list(names))}\n"
        tox += f"[env_run_base]\nskip_install = true\ncommands = {json.dumps(commands)}\n"
        tox += "".join(
            f"[env.{n}]\ndeps = {json.dumps([f'scikit-learn=={s}', *REQUIREMENTS])}\n"
            for n, s in names.items()
        )
        write(folder / "tox.toml", tox)
        self.ours()
        # All contestants use the same interpreters, whose standard library is compiled beforehand.
        homes = list(self.store.glob("pythons/*/bin"))
        for home in homes:
            subprocess.run(
                [
                    home / "python3",
                    "-W",
                    "ignore",
                    "-m",
                    "compileall",
                    "-qq",
                    "-j0",
                    home.parent / "lib",
                ],
                env=self.env,
                check=False,
            )
        self.env["PATH"] += "".join(f":{home}" for home in homes)
        self.env["PATH"] = ":".join(
            part for part in self.env["PATH"].split(":") if "shims" not in part
        )

    def clear(self, *names: str) -> None:
        for name in names:
            shutil.rmtree(self.folder / name, ignore_errors=True)
        os.sync()  # so that no contestant pays for writing out what the one before it left

    def ours(self, *flags: str, without: Sequence[str] = ()) -> float:
        self.clear(*(f"store/{name}" for name in without), *(["reports"] if without else []))
        return run([*REPRO, "run", *flags], self.folder, self.env).seconds

    def nox_uv(self) -> float:
        self.clear(".nox")
        sessions = [
            f"cell-{python}(sklearn='{sklearn}')" for python in PYTHONS for sklearn in SKLEARNS
        ]
        words = ["nox", "--error-on-missing-interpreters", "-db", "uv", "-s"]
        return _in_parallel(
            [partial(run, [*words, name], self.folder, self.env) for name in sessions]
        )

    def plain_nox(self) -> float:
        env = self.env | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.folder / "downloads")}
        seconds = run(
            ["nox", "--error-on-missing-interpreters", "--envdir", ".plain"], self.folder, env
        ).seconds
        self.clear(".plain")
        return seconds

    def tox_uv(self) -> float:
        self.clear(".tox")
        return run(
            ["tox", "p", "-p", str(cores()), "--skip-missing-interpreters", "false"],
            self.folder,
            self.env,
        ).seconds

    def floor(self) -> float:
        """In the environments that nox has just left warm."""
        self.clear()
        programs = list(self.folder.glob(".nox/*/bin/python"))
        assert len(programs) == len(PYTHONS) * len(SKLEARNS)
        return _in_parallel(
            [
                partial(run, [python, script], self.folder, self.env)
                for python in programs
                for script in SCRIPTS
            ]
        )


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    bench = _Bench(folder)
    bench.nox_uv()
    fetch: list[str | Path] = [
        "-m",
        "pip",
        "download",
        "-q",
        "-d",
        folder / "downloads",
        *REQUIREMENTS,
    ]
    for python, sklearn in ((python, sklearn) for python in PYTHONS for sklearn in SKLEARNS):
        run(
            [
                "python",
                *fetch,
                "--only-binary=:all:",
                "--python-version",
                python,
                f"scikit-learn=={sklearn}",
            ],
            folder,
            bench.env,
        )
    took = medians(
        {
            "nox with uv": bench.nox_uv,
            "floor": bench.floor,
            "cold": lambda: bench.ours(
                without=("envs", "bytecode", "memory/locks", "memory/notes")
            ),
            "tox-uv": bench.tox_uv,
            "seen": lambda: bench.ours(without=("envs", "memory/locks", "memory/notes")),
            "again": bench.ours,
            "changed": lambda: bench.ours("--changed"),
            "plain nox": bench.plain_nox,
        },
        rounds,
    )
    peer = min(("nox with uv", "tox-uv"), key=took.__getitem__)
    cold, plain, seen = (
        took[peer] / took["cold"],
        took["plain nox"] / took["cold"],
        took[peer] / took["seen"],
    )
    again, changed = took["again"] / took["floor"], took["floor"] / took["changed"]
    ours, theirs = _disk(bench.store / "envs", bench.store / "bytecode"), _disk(folder / ".nox")
    peers = f"nox with uv {took['nox with uv']:.1f} s, tox-uv {took['tox-uv']:.1f} s"
    yield Figure(
        "no environments, no bytecode",
        f"{cold:.2f}× faster: {took['cold']:.1f} s; {peers}",
        "1.4×",
        cold >= 1.4,
    )
    yield Figure(
        "the same, against plain nox",
        f"{plain:.1f}× faster: plain nox {took['plain nox']:.0f} s",
        "6×",
        plain >= 6,
    )
    yield Figure(
        "new environments of wheels seen before",
        f"{seen:.2f}× faster: {took['seen']:.1f} s",
        "2×",
        seen >= 2,
    )
    times = f"{took['again']:.1f} s; floor {took['floor']:.1f} s"
    yield Figure("the same matrix again", f"{again:.2f}× the floor: {times}", "1.10×", again <= 1.1)
    yield Figure(
        "`--changed`, nothing changed",
        f"{changed:.0f}× faster than the floor: {took['changed']:.2f} s",
        "10×",
        changed >= 10,
    )
    yield Figure(
        "disk for the 12 environments",
        f"{ours:.0f} MB; nox with uv {theirs:.0f} MB",
        "no more",
        ours <= theirs,
    )
