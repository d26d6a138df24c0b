"""The typed API. Its words are those of the command line: `run("sklearn_conflict", "python=3.8,3.9")`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from harness.engine import planning
from harness.engine.core import Engine, Options
from harness.engine.events import Listener, ignore
from harness.engine.session import Session, Terms
from harness.model.case import Case, Cell
from harness.model.findings import Bisection, Explanation
from harness.model.result import CellResult, Run
from harness.triage import bisect as bisecting
from harness.triage import explain as explaining
from harness.triage.trials import trying
from harness.workspace.arguments import split_words
from harness.workspace.root import Workspace

__all__ = [
    "Bisection",
    "Case",
    "Cell",
    "CellResult",
    "Explanation",
    "Run",
    "bisect",
    "explain",
    "load",
    "plan",
    "run",
]
Word = str | os.PathLike[str]
Root = Path | str | None


def load(case: Word, *, root: Root = None) -> Case:
    """A case by its name or path. Raises BadInput, with the file, the line and the cure."""
    return Workspace.find(root).case(os.fspath(case))


def plan(
    *words: Word, tags: Sequence[str] = (), only: Sequence[str] = (), root: Root = None
) -> list[Cell]:
    """The cells that `run` would run."""
    return planning.plan(Workspace.find(root), [os.fspath(word) for word in words], tags, only)


def run(
    *words: Word,
    tags: Sequence[str] = (),
    only: Sequence[str] = (),
    jobs: int | None = None,
    repeat: int | None = None,
    strict: bool = False,
    changed: bool = False,
    sandbox: bool = True,
    root: Root = None,
    listener: Listener = ignore,
) -> Run:
    """Runs the cells, and stores the run in the workspace. After Ctrl-C it is stored unfinished."""
    workspace, cells = Workspace.find(root), plan(*words, tags=tags, only=only, root=root)
    with Engine(Options(jobs, sandbox, repeat, root=workspace.root), listener) as engine:
        result = Session(
            engine, workspace.runs, cells, Terms(strict=strict, changed=changed)
        ).run()[1]
    if not result.finished:
        raise KeyboardInterrupt
    return result


def bisect(
    case: Word,
    *axes: str,
    everything: bool = False,
    jobs: int | None = None,
    sandbox: bool = True,
    root: Root = None,
) -> Bisection:
    """Where the verdict changes over one range, such as `"pandas=1.0..2.0"`, and which package is to blame."""
    workspace = Workspace.find(root)
    found, pairs = planning.case_and_axes(workspace, [os.fspath(case), *axes])
    with (
        Engine(Options(jobs, sandbox, root=workspace.root)) as engine,
        trying(engine, workspace.runs) as trials,
    ):
        return bisecting.bisect(trials, found, pairs, everything=everything)


def explain(
    case: Word,
    *axes: str,
    good: Sequence[str] = (),
    max_runs: int | None = None,
    jobs: int | None = None,
    sandbox: bool = True,
    root: Root = None,
) -> Explanation:
    """What a failing cell's failure depends on, and what it does not."""
    workspace = Workspace.find(root)
    found, pairs = planning.case_and_axes(workspace, [os.fspath(case), *axes])
    with (
        Engine(Options(jobs, sandbox, root=workspace.root)) as engine,
        trying(engine, workspace.runs, max_runs) as trials,
    ):
        return explaining.explain(trials, found, pairs, split_words(good).axes)
