"""What each case is expected to import, so that it is compiled before an attempt needs it."""

from __future__ import annotations

import threading

from harness.envs.bytecode import Bytecode
from harness.model.case import Case


def _scripts(case: Case) -> list[str]:
    """The files that the case starts. Others in its folder may never run."""
    names = set(case.command_paths) or {case.base.get("script", case.script)}
    names |= {name for block in case.matrix.blocks for name in block.axes.get("script", ()) if name}
    return [
        data.decode("latin-1")
        for name, data in case.contents.items()
        if name in names and name.endswith(".py")
    ]


class Imports:
    def __init__(self) -> None:
        self._known: dict[str, frozenset[str]] = {}
        self._guard = threading.Lock()

    def add(self, case: Case, modules: frozenset[str]) -> None:
        with self._guard:
            self._known[case.name] = modules.union(self._known.get(case.name, ()))

    def expected(self, case: Case, bytecode: Bytecode) -> frozenset[str]:
        """What its attempts have imported in any environment; before the first, what its scripts' text says."""
        with self._guard:
            if not self._known.get(case.name) and bytecode.is_new:
                self._known[case.name] = frozenset(bytecode.foresee(_scripts(case)))
            return self._known.get(case.name, frozenset())
