"""What the probes of a bisect over commits cost, where each one takes a compiler."""

from __future__ import annotations

from functools import cached_property
from itertools import accumulate

from harness.engine.core import Engine
from harness.model.results.lock import Lock, is_pure
from harness.search.bisect.ranges import Range

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".tp", ".in", ".rs")


class BuildCosts:
    """Learns from a range's first build whether it compiles, and from git how much."""

    def __init__(self, values: Range, engine: Engine) -> None:
        self._values = values
        self._engine = engine
        # Whether each probe takes a compiler, and so every core. None until a commit is built.
        self.compiles = None if values.repository and values.axis.is_package else False

    def learn_from(self, lock: Lock) -> None:
        built = [file for file in lock.files if file.name == self._values.axis.name and file.source]
        if self._values.repository and built:
            self.compiles = not is_pure(built[0].filename)

    @cached_property
    def work(self) -> list[int]:
        """For each commit, how many edits of compiled files lie between the first one and it."""
        url, labels = self._values.repository or "", self._values.labels
        changed = self._engine.stage.repositories.changed_paths(url, labels[0], labels[-1])
        edits = (sum(path.endswith(_COMPILED) for path in changed.get(one, ())) for one in labels)
        return list(accumulate(edits))
