"""A new conda environment from cached packages, against `micromamba create` of the same lock."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import REPRO, Figure, Project, medians
from harness.system.trees import remove_tree

CONDA = {"numpy": "*", "scipy": "*", "pandas": "*", "scikit-learn": "*"}


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    micromamba = shutil.which("micromamba")
    if not micromamba:
        print("conda: left out, since micromamba is not installed", file=sys.stderr)
        return
    project = Project(folder)
    case = {"title": "conda", "base": {"python": "3.11", "as_of": "2026-01-01", "conda": CONDA}}
    project.add_case("conda", case, {"repro.py": ""})
    project.run([REPRO, "export", "conda", "--format", "conda", "-o", "explicit.txt"])
    prefix = folder / "prefix"

    def ours() -> float:
        """The whole command, which also activates the environment and runs the empty script."""
        remove_tree(project.store / "envs")
        return project.seconds([REPRO, "run", "conda"])

    def theirs() -> float:
        remove_tree(prefix)
        root = folder / "mamba"
        return project.seconds(
            [micromamba, "create", "-y", "-r", root, "-p", prefix, "-f", "explicit.txt"]
        )

    contestants = {"ours": ours, "micromamba": theirs}
    medians(contestants, rounds=1)  # fills both caches
    took = medians(contestants, rounds)
    ratio = took["ours"] / took["micromamba"]
    yield Figure(
        situation="a new conda environment, from cached packages",
        measured=f"{took['ours']:.1f} s: {ratio:.2f}× micromamba's time",
        target="1×",
        met=ratio <= 1,
    )
