"""Resolving for searches, which change one thing and never force a pair that packages forbid."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from harness.envs.backend import Variation
from harness.envs.conflict import Conflict
from harness.envs.pypi.index.client import Index
from harness.envs.pypi.index.files import File
from harness.envs.pypi.resolve.request import Request
from harness.envs.pypi.resolve.resolver import Resolver
from harness.model.case.axis import Axis, package_names, packages_of
from harness.model.case.package_spec import as_version
from harness.model.results.lock import DEFAULT_INDEX, CondaFile, LockedFile, Resolution
from harness.record import replace

Held = Mapping[str, LockedFile | str]


def resolve_varied(
    resolver: Resolver, index: Index, request: Request, variation: Variation
) -> Resolution:
    request = _varied(request, variation)
    if variation.held is not None:
        request = _holding(index, request, _held(request, variation), packages_of(variation.spare))
    changed = Axis.parse(variation.changed) if variation.changed else None
    if changed is None or not changed.is_package:
        return resolver.resolve(request)
    if variation.held is None:
        return _moving_pinners(resolver, request, changed.name)
    return _moving_what_must(resolver, request, changed.name)


def _varied(request: Request, variation: Variation) -> Request:
    dropped = package_names(variation.dropped)
    return replace(
        request,
        wants={name: value for name, value in request.wants.items() if name not in dropped},
        local=tuple(file for file in request.local if file.name not in dropped),
        as_of=variation.as_of or request.as_of,
        interpreter=variation.interpreter or request.interpreter,
        may_force=variation.may_force,
        build_tools=_held_tools(variation),
    )


def _held_tools(variation: Variation) -> dict[str, dict[str, str]]:
    tools = {}
    for file in (variation.held or {}).values():
        if isinstance(file, LockedFile) and file.build_tools:
            tools[file.name] = file.tool_versions
    return tools | dict(variation.build_tools)


def _held(request: Request, variation: Variation) -> Held:
    """What is held, by name."""
    held = {}
    for key, file in (variation.held or {}).items():
        if Axis.parse(key).is_package and not isinstance(file, CondaFile):
            held[Axis.parse(key).name] = file
    if variation.changed == "cuda":  # that axis stands for the framework's build
        for name, value in request.wants.items():
            if as_version(value):
                held[name] = value
    return held


def _holding(index: Index, request: Request, held: Held, spare: Mapping[str, str]) -> Request:
    """A request for exactly these files or versions."""
    wants = {}
    local = []
    offered: dict[str, tuple[File, ...]] = {}
    for name, file in held.items():
        if isinstance(file, str):
            wants[name] = file
        elif file.source:
            local.append(file)
        else:
            wants[name] = file.version
            if file.is_indexed_wheel and file.index not in (None, DEFAULT_INDEX):
                offered[name] = (index.locate(name, file.filename, file.index, request.indexes),)
    return replace(
        request,
        as_of="release",
        wants=wants,
        local=tuple(local),
        offered=offered,
        constraints={name: version for name, version in spare.items() if name not in held},
        firm_constraints=False,
        dated_constraints=(),
        seeds=(),
    )


def _freed(request: Request, names: Iterable[str], *, undated: Iterable[str]) -> Request:
    wants = request.wants | dict.fromkeys(names, "*")
    return replace(request, wants=wants, undated=(*request.undated, *undated))


def _moving_pinners(resolver: Resolver, request: Request, changed: str) -> Resolution:
    """A package that pins the changed one exactly moves with it, as torchvision does with torch."""
    moved: list[str] = []
    while True:
        try:
            found = resolver.resolve(request)
            break
        except Conflict as conflict:
            others = [name for name in request.wants if name not in (changed, *moved)]
            pinners = [name for name in others if conflict.pins(name, changed)]
            if not pinners:
                raise
        moved += pinners
        request = _freed(request, pinners, undated=pinners)
    notes = list(found.notes)
    for name in moved:
        notes.append(f"{name} moves to {found.lock.versions[name]}, since it pins {changed}")
    return replace(found, notes=tuple(notes))


def _moving_what_must(resolver: Resolver, request: Request, changed: str) -> Resolution:
    """Held packages move only where the changed one needs it, or where they pin it exactly."""
    moved: list[str] = []
    while True:
        try:
            return resolver.resolve(request)
        except Conflict as conflict:
            others = [name for name in request.wants if name not in (changed, *moved)]
            involved = conflict.involved_among(others)
            pinners = [name for name in involved if conflict.pins(name, changed)]
            is_ruled_out = any(conflict.limits(name, changed) for name in involved)
            if not involved or (is_ruled_out and not pinners):
                raise
        moving = pinners or involved
        moved += moving
        request = _freed(request, moving, undated=pinners)
