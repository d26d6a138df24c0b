"""Resolving for searches, which change one thing and must never force a pair that the packages forbid."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from harness.envs.request import Request
from harness.envs.resolve import Resolver
from harness.envs.solve import mentioned
from harness.envs.supplies import Supplies
from harness.errors import Conflict
from harness.model.lock import DEFAULT_INDEX, LockedFile, Resolution

Held = Mapping[str, LockedFile | str]


def _demands(error: Conflict, holder: str, name: str) -> list[str]:
    """What `holder` asks of `name` in this conflict, as in `torchvision==0.9.1 depends on torch==1.8.1`."""
    lists = re.findall(
        rf"(?<![\w-]){re.escape(holder)}(?![\w-])\S* depends? on (\S+(?: and \S+)?)", error.detail
    )
    pattern = rf"(?<![\w-]){re.escape(name)}(?:\[.*?\]|\{{.*?\}})?([=<>!~]\S*)"
    return [demand for listed in lists for demand in re.findall(pattern, listed)]


def pinners(error: Conflict, names: Iterable[str], changed: Collection[str]) -> list[str]:
    """The packages that pin a changed one exactly."""
    return [
        name
        for name in names
        if any(
            demand.startswith("==") for other in changed for demand in _demands(error, name, other)
        )
    ]


def resolve_varied(
    resolver: Resolver, request: Request, varied: Collection[str], forced: Iterable[str]
) -> Resolution:
    """Only the pins in `forced` may contradict a requirement. A package that pins a varied one moves with it."""
    request = replace(request, may_force=tuple(forced))
    moved: list[str] = []
    while True:
        try:
            found = resolver.resolve(request)
        except Conflict as error:
            others = [name for name in request.wants if name not in (*varied, *moved)]
            if not (more := pinners(error, others, varied)):
                raise
            moved += more
            request = replace(
                request, wants=request.wants | dict.fromkeys(more, "*"), undated=tuple(moved)
            )
        else:
            notes = (
                f"{name} moves to {found.lock.versions[name]}, since it pins {', '.join(varied)}"
                for name in moved
            )
            return replace(found, notes=(*found.notes, *notes))


def held_request(
    supplies: Supplies, request: Request, held: Held, spare: Mapping[str, str]
) -> Request:
    """A request for exactly these files or versions. What they also need is taken at `spare` versions, if listed."""
    local = {
        name: file for name, file in held.items() if isinstance(file, LockedFile) and file.source
    }
    wants = {
        name: file if isinstance(file, str) else file.version
        for name, file in held.items()
        if name not in local
    }
    offered = {
        name: (supplies.index.locate(name, file.filename, file.index, request.indexes),)
        for name, file in held.items()
        if isinstance(file, LockedFile)
        and file.index not in (None, DEFAULT_INDEX)
        and file.is_indexed_wheel
    }
    return replace(
        request,
        as_of="release",
        wants=wants,
        local=tuple(local.values()),
        offered=offered,
        constraints={name: version for name, version in spare.items() if name not in held},
        firm_constraints=False,
        add_tools=False,
    )


def resolve_yielding(resolver: Resolver, request: Request, changed: Collection[str]) -> Resolution:
    """Held packages move only where a changed one needs it, or where they pin it exactly."""
    moved: list[str] = []
    while True:
        try:
            return resolver.resolve(request)
        except Conflict as error:
            others = mentioned(
                error, (name for name in request.wants if name not in (*changed, *moved))
            )
            exact = pinners(error, others, changed)
            if not exact and any(
                _demands(error, other, name) for other in others for name in changed
            ):
                raise
            if not (more := exact or others):
                raise
            moved += more
            undated = (*request.undated, *exact)
            request = replace(
                request, wants=request.wants | dict.fromkeys(more, "*"), undated=undated
            )
