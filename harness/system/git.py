"""Running git."""

from __future__ import annotations

import os
from pathlib import Path

from harness.system.tools import Output, run_tool

# A git hook that starts the harness sets these, and they would point git at the user's repository.
_OF_THE_CALLER = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_NEVER_WAIT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "100",  # bytes a second
    "GIT_HTTP_LOW_SPEED_TIME": "60",
}
_USUAL_BRANCHES = ("main", "master", "trunk")
_NO_BACKGROUND_WORK = ("-c", "core.fsmonitor=false", "-c", "gc.auto=0")


# A clone that is mounted into a container has another owner. It is only read, and with the
# setting above nothing in its configuration is run.
_ANY_OWNER = ("-c", "safe.directory=*")


def git(*words: str | Path, cwd: Path, given: bytes = b"") -> Output:
    env = dict(os.environ) | _NEVER_WAIT
    for name in _OF_THE_CALLER:
        env.pop(name, None)
    return run_tool(
        ["git", *_NO_BACKGROUND_WORK, *_ANY_OWNER, *words], env=env, cwd=cwd, given=given
    )


def current_repository(folder: Path) -> Path | None:
    """The top of the working tree that holds a case's folder, or else the current folder."""
    for start in (folder, Path.cwd()):
        top = git("rev-parse", "--show-toplevel", cwd=start)
        if top.ok:
            return Path(top.text.strip())
    return None


def is_shallow(repository: Path) -> bool:
    return git("rev-parse", "--is-shallow-repository", cwd=repository).text.strip() == "true"


def promisor_of(repository: Path) -> str | None:
    """The address from which a partial clone fetches the files that it lacks."""
    found = git("config", "--get-regexp", r"^remote\..*\.promisor$", "true", cwd=repository)
    if not found.ok:
        return None
    remote = found.text.split()[0].removeprefix("remote.").removesuffix(".promisor")
    return git("remote", "get-url", remote, cwd=repository).text.strip() or None


def default_branch(clone: Path) -> str | None:
    """The remote's default branch, or the clone's own copy of it if that is ahead."""
    remote = git(
        "symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD", cwd=clone
    ).text.strip()
    if remote:
        own = remote.removeprefix("origin/")
        return own if git("merge-base", "--is-ancestor", remote, own, cwd=clone).ok else remote
    branches = git("branch", "--format=%(refname:short)", cwd=clone).text.split()
    usual = [name for name in _USUAL_BRANCHES if name in branches]
    return usual[0] if usual else (branches[0] if len(branches) == 1 else None)
