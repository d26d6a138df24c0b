"""What the searches last found for each case, under `reports/searches/CASE/`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TypeVar

import msgspec

from harness.model.results.lock import digest
from harness.model.results.searches import (
    Bisection,
    Explanation,
    Finding,
    FollowUp,
    Intake,
    Proposal,
    Shrunk,
)
from harness.system.files import write_atomically
from harness.workspace.stored.runs import to_json

log = logging.getLogger(__name__)

Found = TypeVar("Found", bound=Finding)

_STEMS: dict[type, str] = {
    Bisection: "bisect",
    Explanation: "explain",
    Shrunk: "shrink",
    Intake: "import",
    FollowUp: "triage",
    Proposal: "compare",
}
_DIGEST_LENGTH = 8


class Searches:
    """The stored findings of all cases.

    A case keeps one bisection for each command line, one proposal for each change, and one
    result of each other kind.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, found: Finding) -> None:
        """A failure is only a warning, so that the result is still shown."""
        stem = _STEMS[type(found)]
        if isinstance(found, Bisection):
            stem += f"-{digest(found.command)[:_DIGEST_LENGTH]}"
        elif isinstance(found, Proposal):
            stem += f"-{digest(found.after)[:_DIGEST_LENGTH]}"
        try:
            write_atomically(self._folder / found.case / f"{stem}.json", to_json(found))
        except OSError as error:
            log.warning("the result was not saved: %s", error)

    def cases(self) -> list[str]:
        """The names of the cases that have any."""
        return sorted(folder.name for folder in self._folder.glob("*/"))

    def read_all(self, case: str) -> list[Finding]:
        found: list[Finding] = []
        for kind in _STEMS:
            found += self.read(case, kind)
        return found

    def read(self, case: str, kind: type[Found]) -> list[Found]:
        """A case's findings of one kind, oldest first.

        A damaged one is left out, with a warning.
        """
        found = []
        paths = sorted((self._folder / case).glob(f"{_STEMS[kind]}*.json"))
        for path in sorted(paths, key=lambda path: path.stat().st_mtime):
            try:
                found.append(msgspec.json.decode(path.read_bytes(), type=kind))
            except (OSError, ValueError, msgspec.MsgspecError) as error:
                log.warning("skipped %s: %s", path, error)
        return found
