"""The front door. It needs only nox: the harness and its tools are installed into `.nox/` on first use."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

from harness.cli.sessions import call, register_sessions  # noqa: E402

nox.options.sessions = []


def environment(name: str, requirement: str) -> str:
    """The interpreter of a virtual environment, which is made again only when `pyproject.toml` changes."""
    folder = ROOT / ".nox" / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if not (python.exists() and (folder / stamp).exists()):
        print(f"installing the harness into {folder.relative_to(ROOT)}", file=sys.stderr)
        subprocess.run(
            [sys.executable, "-m", "virtualenv", "-q", "--clear", folder],
            check=True,
            stdout=sys.stderr,
        )
        install = [str(python), "-m", "pip", "install", "-q", "-e", requirement]
        subprocess.run(install, check=True, cwd=ROOT, stdout=sys.stderr)
        (folder / stamp).touch()
    return str(python)


def tool(*words: str) -> None:
    call([environment("dev", ".[dev]"), "-m", *words])


def harness(session: nox.Session) -> str:
    needs_dask = any(word.startswith("--scheduler") for word in session.posargs)
    return environment("dask", ".[dask]") if needs_dask else environment("harness", ".")


register_sessions(harness)


@nox.session(venv_backend="none")
def tests(session: nox.Session) -> None:
    """Run the tests, but for the slow ones. Words after -- go to pytest: `-- -m slow` runs those."""
    tool("pytest", "-n", "auto", "--maxprocesses", "4", "-m", "not slow", *session.posargs)


@nox.session(venv_backend="none")
def lint(session: nox.Session) -> None:
    """Run ruff, mypy and import-linter."""
    tool("ruff", "check", ".")
    tool("ruff", "format", "--check", ".")
    tool("mypy")
    call([str(Path(environment("dev", ".[dev]")).with_name("lint-imports"))])


@nox.session(venv_backend="uv", python="3.10")
def oldest(session: nox.Session) -> None:
    """Run tests with the lowest version of each dependency. Needs uv."""
    session.install("--resolution", "lowest-direct", "-e", ".[dask]")
    session.install("hypothesis", "jsonschema", "nox", "playwright", "pytest", "pytest-xdist")
    session.run("pytest", *(session.posargs or ["-n", "auto"]))


@nox.session(venv_backend="none")
def bench(session: nox.Session) -> None:
    """Measure the harness against its peers: nox -s bench -- [matrix] [overheads] [history] [intake]"""
    call([environment("bench", ".[bench]"), "-m", "benchmarks", *session.posargs])
