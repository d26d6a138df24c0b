"""Choosing the tools that build a source tree: its build requirements, as they were on a day."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from harness.envs.pypi.resolve.request import Request
from harness.errors import Unbuildable
from harness.model.case.pythons import minor_number
from harness.model.case.requirements import marker_environment
from harness.model.results.lock import Interpreter
from harness.model.text.display import one_line
from harness.record import replace
from harness.system import machine

# By the Python minor from which it holds: the oldest setuptools that can build a wheel there.
# Nobody had an older one with that Python, whatever the cell's day.
_OLDEST_SETUPTOOLS = {
    12: "66.1.0",  # earlier ones need pkgutil.ImpImporter
    10: "51.0.0",  # the `wheel` of earlier days cannot spell the tag cp310
    8: "41.2.0",  # the one that Python 3.8.0 came with
    0: "40.8.0",  # the first with the back end for a plain setup.py
}


def request_for_tools(requirements: Iterable[str], blank: Request) -> Request:
    """Fills in a request that has its interpreter, day and indexes."""
    specifiers: dict[str, SpecifierSet] = {}
    extras: dict[str, set[str]] = {}
    for requirement in _applying(requirements, blank.interpreter):
        name = canonicalize_name(requirement.name)
        specifiers[name] = specifiers.get(name, SpecifierSet()) & requirement.specifier
        extras.setdefault(name, set()).update(requirement.extras)

    oldest = _oldest_setuptools(blank.interpreter)
    if "setuptools" in specifiers and oldest in specifiers["setuptools"]:
        specifiers["setuptools"] &= f">={oldest}"
    return replace(
        blank,
        wants={name: str(specifier) or "*" for name, specifier in specifiers.items()},
        extras={name: f"[{','.join(sorted(some))}]" for name, some in extras.items() if some},
        may_force=(),
        wheels_only=True,
    )


def _oldest_setuptools(python: Interpreter) -> str:
    minor = minor_number(python.version)
    return next(version for first, version in _OLDEST_SETUPTOOLS.items() if minor >= first)


def _applying(requirements: Iterable[str], python: Interpreter) -> Iterator[Requirement]:
    """Those whose markers hold for this Python on this machine."""
    environment = marker_environment(python.version, machine.host())
    for requirement in map(_parse, requirements):
        if requirement.marker is None or requirement.marker.evaluate(environment):
            yield requirement


def _parse(text: str) -> Requirement:
    try:
        parsed = Requirement(text)
    except InvalidRequirement as error:
        raise Unbuildable(f"a build requirement cannot be read: {one_line(str(error))}") from None
    if parsed.url:
        raise Unbuildable(f"the build wants {parsed.name} from an address, which is not allowed")
    return parsed
