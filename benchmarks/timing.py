"""What the benchmarks share: running a command, timing it, and reporting a figure."""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

REPRO = str(Path(sys.executable).with_name("repro"))
DIGITS = list("0123456789")  # ten values for an axis

_LOG_TAIL = 3000  # characters shown of a command that failed
_KILOBYTES_PER_MEGABYTE = 1024

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Figure:
    """One row of the table of results."""

    situation: str
    measured: str
    target: str
    met: bool


@dataclass(frozen=True)
class Cost:
    """What running a command took."""

    seconds: float
    megabytes: float  # the peak of its largest single process


class Project:
    """A scratch folder in which commands run, with caches of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # A store that has its downloads already spares a round. All else in it is removed.
        self.store = Path(os.environ.get("REPRO_BENCH_STORE", folder / "store"))
        # A variable such as PYTHONDONTWRITEBYTECODE would change what is measured.
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("PYTHON")
        }
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{self.env['PATH']}"
        self.env["REPRO_CACHE"] = str(self.store)
        self.env["UV_CACHE_DIR"] = str(folder / "uv")

    def write(self, name: str, text: str) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def add_case(self, name: str, case: Mapping[str, object], scripts: Mapping[str, str]) -> None:
        self.write(f"cases/{name}/case.yaml", json.dumps(case))  # JSON is YAML too
        for script, text in scripts.items():
            self.write(f"cases/{name}/{script}", text)

    def run(self, command: Command, **variables: str) -> Cost:
        """Runs a command with some more environment variables. A failure ends the benchmarks."""
        env = self.env | variables
        with tempfile.TemporaryFile() as log:
            began = time.perf_counter()
            process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
            # Unlike Popen.wait, wait4 also reports the peak memory.
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = status  # or Popen would warn that it is still running
            if status:
                log.seek(0)
                output = log.read().decode()
                raise SystemExit(f"{command} failed:\n{output[-_LOG_TAIL:]}")
        return Cost(seconds, usage.ru_maxrss / _KILOBYTES_PER_MEGABYTE)

    def output(self, command: Command) -> str:
        return subprocess.check_output(command, cwd=self.folder, env=self.env, text=True)

    def forget(self, built: str = "shop") -> None:
        """Leaves the harness its downloads and interpreters, and nothing that it made of them.

        `built` is the package whose wheels it has built itself.
        """
        made = ["envs", "bytecode", "git", "memory/results", "memory/locks", "memory/notes"]
        made += ["tools", "compiled", "memory/build-requirements", "memory/pure"]
        wheels = self.store.glob(f"wheels/*/{built.replace('-', '_')}-*.whl")
        folders = [self.store / name for name in made] + [wheel.parent for wheel in wheels]
        for folder in (*folders, self.folder / "reports"):
            shutil.rmtree(folder, ignore_errors=True)
        os.sync()  # so that no contestant pays for writing out what the one before it left

    def forget_imports(self) -> None:
        """As `forget`, and the cases too, so that a report is imported anew."""
        self.forget()
        shutil.rmtree(self.folder / "cases", ignore_errors=True)

    def compiled_python(self, minor: str) -> Path:
        """An interpreter of the harness's, with its standard library compiled as a user's is."""
        python = next(self.store.glob(f"pythons/*/bin/python{minor}"))
        library = python.parents[1] / "lib"
        command: Command = [python, "-W", "ignore", "-m", "compileall", "-qq", "-j0", library]
        subprocess.run(command, env=self.env, check=False)  # a few of its files never compile
        return python

    def seconds(self, command: Command, **variables: str) -> float:
        return self.run(command, **variables).seconds


def medians(contestants: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each contestant's median time. They take turns, so that a noisy machine treats all alike."""
    times = defaultdict(list)
    for number in range(1, rounds + 1):
        for name, measure in contestants.items():
            seconds = measure()
            times[name].append(seconds)
            print(f"round {number}: {name}: {seconds:.2f} s", file=sys.stderr)
    return {name: statistics.median(times[name]) for name in contestants}
