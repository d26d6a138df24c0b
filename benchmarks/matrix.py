"""The harness against nox and tox on the reference work. Downloads are cached beforehand."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import reference
from benchmarks.timing import REPRO, Command, Figure, Project, medians
from harness.system.machine import cores
from harness.system.trees import walk_files

NOX = ("nox", "--error-on-missing-interpreters")
BLOCKS_PER_MEGABYTE = 2048  # st_blocks counts blocks of 512 bytes

# All that the harness knows of the environments, except their bytecode.
ENVIRONMENT_STATE = ("store/envs", "store/memory/locks", "store/memory/notes", "reports")


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    project = Project(folder)
    reference.write_files(project)
    contest = _Contest(project)
    contest.warm_caches()

    # The order matters: "floor", "again" and "changed" each use what the one before has left.
    contestants = {
        "nox with uv": contest.nox_with_uv,
        "floor": contest.floor,
        "cold": contest.harness_cold,
        "tox-uv": contest.tox_uv,
        "seen": contest.harness_with_bytecode,
        "again": contest.harness_again,
        "changed": contest.harness_changed_only,
        "plain nox": contest.plain_nox,
    }
    took = medians(contestants, rounds)
    yield from _first_run_figures(took)
    yield from _repeat_figures(took)
    yield _disk_figure(project)


class _Contest:
    """The ways of doing the reference work. Each returns the seconds that it took."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._downloads = project.folder / "downloads"  # the wheels for plain nox

    def warm_caches(self) -> None:
        self.harness_again()
        self._share_interpreters()
        self.nox_with_uv()
        for python, sklearn in reference.ENVIRONMENTS:
            self._download_wheels(python, sklearn)

    def harness_cold(self) -> float:
        self._clear(*ENVIRONMENT_STATE, "store/bytecode")
        return self._project.seconds([REPRO, "run"])

    def harness_with_bytecode(self) -> float:
        self._clear(*ENVIRONMENT_STATE)
        return self._project.seconds([REPRO, "run"])

    def harness_again(self) -> float:
        self._clear()
        return self._project.seconds([REPRO, "run"])

    def harness_changed_only(self) -> float:
        self._clear()
        return self._project.seconds([REPRO, "run", "--changed"])

    def nox_with_uv(self) -> float:
        """One nox runs its sessions in turn, so each session gets a nox of its own."""
        self._clear(".nox")
        commands = []
        for python, sklearn in reference.ENVIRONMENTS:
            session = f"cell-{python}(sklearn='{sklearn}')"
            commands.append([*NOX, "-db", "uv", "-s", session])
        return self._in_parallel(commands)

    def plain_nox(self) -> float:
        seconds = self._project.seconds(
            [*NOX, "--envdir", ".plain"],
            PIP_NO_INDEX="1",
            PIP_FIND_LINKS=str(self._downloads),
        )
        self._clear(".plain")
        return seconds

    def tox_uv(self) -> float:
        self._clear(".tox")
        command = ["tox", "p", "-p", str(cores()), "--skip-missing-interpreters", "false"]
        return self._project.seconds(command)

    def floor(self) -> float:
        """The scripts alone, in the environments that nox has just left warm."""
        self._clear()
        pythons = list(self._project.folder.glob(".nox/*/bin/python"))
        assert len(pythons) == len(reference.ENVIRONMENTS)
        commands: list[Command] = []
        for python in pythons:
            for script in reference.SCRIPTS:
                commands.append([python, script])
        return self._in_parallel(commands)

    def _share_interpreters(self) -> None:
        """Gives all contestants the harness's interpreters, with a compiled standard library."""
        env = self._project.env
        path = env["PATH"].split(":")
        for minor in dict(reference.ENVIRONMENTS):
            path.append(str(self._project.compiled_python(minor).parent))
        # A version manager's shims would be found first, and stand for other interpreters.
        env["PATH"] = ":".join(folder for folder in path if "shims" not in folder)

    def _download_wheels(self, python: str, sklearn: str) -> None:
        command = ["python", "-m", "pip", "download", "-q", "-d", str(self._downloads)]
        command += reference.REQUIREMENTS
        command += ["--only-binary=:all:", "--python-version", python]
        command.append(f"scikit-learn=={sklearn}")
        self._project.run(command)

    def _clear(self, *folders: str) -> None:
        for name in folders:
            shutil.rmtree(self._project.folder / name, ignore_errors=True)
        os.sync()  # so that no contestant pays for writing out what the one before it left

    def _in_parallel(self, commands: Sequence[Command]) -> float:
        began = time.perf_counter()
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(self._project.run, commands))  # reading the results raises any failure
        return time.perf_counter() - began


def _first_run_figures(took: Mapping[str, float]) -> Iterator[Figure]:
    nox = took["nox with uv"]
    tox = took["tox-uv"]
    best_peer = min(nox, tox)
    cold = took["cold"]

    speedup = best_peer / cold
    peers = f"nox with uv {nox:.1f} s, tox-uv {tox:.1f} s"
    yield Figure(
        situation="no environments, no bytecode",
        measured=f"{speedup:.2f}× faster: {cold:.1f} s; {peers}",
        target="1.4×",
        met=speedup >= 1.4,
    )

    plain_nox = took["plain nox"]
    speedup = plain_nox / cold
    yield Figure(
        situation="the same, against plain nox",
        measured=f"{speedup:.1f}× faster: plain nox {plain_nox:.0f} s",
        target="6×",
        met=speedup >= 6,
    )

    seen = took["seen"]
    speedup = best_peer / seen
    yield Figure(
        situation="new environments of wheels seen before",
        measured=f"{speedup:.2f}× faster: {seen:.1f} s",
        target="2×",
        met=speedup >= 2,
    )


def _repeat_figures(took: Mapping[str, float]) -> Iterator[Figure]:
    floor = took["floor"]

    again = took["again"]
    slowdown = again / floor
    yield Figure(
        situation="the same matrix again",
        measured=f"{slowdown:.2f}× the floor: {again:.1f} s; floor {floor:.1f} s",
        target="1.10×",
        met=slowdown <= 1.1,
    )

    changed = took["changed"]
    speedup = floor / changed
    yield Figure(
        situation="`--changed`, nothing changed",
        measured=f"{speedup:.0f}× faster than the floor: {changed:.2f} s",
        target="10×",
        met=speedup >= 10,
    )


def _disk_figure(project: Project) -> Figure:
    ours = _megabytes_on_disk(project.store / "envs", project.store / "bytecode")
    theirs = _megabytes_on_disk(project.folder / ".nox")
    return Figure(
        situation="disk for the 12 environments",
        measured=f"{ours:.0f} MB; nox with uv {theirs:.0f} MB",
        target="no more",
        met=ours <= theirs,
    )


def _megabytes_on_disk(*folders: Path) -> float:
    """The space that some folders take. A hard-linked file counts once."""
    blocks_by_inode = {}
    for folder in folders:
        for entry in walk_files(folder):
            status = entry.stat(follow_symlinks=False)
            blocks_by_inode[status.st_ino] = status.st_blocks
    return sum(blocks_by_inode.values()) / BLOCKS_PER_MEGABYTE
