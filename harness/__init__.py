"""Turn a bug report into pass/fail tables across environments, and name the guilty package.

These are the commonest names; `harness.api` has a function for every command. Each name is loaded
when it is first used, so importing this module costs nothing.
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
_OUTSIDE_THE_API = {
    "BadInput": "harness.errors",
    "HarnessError": "harness.errors",
    "register_sessions": "harness.cli.sessions",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    module = importlib.import_module(_OUTSIDE_THE_API.get(name, "harness.api"))
    return getattr(module, name)
