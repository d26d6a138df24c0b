"""Everything that decides a lock. Equal requests are resolved once."""

from __future__ import annotations

import msgspec

from harness.envs.index import File
from harness.envs.releases import Fit
from harness.model.lock import Interpreter, LockedFile, Target


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """`wants` and `constraints` map names to a version, a specifier or "*". `local` holds path and git values.

    `may_force` names the pins that may contradict declared requirements; None stands for all of them.
    `undated` packages ignore the day. `offered` files come from a maker's own index.
    With `firm_constraints` a contradicted constraint is forced like a pin, and else dropped.
    """

    interpreter: Interpreter
    target: Target
    installer: str = "uv"
    as_of: str = "today"
    wants: dict[str, str] = {}
    extras: dict[str, str] = {}
    local: tuple[LockedFile, ...] = ()
    constraints: dict[str, str] = {}
    firm_constraints: bool = False
    may_force: tuple[str, ...] | None = None
    undated: tuple[str, ...] = ()
    offered: dict[str, tuple[File, ...]] = {}
    indexes: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    trusted: bool = True
    pre: bool = False
    add_tools: bool = True

    @property
    def fit(self) -> Fit:
        return Fit(self.interpreter.version, self.target, self.build)
