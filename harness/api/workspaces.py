"""Where a command's results are stored. A bare script's go to the cache, so none lie beside it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from harness.model.case.definition import CASE_FILE
from harness.model.results.lock import digest
from harness.model.text.privacy import Censor
from harness.record import replace
from harness.store.core import default_root
from harness.workspace.arguments import split_words
from harness.workspace.cases.bare_script import is_script
from harness.workspace.root import Workspace
from harness.workspace.stored.published import censor_for

SCRIPT_RUNS_KEPT = 20  # for each folder


# A word of a command line: a case's name or path, `AXIS=VALUE`, or `matrix=NAME`.
Word = str | os.PathLike[str]
# The workspace. With None, it is the nearest folder upward that has cases/.
Root = Path | str | None


def for_scripts(workspace: Workspace) -> Workspace:
    """By the current folder, so that `repro log` in one project never shows another's."""
    return replace(workspace, home=default_root() / "scripts" / digest(str(Path.cwd())))


def workspace_for(words: Sequence[Word], root: Root) -> Workspace:
    workspace = Workspace.find(root)
    cases = split_words(os.fspath(word) for word in words).cases
    are_scripts = bool(cases) and all(map(is_script, cases))
    return for_scripts(workspace) if are_scripts and root is None else workspace


def with_runs(root: Root) -> list[Workspace]:
    """The workspace and this folder's scripts: first the one that has the newest run."""
    workspace = Workspace.find(root)
    if root is not None:
        return [workspace]
    both = [workspace, for_scripts(workspace)]
    return sorted(both, key=lambda one: one.runs.ids()[-1:], reverse=True)


def holding_run(name: Word | None, root: Root) -> Workspace:
    """By default, the newest."""
    workspaces = with_runs(root)
    start = os.fspath(name or "")
    holders = (one for one in workspaces if any(id_.startswith(start) for id_ in one.runs.ids()))
    return next(holders, workspaces[0])


def stored_name(word: Word) -> str:
    """What runs call a case that was named by its path. It need not exist any more."""
    path = Path(word)
    if path.suffix not in (".yaml", ".yml"):
        return path.resolve().name
    return path.resolve().parent.name if path.stem == Path(CASE_FILE).stem else path.stem


def gate(root: Root) -> Censor:
    """The censor for what leaves this machine from a workspace."""
    return censor_for(Workspace.find(root), default_root())
