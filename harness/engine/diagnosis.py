"""What is probably wrong with a cell that ended in an error, from `data/signatures.yaml`."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

import msgspec
import yaml

from harness.model.result import Attempt
from harness.model.verdict import describe

_TABLE = Path(__file__).parents[1] / "data" / "signatures.yaml"
_MESSAGE_SEARCHED = 5000  # characters
_LOG_SEARCHED = 8000  # bytes, from its end


class Signature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pattern: str
    says: str  # may refer to the pattern's groups
    runner: str | None = None  # the only runner on which it applies


@cache
def signatures() -> list[Signature]:
    return msgspec.convert(yaml.safe_load(_TABLE.read_bytes()), list[Signature])


def diagnose(attempt: Attempt, log: bytes, runner: str) -> str | None:
    ending = [describe(attempt)]
    for raised in (attempt.exception, *attempt.chain):
        if raised:
            ending.append(f"{raised.type}: {raised.message[:_MESSAGE_SEARCHED]}")
    output = log[-_LOG_SEARCHED:].decode("utf-8", "replace")
    # The ending is asked first, since the output may hold warnings that did no harm.
    return _first_match("\n".join(ending), runner) or _first_match(output, runner)


def _first_match(text: str, runner: str) -> str | None:
    for signature in signatures():
        if signature.runner not in (None, runner):
            continue
        if found := re.search(signature.pattern, text):
            return found.expand(signature.says)
    return None
