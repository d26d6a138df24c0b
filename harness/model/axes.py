"""The names of axes, and the one spelling of each value."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePosixPath

from packaging.utils import canonicalize_name

from harness.errors import suggest
from harness.model.days import parse_day
from harness.model.pythons import OLDEST_MINOR, is_path, minor_of
from harness.model.wants import as_version, parse_git, parse_want, split_range

Axes = Mapping[str, str]
PLAIN = ("platform", "python", "cuda", "image", "installer", "as_of", "script", "checkout")
PACKAGES = "packages."
ENV = "env."
SUBJECT = "subject"

_PLATFORMS = {
    **dict.fromkeys(("windows", "win", "win32", "win64", "win-64", "win_amd64"), "windows"),
    **dict.fromkeys(("linux", "linux-64", "linux2"), "linux"),
    **dict.fromkeys(("macos", "mac", "osx", "darwin", "macosx"), "macos"),
}
_NAME = re.compile(r"([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*(?:\[([\w.,\s-]*)\])?", re.ASCII)
_PYTHON = re.compile(
    r"(?:c?python|py|cp|v)?[ -]?(\d)\.?(\d{1,2})(\.\d{1,3})?", re.ASCII | re.IGNORECASE
)


def package_axis(name: str) -> str:
    """`Scikit_Learn[Docs]` becomes `packages.scikit-learn[docs]`."""
    found = _NAME.fullmatch(name.strip())
    if not found:
        raise ValueError(
            f"'{name}' is not a package name. Write the name alone, and its version as the value."
        )
    extras = sorted(
        {canonicalize_name(extra.strip()) for extra in (found[2] or "").split(",") if extra.strip()}
    )
    return PACKAGES + canonicalize_name(found[1]) + (f"[{','.join(extras)}]" if extras else "")


def env_axis(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(
            f"'{name}' is not the name of an environment variable. Use letters, digits and '_'."
        )
    return ENV + name


def bare(axis: str) -> str:
    """The axis without a package's extras."""
    return axis.partition("[")[0]


def package_name(axis: str) -> str:
    return bare(axis).removeprefix(PACKAGES)


def short_name(axis: str) -> str:
    return axis.removeprefix(PACKAGES).removeprefix(ENV)


def package_names(axes: Iterable[str]) -> list[str]:
    """The packages among some axes, in order."""
    return [package_name(axis) for axis in axes if axis.startswith(PACKAGES)]


def packages_of(axes: Axes) -> dict[str, str]:
    """Package names, without extras, and their values."""
    return {package_name(axis): value for axis, value in axes.items() if axis.startswith(PACKAGES)}


def env_of(axes: Axes) -> dict[str, str]:
    return {axis.removeprefix(ENV): value for axis, value in axes.items() if axis.startswith(ENV)}


def inner_path(text: str) -> str:
    """A relative path that stays inside its folder."""
    path = PurePosixPath(text.replace("\\", "/"))
    if not path.parts or path.is_absolute() or ".." in path.parts or ":" in text or "\0" in text:
        raise ValueError(
            f"'{text}' leads outside the case's folder. Use a relative path with no '..'."
        )
    return str(path)


def _platform(text: str) -> str:
    if text.lower() not in _PLATFORMS:
        raise ValueError(f"unknown platform '{text}'. {suggest(text, set(_PLATFORMS.values()))}")
    return _PLATFORMS[text.lower()]


def _python(text: str) -> str:
    if is_path(text):
        return text
    if ends := split_range(text):
        first, last = (minor_of(_python(end)) if end else "" for end in ends)
        if first and last and int(first[2:]) > int(last[2:]):
            raise ValueError(f"the range '{text}' runs backwards. Write {last}..{first}.")
        return f"{first}..{last}"
    found = _PYTHON.fullmatch(text)
    if not found:
        raise ValueError(
            f"'{text}' is not a Python. Write a version such as 3.10, or the path of an interpreter."
        )
    if found[1] != "3" or int(found[2]) < OLDEST_MINOR:
        hint = f" Did you mean 3.{found[2]}0?" if text in ("3.1", "3.2") else ""
        raise ValueError(
            f"Python {text} is out of reach: the harness runs 3.{OLDEST_MINOR} and later.{hint}"
        )
    return f"3.{int(found[2])}{found[3] or ''}"


def _cuda(text: str) -> str:
    if text.lower() == "cpu":
        return "cpu"
    found = re.fullmatch(
        r"(?:cuda|cu|v)? ?(?:(\d{1,2})\.(\d)(?:\.\d+)?|(\d{1,2})(\d))", text.lower(), re.ASCII
    )
    if not found or int(found[1] or found[3]) < 8:
        raise ValueError(f"'{text}' is not a CUDA version. Write one like \"11.8\", or cpu.")
    return f"{found[1] or found[3]}.{found[2] or found[4]}"


def _image(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w./:@-]*", text, re.ASCII):
        raise ValueError(f"'{text}' is not the name of an image. Write one like debian:11.")
    return text


def _installer(text: str) -> str:
    if text.lower() not in ("uv", "pip"):
        raise ValueError(f"unknown installer '{text}'. {suggest(text, ('uv', 'pip'))}")
    return text.lower()


def _as_of(text: str) -> str:
    if text.lower() in ("release", "today"):
        return text.lower()
    if ".." in text:
        raise ValueError(
            f"'{text}' is a range of days, which only `repro bisect` takes. List the days to run."
        )
    return parse_day(text).isoformat()


def _checkout(text: str) -> str:
    parse_git(text)
    return text


def _package(text: str) -> str:
    if text.lower() == "latest":
        return "latest"
    if text[:1] in "vV" and as_version(text):
        return text[1:]
    parse_want(text)
    return text


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "platform": _platform,
    "python": _python,
    "cuda": _cuda,
    "image": _image,
    "installer": _installer,
    "as_of": _as_of,
    "script": inner_path,
    "checkout": _checkout,
}


def clean_value(axis: str, text: str) -> str:
    """The usual spelling of a value. Raises ValueError, with the cure, if the axis cannot take it."""
    if "\0" in text:
        raise ValueError("a value cannot hold a NUL character. Remove it.")
    if axis.startswith(ENV):
        return text
    text = text.strip()
    if not text or not text.isprintable():
        raise ValueError(f"{axis} needs a value on one line. Give it one, or write null.")
    return _SPELLINGS.get(axis, _package)(text)
