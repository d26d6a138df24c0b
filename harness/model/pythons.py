"""Values of the `python` axis."""

from __future__ import annotations

OLDEST_MINOR = 6


def is_path(python: str) -> bool:
    return "/" in python or "\\" in python


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def minor_number(version: str) -> int:
    """The 8 of 3.8 or 3.8.20."""
    return int(version.split(".")[1])
