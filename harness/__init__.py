"""repro-harness: turn a bug report into pass/fail tables across environments, and name the guilty package.

This module names the whole API. Each name is loaded when it is first used, so that importing it costs nothing.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.api import bisect, explain, load, plan, run
    from harness.cli.sessions import register_sessions
    from harness.errors import BadInput, HarnessError
    from harness.model.case import Case, Cell
    from harness.model.findings import Bisection, Explanation
    from harness.model.result import CellResult, Run

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "Bisection",
    "Case",
    "Cell",
    "CellResult",
    "Explanation",
    "HarnessError",
    "Run",
    "bisect",
    "explain",
    "load",
    "plan",
    "register_sessions",
    "run",
]
_HOMES = ("cli.sessions", "errors", "api")


def __getattr__(name: str) -> object:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"harness.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'harness' has no attribute '{name}'")
