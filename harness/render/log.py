"""One stored cell in full: what it printed, its stacks, and how its install went."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from harness.model.case.axis import Axis
from harness.model.results.run import Attempt, CellResult
from harness.model.text import tracebacks
from harness.render import words


def log_lines(run_id: str, cell: CellResult, logs: Sequence[str]) -> Iterator[str]:
    """One cell in full. `logs` has one for each attempt, or else the install's."""
    yield f"{cell.case}: {words.settings(cell.axes)}"
    yield ": ".join(filter(None, [words.verdict_text(cell), words.why(cell)]))
    yield from (f"note: {note}" for note in cell.notes)
    if cell.lock:
        packages = [f"{Axis.parse(key).label} {value}" for key, value in cell.by_axis.items()]
        yield from _section("installed", ", ".join([f"Python {cell.python}", *packages]))
    if logs and not cell.attempts:
        yield from _section("install log", logs[0])

    shown = set()
    for number, (attempt, log) in enumerate(zip(cell.attempts, logs, strict=False), start=1):
        if attempt.outcome not in shown:  # the first of each kind stands for the others
            shown.add(attempt.outcome)
            which = f" of attempt {number} of {len(cell.attempts)} ({attempt.outcome})"
            yield from _attempt_lines(attempt, log, which if len(cell.attempts) > 1 else "")
    yield ""
    yield (
        f"From the run {run_id}." if run_id else "From a search, which keeps only an output's end."
    )


def _attempt_lines(attempt: Attempt, log: str, which: str) -> Iterator[str]:
    heading = "install log" if attempt.is_install else f"output{which}"
    yield from _section(heading, log or "(nothing)")
    ends_with_its_traceback = attempt.exception and re.search(tracebacks.HEADING, log)
    if attempt.stack and (attempt.crash or attempt.timed_out or not ends_with_its_traceback):
        yield from _section("Python stack", attempt.stack)
    if attempt.native_stack:
        frames = [
            "  ".join(filter(None, [frame.module, frame.function, frame.package]))
            for frame in attempt.native_stack
        ]
        yield from _section("native stack, innermost first", "\n".join(frames))


def _section(heading: str, text: str) -> Iterator[str]:
    yield ""
    yield f"--- {heading}"
    yield text.rstrip()
