"""A patch from `git diff` or `git format-patch`, as a commit in the store."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from harness.errors import BadInput
from harness.model.text.display import one_line
from harness.store.repositories import Repositories
from harness.system.git import git
from harness.workspace.text import decode

_FAILED_HUNK = re.compile(r"patch failed: (?P<file>.+):(?P<line>\d+)$", re.MULTILINE)
_APPLY = ("apply", "--cached", "--whitespace=nowarn")


def commit_of_patch(repositories: Repositories, url: str, base: str, path: Path) -> str:
    """Raises BadInput, with the file and the hunk, if it does not apply to `base`."""
    saved = path.read_bytes()
    if saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF8)):  # as PowerShell's `>` saves it
        saved = decode(saved).encode()
    saved = saved.removesuffix(b"\n") + b"\n"
    # A carriage return may be the project's own, or one that the patch got on its way.
    unix = saved.replace(b"\r\n", b"\n")

    def apply(mirror: Path) -> None:
        if git(*_APPLY, cwd=mirror, given=saved).ok:
            return
        done = git(*_APPLY, cwd=mirror, given=unix)
        if done.ok:
            return
        problem = _problem(done.errors, unix.decode("utf-8", "replace"))
        if git(*_APPLY, "--check", "--reverse", cwd=mirror, given=unix).ok:
            problem += ", and that commit holds the change already"
        fix = "Rebase it, or name the commit that it was made on with --before git+.@REV."
        raise BadInput(f"{path} does not apply to commit {base[:10]}: {problem}. {fix}")

    return repositories.commit_on(url, base, apply)


def _problem(errors: str, patch: str) -> str:
    failed = _FAILED_HUNK.search(errors)
    if not failed:
        return one_line(errors.replace("error: ", ""))
    _, _, of_file = patch.partition(f"{failed['file']}\n@@")
    hunk = re.search(rf"^@@ -{failed['line']}\b.*? @@", f"@@{of_file}", re.MULTILINE)
    place = hunk[0] if hunk else f"at line {failed['line']}"
    return f"in {failed['file']}, the hunk {place} does not match"
