"""`doctor` and `cache`: commands about this machine."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys

import click

from harness.cli import options
from harness.cli.options import print_json, print_lines
from harness.errors import BadInput, HarnessError


def _missing() -> list[str]:
    from harness.runners import wine
    from harness.system import machine

    if machine.PLATFORM != "linux":
        return []
    wine.loader.cache_clear()
    wanted = {
        "wine": wine.loader() or machine.host().cpu != "x86_64",
        "bubblewrap": shutil.which("bwrap"),
        "git": shutil.which("git"),
    }
    return [name for name, found in wanted.items() if not found]


def _install(missing: list[str]) -> None:
    from harness.system.packages import install_commands

    print_lines([f"missing: {', '.join(missing)}"], err=True)
    commands = install_commands(missing)
    for command in commands:
        print_lines([f"$ {shlex.join(command)}"], err=True)
        subprocess.run(
            command, stdout=sys.stderr, check=False
        )  # what counts is whether the programs are there now
    if left := _missing():
        cure = (
            f"As root, run: {shlex.join(commands[-1])}"
            if commands
            else "Use your system's package manager."
        )
        raise HarnessError(f"could not install {', '.join(left)}. {cure}")


@click.command()
@click.option(
    "--install", is_flag=True, help="Install what is missing, with the system's package manager."
)
@options.json_option
@options.root_option
def doctor(install: bool, as_json: bool) -> None:
    """Say what this machine can run."""
    from harness.envs.store import default_root
    from harness.runners import gpus, images, wine
    from harness.system import bubblewrap, machine

    if install and (missing := _missing()):
        _install(missing)
    found = gpus.find_gpus()
    problems = {
        "sandbox": bubblewrap.problem(),
        "windows": None if machine.PLATFORM == "windows" else wine.problem(),
        "docker": images.problem(),
        "gpu": None if found else "no NVIDIA GPU or driver, so CUDA cells are skipped",
        "git": None
        if shutil.which("git")
        else "git is not installed, so git values cannot be built",
    }
    details = {
        "windows": wine.version(),
        "gpu": ", ".join(f"{gpu.name} (CUDA up to {gpu.max_cuda})" for gpu in found),
    }
    checks = {
        name: {"ok": not problem, "detail": problem or details.get(name, "")}
        for name, problem in problems.items()
    }
    if as_json:
        print_json(
            {
                "machine": machine.kind(),
                "store": str(default_root()),
                "missing": _missing(),
                "checks": checks,
            }
        )
        return
    lines = [
        f"{name:8} {'yes' if check['ok'] else 'no':4} {check['detail']}".rstrip()
        for name, check in checks.items()
    ]
    hint = (
        [f"missing: {', '.join(left)}; `repro doctor --install` adds them"]
        if (left := _missing())
        else []
    )
    print_lines(
        [f"{machine.kind()}, {machine.cores()} cores; store: {default_root()}", *lines, *hint]
    )


@click.group()
def cache() -> None:
    """Look at or prune the store under REPRO_CACHE."""


@cache.command()
@options.json_option
@options.root_option
def info(as_json: bool) -> None:
    """Show where the store is, and what it holds."""
    from harness.envs import pruning
    from harness.envs.store import KINDS, Store
    from harness.model.sizes import describe_size

    store = Store()
    entries = [entry for entry in store.entries() if entry.used]
    by_kind = {
        kind: [entry for entry in entries if entry.path.parent.name == kind] for kind in KINDS
    }
    kinds = {
        kind: {"count": len(found), "bytes": pruning.size_of(found)}
        for kind, found in by_kind.items()
    }
    size, limit = pruning.size_of(entries), pruning.limit()
    if as_json:
        print_json({"path": str(store.root), "bytes": size, "limit": limit, "kinds": kinds})
        return
    lines = [
        f"{kind:10} {one['count']:6} {describe_size(one['bytes']):>9}"
        for kind, one in kinds.items()
        if one["count"]
    ]
    print_lines([f"{store.root}: {describe_size(size)} of at most {describe_size(limit)}", *lines])


@cache.command()
@click.option("--all", "everything", is_flag=True, help="Remove all that is not in use.")
@click.option(
    "--max-size", metavar="SIZE", help="Shrink to this size. Default: REPRO_CACHE_LIMIT, or 40GB."
)
@click.option(
    "--days",
    type=click.FloatRange(0),
    default=30,
    show_default=True,
    metavar="N",
    help="Remove what was unused this long.",
)
@options.json_option
@options.root_option
def prune(everything: bool, max_size: str | None, days: float, as_json: bool) -> None:
    """Remove what was least recently used. What a harness is using stays."""
    from harness.envs import pruning
    from harness.envs.supplies import open_supplies
    from harness.model.sizes import describe_size, parse_size

    try:
        size = 0 if everything else parse_size(max_size) if max_size else pruning.limit()
    except ValueError as error:
        raise BadInput(f"--max-size: {error}") from None
    with open_supplies() as supplies:
        pruned = pruning.prune(supplies.store, supplies.uv, size=size, unused_days=days)
    said = (
        f"removed {pruned.removed} entries, {describe_size(pruned.freed)}"
        + f"; {pruned.in_use} are in use" * bool(pruned.in_use)
    )
    print_json(pruned) if as_json else print_lines([said])


COMMANDS = (doctor, cache)
