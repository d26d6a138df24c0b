"""What bisect and explain last found for each case, kept under `reports/searches/` for the site."""

from __future__ import annotations

import logging
from pathlib import Path

import msgspec

from harness.model.findings import Bisection, Explanation
from harness.model.lock import digest
from harness.system.files import write_atomically
from harness.workspace.runs import to_json

log = logging.getLogger(__name__)

_EXPLANATION_STEM = "explain"
_DIGEST_LENGTH = 8


def save_search(root: Path, found: Bisection | Explanation) -> None:
    """Stores a search's result. A failure is only a warning, so that the result is still shown."""
    path = _folder_of(root, found.case) / f"{_stem_of(found)}.json"
    try:
        write_atomically(path, to_json(found))
    except OSError as error:
        log.warning("the result was not saved: %s", error)


def read_searches(root: Path, case: str) -> list[Bisection | Explanation]:
    """A case's stored results. A damaged one is left out, with a warning."""
    searches = []
    for path in sorted(_folder_of(root, case).glob("*.json")):
        try:
            searches.append(_read_search(path))
        except (OSError, ValueError, msgspec.MsgspecError) as error:
            log.warning("skipped %s: %s", path, error)
    return searches


def _folder_of(root: Path, case: str) -> Path:
    return root / "reports" / "searches" / case


def _stem_of(found: Bisection | Explanation) -> str:
    """A case keeps one explanation, and one bisection for each command line."""
    if isinstance(found, Bisection):
        return f"bisect-{digest(found.command)[:_DIGEST_LENGTH]}"
    return _EXPLANATION_STEM


def _read_search(path: Path) -> Bisection | Explanation:
    data = path.read_bytes()
    if path.stem == _EXPLANATION_STEM:
        return msgspec.json.decode(data, type=Explanation)
    return msgspec.json.decode(data, type=Bisection)
