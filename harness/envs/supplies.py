"""The parts that resolving and installing share, put together once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from harness.envs import tags
from harness.envs.builder import Builder, BuildTerms
from harness.envs.git import Repositories
from harness.envs.index import Index
from harness.envs.interpreters import Interpreters
from harness.envs.store import Store
from harness.envs.uv import Uv
from harness.envs.wheels import Wheel, Wheels
from harness.errors import Unbuildable
from harness.model.lock import Interpreter, LockedFile, Target
from harness.system import machine
from harness.system.settings import read_access, read_settings


class Supplies:
    def __init__(self, store: Store, *, sandbox: bool = True) -> None:
        self.store = store
        self.index = Index(store, read_settings())
        self.uv = Uv(store, self.index, access := read_access())
        self.interpreters = Interpreters(store, access)
        self.repositories = Repositories(store)
        self.wheels = Wheels(
            store, self.index, Builder(store, self.uv, sandbox=sandbox), self.repositories
        )

    def built(
        self,
        file: LockedFile,
        interpreter: Interpreter,
        target: Target,
        *,
        indexes: Sequence[str],
        trusted: bool,
        day: str | None = None,
    ) -> Wheel:
        """The wheel of a source, if what this machine builds can serve the target."""

        def terms() -> BuildTerms:
            return BuildTerms(
                self.interpreters.for_host(interpreter, target), tuple(indexes), trusted, day
            )

        wheel = self.wheels.wheel(file, terms, interpreter.minor)
        name, is_ready_made = wheel.path.name, (file.source or "").endswith(".whl")
        if not (is_ready_made or tags.is_pure(name) or target == machine.host()):
            raise Unbuildable(
                f"{file.name} {wheel.version} has no wheel for this cell, and compiles only for the host"
            )
        if tags.rank(name, interpreter.version, target) is None:
            raise Unbuildable(
                f"{name} does not fit Python {interpreter.minor} on {target.platform}"
            )
        return wheel


@contextmanager
def open_supplies() -> Iterator[Supplies]:
    """For work that needs no engine. The store's session ends with the block."""
    store = Store()
    try:
        yield Supplies(store)
    finally:
        store.close()
