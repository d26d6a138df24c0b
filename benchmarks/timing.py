"""Timing commands in turn, so that a noisy machine treats all alike."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

REPRO = [str(Path(sys.executable).with_name("repro"))]


@dataclass(frozen=True)
class Figure:
    situation: str
    measured: str
    target: str
    met: bool


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def environment(folder: Path) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    return env | {
        "REPRO_CACHE": str(folder / "store"),
        "UV_CACHE_DIR": str(folder / "uv"),
        "PATH": path,
    }


def run(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> Cost:
    """The memory is that of the largest single process."""
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = status
        if status:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read().decode()[-3000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def medians(contestants: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for number in range(rounds):
        for name, measure in contestants.items():
            times[name].append(measure())
            print(f"round {number + 1}: {name}: {times[name][-1]:.2f} s", file=sys.stderr)
    return {name: statistics.median(found) for name, found in times.items()}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
