"""The probes that a bisect has started in the background."""

from __future__ import annotations

from collections.abc import Callable, Collection

from harness.engine.trials.runner import Started, Trials
from harness.engine.trials.trial import Trial


class Probes:
    """Each by the label of its value. One that was started ahead is not started again."""

    def __init__(self, trials: Trials, probe: Callable[[str], Trial]) -> None:
        self._trials = trials
        self._probe = probe
        self._started: dict[str, Started[Trial]] = {}

    def __contains__(self, label: str) -> bool:
        return label in self._started

    @property
    def under_way(self) -> list[str]:
        return [label for label, one in self._started.items() if not one.future.done()]

    def start(self, label: str) -> Started[Trial]:
        if label not in self._started:
            self._started[label] = self._trials.start(lambda: self._probe(label))
        return self._started[label]

    def end_all_but(self, wanted: Collection[str]) -> None:
        for label in self.under_way:
            if label not in wanted:
                self._started.pop(label).cancel()

    def forget(self) -> None:
        """From now on each value is asked for anew."""
        self._started.clear()
