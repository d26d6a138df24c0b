"""Values of the `python` axis."""

from __future__ import annotations

import re

OLDEST_MINOR = 6  # the harness runs cases on Python 3.6 and later
# python, python3.8, python.exe
_PYTHON_PROGRAM = re.compile(r"python[\d.]*(\.exe)?")


def is_python_program(word: str) -> bool:
    """Whether a command's first word stands for the cell's interpreter."""
    return _PYTHON_PROGRAM.fullmatch(word) is not None


def is_path(python: str) -> bool:
    """Whether a value is the path of an interpreter, and not a version."""
    return "/" in python or "\\" in python


def minor_of(version: str) -> str:
    """The 3.8 of 3.8.20."""
    return ".".join(version.split(".")[:2])


def minor_number(version: str) -> int:
    """The 8 of 3.8 or 3.8.20."""
    return int(version.split(".")[1])
