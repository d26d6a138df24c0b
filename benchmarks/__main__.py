"""Runs the chosen benchmarks, or all, and prints their figures as a Markdown table."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from benchmarks import history, intake, matrix, overheads

PARTS = {
    "matrix": matrix.measure,
    "overheads": overheads.measure,
    "history": history.measure,
    "intake": intake.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown benchmark {unknown.pop()}")
    print("| situation | measured | target | met |\n|---|---|---|---|")
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="repro-bench-") as folder:
            for figure in PARTS[name](Path(folder), arguments.rounds):
                print(
                    f"| {figure.situation} | {figure.measured} | {figure.target} | {'yes' if figure.met else 'NO'} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
