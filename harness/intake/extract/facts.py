"""Choosing among the facts of a report: the best-founded one for each thing."""

from __future__ import annotations

import re
from collections.abc import Sequence

from harness.intake.names import names
from harness.intake.report.text import Fact, Report, Weight
from harness.model.case.axis import package_key
from harness.model.case.package_spec import as_version
from harness.record import replace

# 3.8, 3.11.4, or 3.13t
_PYTHON_VERSION = re.compile(r"[23]\.\d{1,2}(\.\d{1,2})?t?")
# scikit-learn
_CANONICAL_NAME = re.compile(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?")
# The end of PyTorch's 2.0.1+cu118, or of Paddle's 2.4.2.post117
_CUDA_BUILD = re.compile(
    r"""
    (?: \+cu | \.post )
    (?P<major> 9 | 1\d )
    (?P<minor> \d )
    $
    """,
    re.VERBOSE,
)
# The value of `cuda` for a CPU build. It overrules weaker facts, and is then dropped.
_NO_CUDA = ""


def choose(report: Report, facts: Sequence[Fact]) -> dict[str, Fact]:
    """The best fact for each thing, by `Fact.what`.

    The reporter's own words come before other people's, a tool's before prose, and earlier
    before later.
    """

    def rank(fact: Fact) -> tuple[bool, int, int]:
        return report.is_by_others(fact.line), -fact.weight, fact.line

    candidates = [fact for fact in facts if _is_candidate(fact)]
    chosen: dict[str, Fact] = {}
    for fact in sorted(candidates, key=rank):
        rival = _rival_of(fact, chosen)
        if rival is None or _are_twins_in_one_list(fact, rival):
            chosen[fact.what] = fact
        elif _is_more_exact(fact, rival, report):
            chosen[fact.what] = replace(fact, weight=rival.weight)

    _take_cuda_from_a_build(chosen)
    return {what: fact for what, fact in chosen.items() if fact.value}


def _is_candidate(fact: Fact) -> bool:
    """Whether a fact is well formed, and could be a value of the failing environment."""
    if fact.weight == Weight.WORKED or fact.what.startswith("conda"):
        return False
    if fact.what == "python":
        return bool(_PYTHON_VERSION.fullmatch(fact.value))
    if fact.package is not None:
        return bool(as_version(fact.value) and _CANONICAL_NAME.fullmatch(fact.package))
    return True


def _rival_of(fact: Fact, chosen: dict[str, Fact]) -> Fact | None:
    """The fact already chosen for the same thing, or for a package that gives the same module."""
    if fact.what in chosen:
        return chosen[fact.what]
    if fact.package:
        for twin in names().family(fact.package):
            if package_key(twin) in chosen:
                return chosen[package_key(twin)]
    return None


def _are_twins_in_one_list(fact: Fact, rival: Fact) -> bool:
    """Whether one tool lists both, say `tensorflow` and `tensorflow-gpu`: both were installed."""
    are_twins = fact.what != rival.what
    are_from_tools = fact.weight == Weight.TOOL and rival.weight == Weight.TOOL
    return are_twins and are_from_tools and fact.reader == rival.reader


def _is_more_exact(fact: Fact, rival: Fact, report: Report) -> bool:
    """Whether the same side tells the same version in more detail: `1.7.1` after `1.7`."""
    if fact.what != rival.what:
        return False
    if report.is_by_others(fact.line) != report.is_by_others(rival.line):
        return False
    return fact.value.startswith((f"{rival.value}.", f"{rival.value}+"))


def _take_cuda_from_a_build(chosen: dict[str, Fact]) -> None:
    """Sets `cuda` from the first version that names its build, unless a tool has reported it."""
    if "cuda" in chosen and chosen["cuda"].weight >= Weight.TOOL:
        return
    for fact in list(chosen.values()):
        cuda = _cuda_of_build(fact)
        if cuda is not None:
            chosen["cuda"] = replace(fact, what="cuda", value=cuda, weight=Weight.TOOL)
            return


def _cuda_of_build(fact: Fact) -> str | None:
    """`11.8` for `2.0.1+cu118`. None if the version does not say what it was built for."""
    build = _CUDA_BUILD.search(fact.value)
    if build and fact.package:
        return f"{build['major']}.{build['minor']}"
    if fact.value.endswith("+cpu"):
        return _NO_CUDA
    return None
