"""Which wheels fit an interpreter on a target."""

from __future__ import annotations

import itertools
from functools import cache

from packaging import tags

from harness.model.case.pythons import is_free_threaded, minor_number, minor_of
from harness.model.results.lock import Target
from harness.system import machine

# The minor numbers of glibc 2 that uv can resolve for.
_UV_GLIBCS = (17, 28, *range(31, 41))
_UV_DEFAULT_MACOS = (13, 0)  # what uv resolves for on a machine that is no Mac
_OLDEST_MANYLINUX = 5
_LEGACY_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_SYSTEM_IN_TAG = {"linux": "linux", "windows": "win", "macos": "macosx"}


def is_wheel(filename: str) -> bool:
    return filename.endswith(".whl")


def wheel_fields(filename: str) -> list[str] | None:
    """The fields of NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl.

    packaging's parser is several times slower, and a framework's page lists thousands of files.
    """
    fields = filename.removesuffix(".whl").split("-")
    if is_wheel(filename) and len(fields) >= 5:
        return fields
    return None


def _glibc_minor(target: Target) -> int:
    if not target.glibc:
        return _UV_GLIBCS[0]
    actual = int(target.glibc.split(".")[1])
    return max((minor for minor in _UV_GLIBCS if minor <= actual), default=_UV_GLIBCS[0])


def uv_platform(target: Target) -> str:
    if target.platform == "linux":
        return f"{target.cpu}-manylinux_2_{_glibc_minor(target)}"
    if target.platform == "windows":
        return f"{target.cpu}-pc-windows-msvc"
    return f"{target.cpu}-apple-darwin"


def platform_tags(target: Target) -> list[str]:
    """The platform tags of the wheels that a target takes, the best first."""
    if target.platform == "windows":
        return ["win_amd64" if target.cpu == "x86_64" else "win_arm64"]
    if target.platform == "macos":
        return _mac_tags(target)
    names = []
    for minor in reversed(range(_OLDEST_MANYLINUX, _glibc_minor(target) + 1)):
        names.append(f"manylinux_2_{minor}")
        if minor in _LEGACY_NAMES:
            names.append(_LEGACY_NAMES[minor])
    names.append("linux")
    return [f"{name}_{target.cpu}" for name in names]


def _mac_tags(target: Target) -> list[str]:
    if machine.PLATFORM == "macos":
        return list(tags.mac_platforms())
    cpu = "arm64" if target.cpu == "aarch64" else target.cpu
    return list(tags.mac_platforms(_UV_DEFAULT_MACOS, cpu))


@cache
def _ranks(python: str, target: Target) -> dict[str, int]:
    minor = minor_number(python)
    platforms = platform_tags(target)
    interpreter = f"cp3{minor}"
    abi = interpreter
    if minor < 8:
        abi += "m"  # the flag for pymalloc, which Python 3.8 dropped
    if is_free_threaded(python):
        abi += "t"  # for which packaging also leaves out the stable ABI
    best_first = itertools.chain(
        tags.cpython_tags((3, minor), [abi], platforms),
        tags.compatible_tags((3, minor), interpreter, platforms),
    )
    ranks: dict[str, int] = {}
    for place, tag in enumerate(best_first):
        ranks.setdefault(str(tag), place)
    return ranks


def rank(filename: str, python: str, target: Target) -> int | None:
    """How well a wheel fits: lower is better, and None is not at all."""
    fields = wheel_fields(filename)
    if not fields:
        return None
    ranks = _ranks(minor_of(python), target)
    # Each of the last three fields may list several values: py2.py3-none-any.
    choices = [field.lower().split(".") for field in fields[-3:]]
    own_tags = map("-".join, itertools.product(*choices))
    return min((ranks[tag] for tag in own_tags if tag in ranks), default=None)


def is_for_system(filename: str, target: Target) -> bool:
    """Whether this is a compiled wheel for the target's system, whichever Python it is for."""
    platform_tag = filename.rpartition("-")[2].replace("darwin", "")  # which ends in "win"
    return is_wheel(filename) and _SYSTEM_IN_TAG[target.platform] in platform_tag
