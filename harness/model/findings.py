"""What searches find. These structures are the JSON of `bisect`, `explain` and `shrink`."""

from __future__ import annotations

from typing import Literal

import msgspec

from harness.model.result import Culprit


class Edge(msgspec.Struct, frozen=True):
    """`companions` had to move with the culprits. `days` holds upload or commit days by value."""

    change: Literal["broke", "fixed"]
    before: str
    after: str
    untested: tuple[str, ...] = ()
    culprits: tuple[Culprit, ...] = ()
    companions: tuple[Culprit, ...] = ()
    days: dict[str, str] = {}
    links: tuple[str, ...] = ()


class Bisection(msgspec.Struct, frozen=True, kw_only=True):
    """`probes` counts the distinct cells that the search asked for. `reasons` says why a value is `untested`.

    `confidence` is given for a flaky bug: the chance that no pass was luck.
    """

    axis: str
    probes: int
    untested: tuple[str, ...] = ()
    edges: tuple[Edge, ...] = ()
    case: str = ""
    verdicts: dict[str, str] = {}
    reasons: dict[str, str] = {}
    values: int = 0
    runner: str = "local"
    learnt_symptom: str | None = None
    failure_rate: float | None = None
    repeats: int = 1
    confidence: float | None = None
    notes: tuple[str, ...] = ()
    command: str = ""

    @property
    def exit_code(self) -> int:
        return (
            0 if self.edges else 1 if {"pass", "fail", "error"} & set(self.verdicts.values()) else 3
        )


class Factor(msgspec.Struct, frozen=True):
    """`together_with` names the changes without which this one is no cure, or cannot be installed."""

    axis: str
    failing: str | None
    passing: str | None
    together_with: tuple[Culprit, ...] = ()


class Explanation(msgspec.Struct, frozen=True, kw_only=True):
    """`tried` holds each axis's values with their verdicts. An `undecided` axis gave no evidence, for the reason given.

    `untried` is what `--max-runs` cut off. `pin` is a requirement that cures the bug today.
    """

    factors: tuple[Factor, ...] = ()
    cleared: tuple[str, ...] = ()
    case: str = ""
    tried: dict[str, dict[str, str]] = {}
    undecided: dict[str, str] = {}
    untried: dict[str, tuple[str, ...]] = {}
    pin: str | None = None
    runs: int = 0
    runner: str = "local"
    learnt_symptom: str | None = None
    command: str = ""

    @property
    def exit_code(self) -> int:
        return 0 if self.factors else 1


class Shrunk(msgspec.Struct, frozen=True, kw_only=True):
    """`stopped` is `budget` or `interrupted` if the search did not run to its end."""

    case: str
    script: str
    lines_before: int
    lines_after: int
    packages: dict[str, str]
    dropped: tuple[str, ...] = ()
    passes_in: dict[str, str] | None = None
    runs: int = 0
    stopped: str | None = None
