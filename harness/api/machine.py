"""`doctor`, `cache_info` and `cache_prune`: this machine, and its store."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.api.assembly import Assembly
from harness.engine.events import Listener, Note, ignore
from harness.envs.pypi.build import caches
from harness.errors import HarnessError
from harness.record import Record
from harness.runners import regional
from harness.runners.base import Check, Runner
from harness.runners.gpus import find_gpus
from harness.store import eviction
from harness.store.eviction import Pruned
from harness.system import machine
from harness.system.packages import SystemPackage, install_commands
from harness.system.tools import log_command

_STDERR = 2  # the package manager's output must stay out of `--json`


class Diagnosis(Record, frozen=True):
    """What `doctor` found."""

    machine: str
    cores: int
    store: Path
    missing: list[str]  # the system packages that `install` would add
    checks: list[Check]


def doctor(*, install: bool = False, listener: Listener = ignore) -> Diagnosis:
    """Checks what this machine can run.

    Args:
        install: First install the missing system packages, as root or with sudo.
        listener: Is called with each event of the progress.

    Returns:
        A check for each runner and tool.

    Raises:
        HarnessError: A package could not be installed.
    """
    with Assembly() as parts:
        runners = parts.runners
        if install and _missing(runners):
            _install(runners, listener)
        checks = [runner.check() for runner in reversed(runners)]  # the commonest first
        return Diagnosis(
            machine=machine.kind(),
            cores=machine.cores(),
            store=parts.store.root,
            missing=[package.name for package in _missing(runners)],
            checks=[*checks, _check_gpu(), _check_git()],
        )


def _missing(runners: Sequence[Runner]) -> list[SystemPackage]:
    packages = [*regional.missing_packages(), *caches.missing_packages()]
    for runner in runners:
        packages += runner.missing_packages()
    if machine.PLATFORM == "linux" and not shutil.which("git"):
        packages.append(SystemPackage("git"))
    return packages


def _names(packages: Sequence[SystemPackage]) -> str:
    return ", ".join(package.name for package in packages)


def _install(runners: Sequence[Runner], tell: Listener) -> None:
    missing = _missing(runners)
    tell(Note(f"missing: {_names(missing)}"))
    commands = install_commands(missing)
    for command in commands:
        tell(Note(f"$ {shlex.join(command)}"))
        log_command(command)
        # Its exit code is ignored: what counts is whether the programs are there afterwards.
        subprocess.run(command, stdout=_STDERR, check=False)
    if left := _missing(runners):
        fix = "Use your system's package manager."
        if commands:
            fix = f"As root, run: {shlex.join(commands[-1])}"
        raise HarnessError(f"could not install {_names(left)}. {fix}")


def _check_gpu() -> Check:
    cards = [f"{gpu.name} (CUDA up to {gpu.max_cuda})" for gpu in find_gpus()]
    if not cards:
        return Check("gpu", problem="no NVIDIA GPU or driver, so CUDA cells are skipped")
    return Check("gpu", problem=None, detail=", ".join(cards))


def _check_git() -> Check:
    if not shutil.which("git"):
        return Check("git", problem="git is not installed, so git values cannot be built")
    return Check("git", problem=None)


class Usage(Record, frozen=True):
    """What the entries of one kind take in the store."""

    count: int
    bytes: int


class CacheInfo(Record, frozen=True):
    """The store, measured."""

    path: str
    bytes: int
    limit: int
    kinds: dict[str, Usage]


def cache_info() -> CacheInfo:
    """Measures the store.

    Returns:
        Its place, its limit, and its size by kind of entry.

    Raises:
        BadInput: REPRO_CACHE_LIMIT is no size.
    """
    with Assembly() as parts:
        store = parts.store
        entries = [entry for entry in store.entries() if entry.used]
    kinds = {}
    for kind in store.kinds:
        found = [entry for entry in entries if entry.kind == kind]
        kinds[kind] = Usage(len(found), eviction.size_of(found))
    return CacheInfo(str(store.root), eviction.size_of(entries), eviction.limit(), kinds)


def cache_prune(*, max_bytes: int | None = None, unused_days: float = 30) -> Pruned:
    """Removes what was least recently used from the store. What is in use stays.

    Args:
        max_bytes: The size to get under: REPRO_CACHE_LIMIT by default. With 0, everything goes.
        unused_days: What has lain unused for longer goes in any case.

    Returns:
        What was removed.

    Raises:
        BadInput: REPRO_CACHE_LIMIT is no size.
    """
    if max_bytes is None:
        max_bytes = eviction.limit()
    with Assembly() as parts:
        return eviction.prune(parts.store, parts.backend, size=max_bytes, unused_days=unused_days)
