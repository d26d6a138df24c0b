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


def save_search(root: Path, found: Bisection | Explanation) -> None:
    name = f"bisect-{digest(found.command)[:8]}" if isinstance(found, Bisection) else "explain"
    try:
        write_atomically(
            root / "reports" / "searches" / found.case / f"{name}.json", to_json(found)
        )
    except OSError as error:
        log.warning("the result was not saved: %s", error)


def read_searches(root: Path, case: str) -> list[Bisection | Explanation]:
    found: list[Bisection | Explanation] = []
    for path in sorted((root / "reports" / "searches" / case).glob("*.json")):
        try:
            data = path.read_bytes()
            found.append(
                msgspec.json.decode(data, type=Explanation if path.stem == "explain" else Bisection)
            )
        except (OSError, ValueError, msgspec.MsgspecError) as error:
            log.warning("skipped %s: %s", path, error)
    return found
