"""The packages that an attempt's stacks and its exception point at. A clue only orders a search."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.engine.core import Engine
from harness.engine.trials.trial import Trial
from harness.model.results.run import Attempt
from harness.model.text.tracebacks import calls_of


class Clues:
    """Finds the packages that a failure points at.

    Each answer is a list of axis labels, the likeliest first.
    """

    def __init__(self, engine: Engine, failing: Trial) -> None:
        self._engine = engine
        self._failing = failing
        self._owners: dict[str, set[str]] = {}  # by top-level module, which packages may share
        with engine.install(failing.cell, failing.resolved.lock) as installation:
            for name, module in installation.env.modules.items():
                self._owners.setdefault(name.partition(".")[0], set()).add(module.package)

    def to_the_bug(self) -> list[str]:
        """The packages that the failing attempt points at.

        After a crash this costs one run under the debugger, unless a stored run had one.
        """
        failing = self._failing
        failure = failing.result.first_failure
        frames = failure.native_stack or self._engine.native_stack(
            failing.cell, failing.resolved.lock, failure
        )
        native = [frame.package for frame in frames if frame.package]
        return list(dict.fromkeys([*native, *self._packages(failure)]))

    def to_the_error(self, trial: Trial) -> list[str]:
        """The packages that a trial points at whose script broke before it could tell."""
        return [label for attempt in trial.result.attempts for label in self._packages(attempt)]

    def _packages(self, attempt: Attempt) -> Iterator[str]:
        """The innermost call; then the exception's words, as in a failed import; then the rest."""
        called = [call.top_module for call in calls_of(attempt) if call.top_module]
        named = re.findall(r"\w+", attempt.exception.message) if attempt.exception else []
        for module in (*called[:1], *named, *called[1:]):
            yield from sorted(self._owners.get(module, ()))
