"""What a requirements file, a lock file or an `environment.yml` asks for."""

from __future__ import annotations

from collections.abc import Mapping

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

from harness.model.case.axis import LEFT_OUT, Axis
from harness.model.case.pythons import minor_of, nearest_allowed, number_of
from harness.model.results.lock import Target
from harness.record import Record

_SYSTEMS = {
    "linux": {"sys_platform": "linux", "os_name": "posix", "platform_system": "Linux"},
    "macos": {"sys_platform": "darwin", "os_name": "posix", "platform_system": "Darwin"},
    "windows": {"sys_platform": "win32", "os_name": "nt", "platform_system": "Windows"},
}
# Where a system has another name for a CPU than Linux has.
_MACHINES = {
    ("windows", "x86_64"): "AMD64",
    ("windows", "aarch64"): "ARM64",
    ("macos", "aarch64"): "arm64",
}


class Entry(Record, frozen=True):
    """One package of the file, as an axis and its value."""

    axis: Axis
    value: str
    place: str  # FILE:LINE
    marker: str = ""
    hashes: frozenset[str] = frozenset()  # the SHA-256 of each file that it allows
    is_constraint: bool = False
    problem: str = ""  # why it cannot be honoured, in a cell that its marker selects


class Requirements(Record, frozen=True):
    """What a requirements file, a lock or an `environment.yml` asks for."""

    entries: tuple[Entry, ...] = ()
    settings: Mapping[str, str] = {}  # `python` and variables, by axis key
    requires_python: str = ""
    groups: frozenset[str] = frozenset()  # the dependency groups that its markers may ask for
    environments: tuple[str, ...] = ()  # markers, of which one must hold for a lock to apply
    indexes: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def under(self, values: Mapping[str, str | None], python: str) -> dict[str, str | None]:
        """A cell's values, with what the file gives where they say nothing.

        `python` is the one that a cell gets if nobody names any.
        """
        merged: dict[str, str | None] = {**self.settings, **values}
        if not merged.get("python"):
            allowed = nearest_allowed(python, SpecifierSet(self.requires_python))
            merged["python"] = allowed if allowed != python else None
        listed = {entry.axis.bare_key for entry in self.entries}
        for key, value in values.items():
            if value is None and Axis.parse(key).bare_key in listed:
                merged[key] = LEFT_OUT
        return merged

    def is_for(self, python: str, target: Target) -> bool:
        environment = marker_environment(python, target)
        return not self.environments or any(
            Marker(one).evaluate(environment) for one in self.environments
        )

    def selected(self, python: str, target: Target) -> list[Entry]:
        """The entries whose markers hold for a full version of Python on a target."""
        environment: dict[str, str | frozenset[str]] = {
            **marker_environment(python, target),
            "extras": frozenset(),
            "dependency_groups": self.groups,
        }
        return [
            entry
            for entry in self.entries
            if not entry.marker or Marker(entry.marker).evaluate(environment)
        ]


def marker_environment(python: str, target: Target) -> dict[str, str]:
    version = number_of(python)
    return {
        "python_version": minor_of(version),
        "python_full_version": version,
        "implementation_name": "cpython",
        "implementation_version": version,
        "platform_python_implementation": "CPython",
        "platform_machine": _MACHINES.get((target.platform, target.cpu), target.cpu),
        "extra": "",
        **_SYSTEMS[target.platform],
    }
