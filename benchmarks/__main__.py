"""Runs the chosen benchmarks, or all, and prints their figures as a Markdown table."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    agents,
    answers,
    compiled,
    conda,
    history,
    intake,
    matrix,
    overheads,
    searches,
    sweeps,
)
from benchmarks.timing import Figure

# Each takes an empty folder and a number of rounds, and yields figures.
PARTS = {
    "matrix": matrix.measure,
    "overheads": overheads.measure,
    "agents": agents.measure,
    "explain": searches.measure_explain,
    "bisect": searches.measure_bisect,
    "compiled": compiled.measure,
    "triage": answers.measure,
    "sweep": sweeps.measure,
    "conda": conda.measure,
    "history": history.measure,
    "intake": intake.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.parts:
        if name not in PARTS:
            parser.error(f"unknown benchmark {name}")

    print("| situation | measured | target | met |")
    print("|---|---|---|---|")
    for name in arguments.parts or PARTS:
        measure = PARTS[name]
        with tempfile.TemporaryDirectory(prefix="repro-bench-") as folder:
            for figure in measure(Path(folder), arguments.rounds):
                print(_table_row(figure), flush=True)


def _table_row(figure: Figure) -> str:
    met = "yes" if figure.met else "NO"
    return f"| {figure.situation} | {figure.measured} | {figure.target} | {met} |"


if __name__ == "__main__":
    main()
