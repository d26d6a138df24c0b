"""The nox sessions.

This module needs only the standard library and nox, so a fresh clone's noxfile can load it.
"""

from __future__ import annotations

import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import nox

_SESSIONS = {
    "setup": (
        "doctor --install",
        "Install the system programs that are missing (Wine, bubblewrap, gdb, ccache).",
    ),
    "repro": ("run", "Run cells: nox -s repro -- case=NAME [AXIS=V,V]"),
    "bisect": ("bisect", "Find where the verdict changes: nox -s bisect -- case=NAME AXIS=A..B"),
    "explain": ("explain", "Find what a failure depends on: nox -s explain -- case=NAME"),
    "triage": ("triage", "From a report to the reply: nox -s triage -- FILE --name NAME"),
    "sweep": ("sweep", "Find the fixed issues of a backlog: nox -s sweep -- SOURCE"),
    "compare": ("compare", "Check a change: nox -s compare -- [case=NAME] --after WHAT"),
    "nightly": ("nightly", "Run every case, blame what changed, and write the reports."),
}

# Not `-m harness`: that looks in the current folder first, where a project may have a `harness`
# of its own. `-c` puts that folder on the path as "", and Python 3.10 has no `-P` to prevent it.
_START_HARNESS = """\
import sys
sys.path[:] = filter(None, sys.path)
from harness.cli.main import main
main()
"""


def call(command: Sequence[str]) -> None:
    """Unlike `session.run`, this keeps the exit code, and lets the harness tidy up after Ctrl-C."""
    with subprocess.Popen(command) as process:
        previous = {}
        for number in (signal.SIGINT, signal.SIGTERM):
            previous[number] = signal.signal(number, lambda *_: process.terminate())
        try:
            code = process.wait()
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    if code:
        sys.exit(130 if code < 0 else code)


def register_sessions(python: Callable[[nox.Session], str] = lambda _: sys.executable) -> None:
    """Adds the harness's sessions to the calling noxfile. None of them runs by default.

    They are `setup`, `repro`, `bisect`, `explain`, `triage`, `sweep`, `compare` and `nightly`.

    Args:
        python: Gives an interpreter that has repro-harness. By default, the one that runs nox.
    """
    import nox

    def register(name: str, words: list[str], summary: str) -> None:
        def session(session: nox.Session) -> None:
            arguments = [] if name == "setup" else session.posargs
            call([python(session), "-c", _START_HARNESS, *words, *arguments])

        session.__doc__ = summary
        nox.session(name=name, venv_backend="none", default=False)(session)

    for name, (words, summary) in _SESSIONS.items():
        register(name, words.split(), summary)
