"""Values of the `python` axis."""

from __future__ import annotations

OLDEST_MINOR = 6  # the harness runs cases on Python 3.6 and later


def is_path(python: str) -> bool:
    """Whether a value is the path of an interpreter, and not a version."""
    return "/" in python or "\\" in python


def minor_of(version: str) -> str:
    """The 3.8 of 3.8.20."""
    return ".".join(version.split(".")[:2])


def minor_number(version: str) -> int:
    """The 8 of 3.8 or 3.8.20."""
    return int(version.split(".")[1])
