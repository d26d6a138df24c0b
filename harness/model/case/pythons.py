"""Values of the `python` axis. A free-threaded one ends in `t`: 3.13t, or 3.13.5t."""

from __future__ import annotations

import re

from packaging.specifiers import SpecifierSet

from harness.model.case.days import add_days

OLDEST_MINOR = 6  # the harness runs cases on Python 3.6 and later
OLDEST_FREE_THREADED = 13
MINORS = range(OLDEST_MINOR, 40)  # of Python 3, with those of the years to come
_PATCHES_FORESEEN = 30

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


def is_free_threaded(version: str) -> bool:
    return version.endswith("t")


def number_of(version: str) -> str:
    """The 3.13.5 of 3.13.5t."""
    return version.removesuffix("t")


def minor_of(version: str) -> str:
    """The 3.8 of 3.8.20, and the 3.13t of 3.13.5t."""
    minor = ".".join(number_of(version).split(".")[:2])
    return f"{minor}t" if is_free_threaded(version) else minor


def minor_number(version: str) -> int:
    """The 8 of 3.8 or 3.8.20."""
    return int(number_of(version).split(".")[1])


def sort_key(version: str) -> tuple[int, bool]:
    """3.13t comes between 3.13 and 3.14."""
    return minor_number(version), is_free_threaded(version)


def range_takes_kind(first: str, last: str, version: str) -> bool:
    """A range holds the kinds of Python that its ends are: plain, free-threaded or both."""
    kinds = {is_free_threaded(end) for end in (first, last) if end} or {False}
    return is_free_threaded(version) in kinds


def newest_patch(python: str) -> str:
    """A full version to test `requires-python` with, where only the minor one is known."""
    if python != minor_of(python):
        return python
    full = f"{number_of(python)}.99"
    return f"{full}t" if is_free_threaded(python) else full


def nearest_allowed(python: str, requires_python: SpecifierSet) -> str:
    """The minor version nearest to `python` that a project allows; or, of that, its last patch.

    It is `python` itself if the project allows none.
    """
    own = minor_number(python)
    for minor in sorted(MINORS, key=lambda one: abs(one - own)):
        if newest_patch(f"3.{minor}") in requires_python:
            return python if minor == own else f"3.{minor}"
        patches = (f"3.{minor}.{patch}" for patch in range(_PATCHES_FORESEEN, -1, -1))
        if allowed := next(filter(requires_python.contains, patches), None):
            return allowed
    return python


def in_use_on(day: str) -> list[str]:
    """The minors that people had on a day, newest first. Before any, the oldest that can be run."""
    minors = []
    for minor, released in reversed(_RELEASED.items()):
        if add_days(released, _DAYS_UNTIL_WHEELS) <= day:
            minors.append(minor)
    return minors or [f"3.{OLDEST_MINOR}"]
