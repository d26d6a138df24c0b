"""The values that each axis takes, and the one spelling in which each is stored."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from harness.errors import suggest
from harness.model.case.axis import Axis
from harness.model.case.conda_spec import clean_conda_value
from harness.model.case.days import parse_day
from harness.model.case.package_spec import as_version, parse_git, parse_package_spec, split_range
from harness.model.case.pythons import (
    OLDEST_FREE_THREADED,
    OLDEST_MINOR,
    is_path,
    minor_of,
    sort_key,
)

_PLATFORM_SPELLINGS = {
    "windows": ("windows", "win", "win32", "win64", "win-64", "win_amd64"),
    "linux": ("linux", "linux-64", "linux2"),
    "macos": ("macos", "mac", "osx", "darwin", "macosx"),
}
_INSTALLERS = ("uv", "pip")
_OLDEST_CUDA_MAJOR = 8

# 3.8, py38, Python 3.11.4, 3.13t
_PYTHON = re.compile(
    r"""
    (?: c?python | py | cp | v )? [ -]?
    (?P<major> \d ) \.?
    (?P<minor> \d{1,2} )
    (?P<micro> \. \d{1,3} )?
    (?P<free_threaded> t )?
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)

# 11.8, cuda 11.8.0, cu118
_CUDA = re.compile(
    r"""
    (?: cuda | cu | v )? [ ]?
    (?P<major> \d{1,2} )
    (?P<dot> \. )?
    (?P<minor> \d )
    (?(dot) (?: \. \d+ )? )  # only the dotted form may have a patch number
    """,
    re.ASCII | re.VERBOSE,
)

# debian:11, nvcr.io/nvidia/cuda@sha256:0a1b
_IMAGE = re.compile(r"[A-Za-z0-9][\w./:@-]*", re.ASCII)


def clean_value(axis: str, text: str) -> str:
    """The usual spelling of a value.

    Raises ValueError, with the fix, if the axis cannot take it.
    """
    if "\0" in text:
        raise ValueError("a value cannot hold a NUL character. Remove it.")
    if Axis.parse(axis).is_variable:
        return text
    text = text.strip()
    if not text or not text.isprintable():
        raise ValueError(f"{axis} needs a value on one line. Give it one, or write null.")
    if Axis.parse(axis).is_conda:
        return clean_conda_value(text)
    clean = _SETTING_CLEANERS.get(axis, _clean_package)
    return clean(text)


def names_local_path(axis: str, value: str) -> bool:
    """Whether a clean value is the path of an interpreter, a list, a wheel or a folder."""
    if axis == "python":
        return is_path(value)
    if axis == "requirements":
        return True
    if Axis.parse(axis).takes_package_values:
        return parse_package_spec(value).kind == "path"
    return False


def inner_path(text: str) -> str:
    """A relative path that stays inside its folder."""
    path = PurePosixPath(text.replace("\\", "/"))
    is_absolute = path.is_absolute() or ":" in text  # the colon of a Windows drive
    is_malformed = not path.parts or "\0" in text
    if is_absolute or is_malformed or ".." in path.parts:
        raise ValueError(
            f"'{text}' leads outside the case's folder. Use a relative path with no '..'."
        )
    return str(path)


def _clean_platform(text: str) -> str:
    for platform, spellings in _PLATFORM_SPELLINGS.items():
        if text.lower() in spellings:
            return platform
    raise ValueError(f"unknown platform '{text}'. {suggest(text, _PLATFORM_SPELLINGS)}")


def _clean_python(text: str) -> str:
    if is_path(text):
        return text
    ends = split_range(text)
    if ends is None:
        return _clean_python_version(text)
    first = _clean_python_range_end(ends[0])
    last = _clean_python_range_end(ends[1])
    if first and last and sort_key(first) > sort_key(last):
        raise ValueError(f"the range '{text}' runs backwards. Write {last}..{first}.")
    return f"{first}..{last}"


def _clean_python_range_end(text: str) -> str:
    if not text:
        return ""
    return minor_of(_clean_python(text))


def _clean_python_version(text: str) -> str:
    found = _PYTHON.fullmatch(text)
    if not found:
        raise ValueError(
            f"'{text}' is not a Python. "
            "Write a version such as 3.10, or the path of an interpreter."
        )
    minor = int(found["minor"])
    if found["major"] != "3" or minor < OLDEST_MINOR:
        message = f"Python {text} is out of reach: the harness runs 3.{OLDEST_MINOR} and later."
        if text in ("3.1", "3.2"):  # what is left of 3.10 once a tool has read it as a number
            message += f" Did you mean {text}0?"
        raise ValueError(message)
    micro = found["micro"] or ""
    if not found["free_threaded"]:
        return f"3.{minor}{micro}"
    if minor < OLDEST_FREE_THREADED:
        raise ValueError(f"there is no Python {text}. Write 3.{OLDEST_FREE_THREADED}t or later.")
    return f"3.{minor}{micro}t"


def _clean_cuda(text: str) -> str:
    if text.lower() == "cpu":
        return "cpu"
    found = _CUDA.fullmatch(text.lower())
    if not found or int(found["major"]) < _OLDEST_CUDA_MAJOR:
        raise ValueError(f"'{text}' is not a CUDA version. Write one like \"11.8\", or cpu.")
    return f"{found['major']}.{found['minor']}"


def _clean_image(text: str) -> str:
    if not _IMAGE.fullmatch(text):
        raise ValueError(f"'{text}' is not the name of an image. Write one like debian:11.")
    return text


def _clean_installer(text: str) -> str:
    if text.lower() not in _INSTALLERS:
        raise ValueError(f"unknown installer '{text}'. {suggest(text, _INSTALLERS)}")
    return text.lower()


def _clean_as_of(text: str) -> str:
    if text.lower() in ("release", "today"):
        return text.lower()
    if ".." in text:
        raise ValueError(
            f"'{text}' is a range of days, which only `repro bisect` takes. List the days to run."
        )
    return parse_day(text).isoformat()


def _clean_checkout(text: str) -> str:
    parse_git(text)  # raises if it is no git revision
    return text


def _clean_package(text: str) -> str:
    if text.lower() == "latest":
        return "latest"
    if text.startswith(("v", "V")) and as_version(text):
        return text[1:]
    parse_package_spec(text)  # raises if it is no package value
    return text


_SETTING_CLEANERS: dict[str, Callable[[str], str]] = {
    "platform": _clean_platform,
    "python": _clean_python,
    "cuda": _clean_cuda,
    "image": _clean_image,
    "installer": _clean_installer,
    "as_of": _clean_as_of,
    "script": inner_path,
    "checkout": _clean_checkout,
    "requirements": str,
}
