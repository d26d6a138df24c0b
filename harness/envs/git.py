"""Git repositories, cloned once into the store."""

from __future__ import annotations

import os
import re
from pathlib import Path

from harness.envs.store import Store
from harness.errors import Unbuildable
from harness.model.lock import digest
from harness.model.redaction import redact
from harness.model.text import one_line
from harness.system.once import Once
from harness.system.tools import Output, run_tool
from harness.system.trees import remove_tree


def git(*words: str | Path, cwd: Path) -> Output:
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    env |= {
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_HTTP_LOW_SPEED_LIMIT": "100",
        "GIT_HTTP_LOW_SPEED_TIME": "60",
    }
    return run_tool(
        ["git", "-c", "core.fsmonitor=false", "-c", "gc.auto=0", *words], env=env, cwd=cwd
    )


def _must(done: Output, doing: str) -> str:
    if not done.ok:
        raise Unbuildable(
            redact(f"cannot {doing}: {one_line(done.errors)}"), transient=True, detail=done.errors
        )
    return done.text.strip()


class Repositories:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._mirrors: Once[Path] = Once()
        self._fetched: Once[None] = Once()
        self._commits: Once[str] = Once()
        self._trees: Once[Path] = Once()

    def _mirror(self, url: str) -> Path:
        def build(folder: Path) -> None:
            _must(git("init", "-q", "--bare", cwd=folder), "start a repository (is git installed?)")

        return self._mirrors.get(url, lambda: self._store.get("git", digest(redact(url)), build))

    def _fetch(self, url: str, *refs: str) -> Output:
        mirror = self._mirror(url)
        with self._store.locked(mirror):
            for stale in mirror.glob("refs/**/*.lock"):  # left by a kill
                stale.unlink()
            done = git("fetch", "-q", "--prune", "--force", "--", url, *refs, cwd=mirror)
            self._store.measure(mirror)
        return done

    def _update(self, url: str) -> None:
        refs = ("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
        _must(self._fetch(url, *refs), f"fetch {url}")
        self._fetch(url, "HEAD:refs/default")

    def _find(self, url: str, revision: str) -> str:
        name = re.sub(r"^HEAD\b", "refs/default", revision)
        return git(
            "rev-parse",
            "-q",
            "--verify",
            "--end-of-options",
            f"{name}^{{commit}}",
            cwd=self._mirror(url),
        ).text.strip()

    def commit(self, url: str, revision: str) -> str:
        """The commit that a revision names now. A commit's own hash needs no network once it is here."""

        def find() -> str:
            known = self._find(url, revision)
            if known and len(revision) >= 7 and known.startswith(revision):
                return known
            try:
                self._fetched.get(url, lambda: self._update(url))
            except Unbuildable:
                if known and self._find(url, f"refs/tags/{revision}"):
                    return known
                raise
            if found := self._find(url, revision):
                return found
            other = (
                f"refs/other/{digest(revision)}"  # a pull request's head, or a commit on no branch
            )
            if ":" not in revision and self._fetch(url, f"{revision}:{other}").ok:
                return self._find(url, other)
            raise Unbuildable(f"{redact(url)} has no revision '{revision}'")

        return self._commits.get((url, revision), find)

    def history(self, url: str, first: str, last: str) -> list[tuple[str, str]]:
        """Commits and their days along the main line from `first` to `last`. An open end is empty."""
        start = self.commit(url, first) if first else None
        span = [self.commit(url, last or "HEAD"), *([f"^{start}"] if start else [])]
        log = ("log", "--first-parent", "--reverse", "--format=%H %cs")
        lines = _must(git(*log, *span, cwd=self._mirror(url)), "list commits").splitlines()
        lines[:0] = (
            [_must(git(*log, "-1", start, cwd=self._mirror(url)), "list commits")] if start else []
        )
        return [(line[:-11], line[-10:]) for line in lines]

    def clone(self, url: str, commit: str, folder: Path) -> None:
        """A copy that shares no file with the store."""
        mirror = self._mirror(url)
        _must(
            git("clone", "-q", "--no-hardlinks", "--no-checkout", mirror, folder, cwd=mirror),
            "copy the repository",
        )
        _must(
            git("remote", "set-url", "origin", "--", redact(url), cwd=folder), "copy the repository"
        )
        _must(git("checkout", "-q", "--detach", commit, cwd=folder), f"check out {commit}")
        if (folder / ".gitmodules").exists():
            _must(
                git("submodule", "update", "-q", "--init", "--recursive", cwd=folder),
                "fetch submodules",
            )

    def tree(self, url: str, commit: str) -> Path:
        """The files of one commit."""

        def build(folder: Path) -> None:
            self.clone(url, commit, folder)
            remove_tree(folder / ".git")

        return self._trees.get(commit, lambda: self._store.get("checkouts", commit, build))
