"""Turn a bug report into pass/fail tables across environments, and name the guilty package.

These are the commonest names; `harness.api` has a function for every command. Each name is loaded
when it is first used, so importing this module costs nothing.
"""

from typing import TYPE_CHECKING

from harness.lazy import public_names

__version__ = "0.1.0"

if TYPE_CHECKING:
    from harness.api import (
        bisect as bisect,
        explain as explain,
        load as load,
        plan as plan,
        run as run,
    )
    from harness.cli.sessions import register_sessions as register_sessions
    from harness.errors import BadInput as BadInput, HarnessError as HarnessError
    from harness.model.case.definition import Case as Case, Cell as Cell
    from harness.model.results.run import CellResult as CellResult, Run as Run
    from harness.model.results.searches import Bisection as Bisection, Explanation as Explanation
else:
    __all__, __getattr__ = public_names(__file__)
    __dir__ = __all__.copy
