"""The typed API: one function for each command.

Its words are those of the command line: `run("sklearn_conflict", "python=3.8,3.9")`. Each name is
loaded when it is first used, so a command pays only for what it needs.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.api.answering import Log, log, reply
    from harness.api.authoring import Checked, check, export, keep, new, schema
    from harness.api.choosing import load, plan
    from harness.api.github import fetch_issue, post_reply
    from harness.api.importing import Triaged, import_report, triage
    from harness.api.reporting import (
        Comparison,
        ListedCase,
        diff,
        list_cases,
        merge,
        prune,
        report,
        run_folder,
        site,
    )
    from harness.api.running import nightly, run, shell
    from harness.api.searching import bisect, explain, shrink
    from harness.api.types import Root as Root
    from harness.api.types import Word as Word
    from harness.api.upkeep import CacheInfo, Diagnosis, cache_info, cache_prune, doctor
    from harness.engine.events import Listener as Listener
    from harness.model.case import Case, Cell
    from harness.model.findings import Bisection, Explanation, Shrunk
    from harness.model.result import CellResult, Run
    from harness.system.cancellation import Cancellation

__all__ = [
    "Bisection",
    "CacheInfo",
    "Cancellation",
    "Case",
    "Cell",
    "CellResult",
    "Checked",
    "Comparison",
    "Diagnosis",
    "Explanation",
    "ListedCase",
    "Log",
    "Run",
    "Shrunk",
    "Triaged",
    "bisect",
    "cache_info",
    "cache_prune",
    "check",
    "diff",
    "doctor",
    "explain",
    "export",
    "fetch_issue",
    "import_report",
    "keep",
    "list_cases",
    "load",
    "log",
    "merge",
    "new",
    "nightly",
    "plan",
    "post_reply",
    "prune",
    "reply",
    "report",
    "run",
    "run_folder",
    "schema",
    "shell",
    "shrink",
    "site",
    "triage",
]

_NAMES_BY_MODULE = {
    "api.answering": ("Log", "log", "reply"),
    "api.github": ("fetch_issue", "post_reply"),
    "api.authoring": ("Checked", "check", "export", "keep", "new", "schema"),
    "api.choosing": ("load", "plan"),
    "api.importing": ("Triaged", "import_report", "triage"),
    "api.reporting": (
        "Comparison",
        "ListedCase",
        "diff",
        "list_cases",
        "merge",
        "prune",
        "report",
        "run_folder",
        "site",
    ),
    "api.running": ("nightly", "run", "shell"),
    "api.searching": ("bisect", "explain", "shrink"),
    "api.types": ("Root", "Word"),
    "api.upkeep": ("CacheInfo", "Diagnosis", "cache_info", "cache_prune", "doctor"),
    "engine.events": ("Listener",),
    "model.case": ("Case", "Cell"),
    "model.findings": ("Bisection", "Explanation", "Shrunk"),
    "model.result": ("CellResult", "Run"),
    "system.cancellation": ("Cancellation",),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"harness.{module}"), name)
        raise AttributeError(f"module 'harness.api' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
