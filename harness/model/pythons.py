"""Values of the `python` axis."""

from __future__ import annotations

import re

from harness.model.days import add_days

OLDEST_MINOR = 6  # the harness runs cases on Python 3.6 and later
# The day of each minor's first release: https://devguide.python.org/versions/
_RELEASED = {
    "3.6": "2016-12-23",
    "3.7": "2018-06-27",
    "3.8": "2019-10-14",
    "3.9": "2020-10-05",
    "3.10": "2021-10-04",
    "3.11": "2022-10-24",
    "3.12": "2023-10-02",
    "3.13": "2024-10-07",
    "3.14": "2025-10-07",
}
_DAYS_UNTIL_WHEELS = 90  # about how long packages take to publish wheels for a new Python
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


def in_use_on(day: str) -> list[str]:
    """The minors that people had on a day, newest first. Before any, the oldest that can be run."""
    minors = []
    for minor, released in reversed(_RELEASED.items()):
        if add_days(released, _DAYS_UNTIL_WHEELS) <= day:
            minors.append(minor)
    return minors or [f"3.{OLDEST_MINOR}"]
