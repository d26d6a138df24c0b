"""What the value of a package axis asks for."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

OPERATORS = ("<", ">", "=", "!", "~=")
_GIT = re.compile(r"git\+((?:https?|ssh|file|git)://(?!-)(?:[^/@]*@)?[^@]+?)(?:@([^\s@-][^\s@]*))?")
_PATH = re.compile(r"\.\.?|~|.*[/\\].*|.*\.whl")


@dataclass(frozen=True)
class Want:
    """`text` is a version (pin), a specifier, a path, or a git address with `revision` beside it."""

    kind: Literal["pin", "any", "latest", "specifier", "range", "path", "git"]
    text: str = ""
    revision: str = ""


def as_version(text: str) -> Version | None:
    try:
        return Version(text) if len(text) < 200 else None
    except InvalidVersion:
        return None


def as_specifier(text: str) -> SpecifierSet:
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        raise ValueError(
            f"'{text}' is not a version specifier. Write one like \">=1.2,<1.4\"."
        ) from None


def parse_git(text: str) -> Want:
    found = _GIT.fullmatch(text)
    if not found:
        raise ValueError(
            f"'{text}' is not a git revision. Write git+URL@REV, with an https, ssh or file URL."
        )
    return Want("git", found[1], found[2] or "HEAD")


def split_range(text: str) -> tuple[str, str] | None:
    """The two ends of `A..B`. An open end is empty."""
    first, dots, last = text.partition("..")
    if not dots or "/" in text or "\\" in text:
        return None
    return first.strip(), last.strip()


@lru_cache(maxsize=4096)
def parse_want(text: str) -> Want:
    """Raises ValueError, with the cure, for text that is no package value."""
    if text == "*":
        return Want("any")
    if text == "latest":
        return Want("latest")
    if text.startswith("git+"):
        return parse_git(text)
    if text.startswith(OPERATORS):
        specifier = as_specifier(text)
        if text.startswith("==") and as_version(text[2:]):
            return Want("pin", text[2:].strip())
        return Want("specifier", str(specifier))
    if as_version(text):
        return Want("pin", text)
    if text.endswith(".*") and as_version(text[:-2]):
        return Want("specifier", str(as_specifier(f"=={text}")))
    if "://" not in text and not text.startswith("-") and _PATH.fullmatch(text):
        return Want("path", text)
    ends = split_range(text)
    if ends and all(not end or as_version(end) for end in ends):
        if all(ends) and Version(ends[0]) > Version(ends[1]):
            raise ValueError(f"the range '{text}' runs backwards. Write {ends[1]}..{ends[0]}.")
        return Want("range", text)
    raise ValueError(
        f'\'{text}\' is not a package value. Write a version, A..B, "*", latest, a specifier such as ">=1.2", '
        "null, a wheel, a folder such as ./src, or git+URL@REV."
    )
