"""Choosing among the facts of a report: the best-founded one for each thing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from harness.intake.names import names
from harness.intake.report import Fact, Report, Weight
from harness.model.axis import package_key
from harness.model.wants import as_version

_CUDA_BUILD = re.compile(r"(?:\+cu|\.post)(9|1\d)(\d)$")


def _is_sound(fact: Fact) -> bool:
    if fact.what == "python":
        return bool(re.fullmatch(r"[23]\.\d{1,2}(\.\d{1,2})?", fact.value))
    if fact.package is not None:
        return bool(
            as_version(fact.value) and re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", fact.package)
        )
    return True


def choose(report: Report, facts: Sequence[Fact]) -> dict[str, Fact]:
    """The reporter's own words come before other people's, a tool's before prose, and earlier
    before later.
    """

    def rank(fact: Fact) -> tuple[bool, int, int]:
        return fact.line >= (report.others_from or fact.line + 1), -fact.weight, fact.line

    chosen: dict[str, Fact] = {}
    for fact in sorted(
        (fact for fact in facts if fact.weight and _is_sound(fact) and fact.what != "conda"),
        key=rank,
    ):
        twins = [package_key(name) for name in names().family(fact.package)] if fact.package else []
        rival = next((chosen[what] for what in (fact.what, *twins) if what in chosen), None)
        if rival is None or (
            rival.what != fact.what
            and fact.weight == rival.weight == Weight.TOOL
            and fact.reader == rival.reader
        ):
            chosen.setdefault(fact.what, fact)
        elif (
            rank(rival)[0] == rank(fact)[0]
            and rival.what == fact.what
            and re.match(rf"{re.escape(rival.value)}[.+]", fact.value)
        ):
            chosen[fact.what] = replace(
                fact, weight=rival.weight
            )  # the same version, told more exactly
    for fact in list(chosen.values()):
        build = _CUDA_BUILD.search(fact.value) if fact.package else None
        if (build or fact.value.endswith("+cpu")) and (
            "cuda" not in chosen or chosen["cuda"].weight < Weight.TOOL
        ):
            chosen["cuda"] = replace(
                fact,
                what="cuda",
                value=f"{build[1]}.{build[2]}" if build else "",
                weight=Weight.TOOL,
            )
    return {what: fact for what, fact in chosen.items() if fact.value}
