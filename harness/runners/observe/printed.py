"""Reading the exceptions that Python only prints, where the probe could not see them.

Before 3.8 a finaliser's has no hook, and before 3.10 an exit handler's. With `python -I` or `-E`
there is no probe at all.
"""

from __future__ import annotations

import builtins
import re
from collections.abc import Collection, Iterator

from harness.model.results.run import Origin, Raised
from harness.model.text import tracebacks
from harness.runners.observe.probe import Unhandled

_BANNERS: dict[str, Origin] = {
    "Exception ignored in": "finaliser",
    "Error in atexit._run_exitfuncs": "exit handler",
    "Exception in thread": "thread",
}
# Exception ignored in: <function Log.__del__ at 0x7f3a>
# Traceback (most recent call last):
#   File "repro.py", line 3, in __del__
# ValueError: boom
_REPORT = re.compile(
    rf"""
    ^ (?P<banner> {"|".join(map(re.escape, _BANNERS))} ) .* \n
    {tracebacks.HEADING} .* \n
    (?: [ ][ ] .* \n )*
    (?P<name> [\w.<>]+ ) (?: :[ ] (?P<message> .* ) )? $
    """,
    re.MULTILINE | re.VERBOSE,
)


def printed_exceptions(log: str, minor: int, *, has_probe: bool) -> Iterator[Unhandled]:
    """The exceptions in a log that the probe could not see. `minor` is the 8 of 3.8."""
    unseen: Collection[Origin] = _BANNERS.values()
    if has_probe:
        oldest_with_hook: dict[Origin, int] = {"finaliser": 8, "exit handler": 10}
        unseen = [origin for origin, oldest in oldest_with_hook.items() if minor < oldest]
    if not unseen:
        return
    for report in _REPORT.finditer(log):
        origin = _BANNERS[report["banner"]]
        if origin in unseen:
            name = report["name"].rpartition(".")[2]
            classes = _classes_of(report["name"])
            yield Unhandled((Raised(name, report["message"] or "", classes, origin),))


def _classes_of(name: str) -> tuple[str, ...]:
    """The text tells the base classes only of a built-in exception."""
    kind = getattr(builtins, name, None)
    if isinstance(kind, type) and issubclass(kind, BaseException):
        return tuple(base.__name__ for base in kind.__mro__[:-1])
    return (name,)
