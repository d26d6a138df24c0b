"""A resolution that failed, as facts that code can act on."""

from __future__ import annotations

from collections.abc import Iterable

from harness.errors import Unbuildable
from harness.record import Record


class Demand(Record, frozen=True):
    """A declared requirement: torchvision asks for torch `==1.8.1`."""

    by: str
    on: str
    specifier: str = ""
    extras: str = ""  # with commas, and without brackets

    @property
    def is_exact(self) -> bool:
        return self.specifier.startswith("==")


class Conflict(Unbuildable):
    """The packages' declared requirements allow no solution."""

    def __init__(
        self,
        reason: str,
        *,
        detail: str = "",
        involved: Iterable[str] = (),
        demands: Iterable[Demand] = (),
        missing: Iterable[str] = (),
        undated: Iterable[str] = (),
        missing_pins: Iterable[str] = (),
    ) -> None:
        super().__init__(reason, detail=detail)
        self.involved = frozenset(involved)
        self.demands = tuple(demands)
        self.missing = tuple(missing)  # packages of which the solver saw no release
        self.missing_pins = tuple(missing_pins)  # packages of which it did not see a pinned release
        self.undated = frozenset(undated)  # packages that a day hid, for lack of upload times

    def involved_among(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.involved]

    def limits(self, by: str, on: str) -> bool:
        """Whether one package rules out some versions of another."""
        return any(demand.specifier for demand in self._demands(by, on))

    def pins(self, by: str, on: str) -> bool:
        """Whether one package asks for one exact version of another."""
        return any(demand.is_exact for demand in self._demands(by, on))

    def _demands(self, by: str, on: str) -> list[Demand]:
        return [demand for demand in self.demands if demand.by == by and demand.on == on]
