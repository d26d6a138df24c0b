"""Which wheels fit an interpreter on a target."""

from __future__ import annotations

from functools import cache

from packaging import tags

from harness.model.lock import Target

_GLIBCS = (17, 28, *range(31, 41))  # the ones that uv can resolve for
_LEGACY = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_SYSTEMS = {"linux": "linux", "windows": "win", "macos": "macosx"}


def _glibc(target: Target) -> int:
    found = int((target.glibc or "2.17").split(".")[1])
    return max((known for known in _GLIBCS if known <= found), default=_GLIBCS[0])


def uv_platform(target: Target) -> str:
    if target.platform == "linux":
        return f"{target.cpu}-manylinux_2_{_glibc(target)}"
    return f"{target.cpu}-" + (
        "pc-windows-msvc" if target.platform == "windows" else "apple-darwin"
    )


def platform_tags(target: Target) -> list[str]:
    if target.platform == "windows":
        return ["win_amd64" if target.cpu == "x86_64" else "win_arm64"]
    if target.platform == "macos":
        return list(tags.mac_platforms())
    names = (
        name
        for minor in range(_glibc(target), 4, -1)
        for name in (f"manylinux_2_{minor}", _LEGACY.get(minor))
    )
    return [f"{name}_{target.cpu}" for name in (*names, "linux") if name]


@cache
def _ranks(minor: int, target: Target) -> dict[str, int]:
    platforms = platform_tags(target)
    own = tags.cpython_tags((3, minor), [f"cp3{minor}" + ("m" if minor < 8 else "")], platforms)
    ordered = (*own, *tags.compatible_tags((3, minor), f"cp3{minor}", platforms))
    return {str(tag): rank for rank, tag in reversed(list(enumerate(ordered)))}


def rank(filename: str, python: str, target: Target) -> int | None:
    """How well a wheel fits: lower is better, and None is not at all."""
    if not filename.endswith(".whl") or filename.count("-") < 4:
        return None
    known = _ranks(int(python.split(".")[1]), target)
    pythons, abis, platforms = (part.split(".") for part in filename[:-4].lower().split("-")[-3:])
    names = (f"{one}-{abi}-{platform}" for one in pythons for abi in abis for platform in platforms)
    return min((known[name] for name in names if name in known), default=None)


def is_for_system(filename: str, target: Target) -> bool:
    """Whether this is a compiled wheel for the target's system, whichever Python it is for."""
    return filename.endswith(".whl") and _SYSTEMS[target.platform] in filename.rpartition("-")[
        2
    ].replace("darwin", "")


def is_pure(filename: str) -> bool:
    return filename.endswith("-none-any.whl")
