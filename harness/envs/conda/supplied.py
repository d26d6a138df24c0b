"""The Python distributions that conda packages supply, which pip would find installed."""

from __future__ import annotations

from collections.abc import Sequence

from harness.envs.conda.interpreters import laid_out
from harness.envs.conda.prefixes import Prefixes
from harness.envs.environment import Environment
from harness.envs.metadata import distributions_of, parse_metadata
from harness.envs.pypi.resolve.request import Request, Supplied
from harness.model.case.package_spec import as_specifier, as_version, parse_package_spec
from harness.model.results.lock import Lock
from harness.record import replace
from harness.store.core import Store
from harness.system.once import Once


def supplied_by(
    lock: Lock, channels: Sequence[str], store: Store, prefixes: Prefixes
) -> dict[str, Supplied]:
    """A channel's list does not tell, so a package that is new to the store is unpacked."""
    shape = dict[str, Supplied]
    known = {file: store.recall("supplied", file.sha256, shape) for file in lock.conda}
    if None in known.values():
        with store.scratch() as folder:
            python = laid_out(lock.interpreter, folder, lock.target)
            env = Environment(lock, folder, python, python, str, Once())
            prefixes.create(env, channels)
            for file in lock.conda:
                known[file] = _read(env, distributions_of(env, file))
                store.remember("supplied", file.sha256, known[file])
    return {name: one for some in known.values() for name, one in (some or {}).items()}


def _read(env: Environment, places: dict[str, str]) -> dict[str, Supplied]:
    found = {}
    for name, place in places.items():
        metadata = parse_metadata(env.path / place)
        if version := as_version(str(metadata["Version"])):
            requires = tuple(map(str, metadata.get_all("Requires-Dist") or ()))
            extras = tuple(map(str, metadata.get_all("Provides-Extra") or ()))
            found[name] = Supplied(str(version), requires, extras)
    return found


def on_top_of(request: Request, supplied: dict[str, Supplied]) -> Request:
    """The request for PyPI's packages on top of those that conda supplies.

    As with pip, what is there satisfies a requirement if it can, and else is replaced.
    """
    kept = dict(supplied)
    for file in request.local:
        kept.pop(file.name, None)
    for name, value in request.wants.items():
        if name in kept and not _satisfies(kept[name].version, value):
            del kept[name]
    firm = request.constraints if request.firm_constraints else {}
    for name, value in (firm | request.wants).items():
        if name in kept and parse_package_spec(value).kind == "pin":
            kept[name] = replace(kept[name], is_pinned=_satisfies(kept[name].version, value))
    return replace(request, supplied=kept, seeds=())


def _satisfies(version: str, value: str) -> bool:
    want = parse_package_spec(value)
    if want.kind == "any":
        return True
    specifier = f"=={want.text}" if want.kind == "pin" else want.text
    return as_specifier(specifier).contains(version, prereleases=True)
