"""What each case is expected to import, so that it is compiled before an attempt needs it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator

from harness.model.case import Case


def _scripts(case: Case) -> Iterator[str]:
    """The text of the files that the case starts. Others in its folder may never run."""
    started: set[str | None] = set(case.command_paths or [case.base.get("script", case.script)])
    for block in case.matrix.blocks:
        started.update(block.axes.get("script", ()))
    for name, data in case.contents.items():
        if name in started and name.endswith(".py"):
            yield data.decode("latin-1")  # never fails, and a module's name is ASCII


class ExpectedImports:
    def __init__(self) -> None:
        self._by_case: dict[str, frozenset[str]] = {}
        self._guard = threading.Lock()

    def of(self, case: Case) -> frozenset[str]:
        with self._guard:
            return self._by_case.get(case.name, frozenset())

    def add(self, case: Case, modules: frozenset[str]) -> None:
        """Notes what an attempt imported, in whichever environment."""
        with self._guard:
            self._by_case[case.name] = modules.union(self._by_case.get(case.name, ()))

    def guess(self, case: Case, scan: Callable[[Iterator[str]], set[str]]) -> None:
        """Before a case's first attempt, only its scripts' text can tell."""
        with self._guard:
            if not self._by_case.get(case.name):
                self._by_case[case.name] = frozenset(scan(_scripts(case)))
