"""The values that a requirement's marker (PEP 508) is evaluated with."""

from __future__ import annotations

from harness.model.lock import Target
from harness.model.pythons import minor_of, number_of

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
