"""The front door. It needs only nox: the harness and its tools go into `.nox/` on first use."""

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

IN_PARALLEL = ("-n", "auto", "--maxprocesses", "4")


def environment(name: str, requirement: str) -> str:
    """The interpreter of a virtual environment that has `requirement` installed.

    The environment is made again only when `pyproject.toml` changes or the checkout moves.
    """
    folder = ROOT / ".nox" / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    inputs = (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    stamp = folder / hashlib.sha256(inputs).hexdigest()
    if python.exists() and stamp.exists():
        return str(python)

    # All of this prints to stderr, because stdout may be a session's JSON.
    print(f"installing the harness into {folder.relative_to(ROOT)}", file=sys.stderr)
    create = [sys.executable, "-m", "virtualenv", "-q", "--clear", str(folder)]
    subprocess.run(create, check=True, stdout=sys.stderr)
    install = [str(python), "-m", "pip", "install", "-q", "-e", requirement]
    subprocess.run(install, check=True, cwd=ROOT, stdout=sys.stderr)
    stamp.touch()
    return str(python)


def tool(*words: str) -> None:
    """Run a module of the development environment."""
    call([environment("dev", ".[dev]"), "-m", *words])


def harness(session: nox.Session) -> str:
    """The interpreter that runs the harness for a session."""
    needs_dask = any(word.startswith("--scheduler") for word in session.posargs)
    if needs_dask:
        return environment("dask", ".[dask]")
    return environment("harness", ".")


register_sessions(harness)


@nox.session(venv_backend="none")
def tests(session: nox.Session) -> None:
    """Run all but the slow tests. Words after -- go to pytest: `-- -m slow`, `-- -m wine`."""
    tool("pytest", *IN_PARALLEL, "-m", "not slow", *session.posargs)


@nox.session(venv_backend="none")
def fast(session: nox.Session) -> None:
    """Run the quick tests, which need no network. Words after -- go to pytest."""
    tool("pytest", *IN_PARALLEL, "-m", "fast", *session.posargs)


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
    """Measure against the peers: nox -s bench -- [matrix] [explain] [bisect] ..."""
    call([environment("bench", ".[bench]"), "-m", "benchmarks", *session.posargs])
