"""What is probably wrong with a cell that ended in an error, from the table in `data/signatures.yaml`."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

import msgspec
import yaml

from harness.model.result import Attempt
from harness.model.verdict import describe


class Signature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pattern: str
    says: str
    runner: str | None = None


@cache
def signatures() -> list[Signature]:
    text = (Path(__file__).parents[1] / "data" / "signatures.yaml").read_text("utf-8")
    return msgspec.convert(yaml.safe_load(text), list[Signature])


def diagnose(attempt: Attempt, log: bytes, runner: str) -> str | None:
    """How the attempt ended is asked first: the output may hold warnings that did no harm."""
    raised = [
        f"{one.type}: {one.message[:5000]}" for one in (attempt.exception, *attempt.chain) if one
    ]
    for text in ("\n".join([describe(attempt), *raised]), log[-8000:].decode("utf-8", "replace")):
        for signature in signatures():
            if signature.runner in (None, runner) and (found := re.search(signature.pattern, text)):
                return found.expand(signature.says)
    return None
