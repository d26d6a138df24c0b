"""What the value of a package axis asks for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from harness.record import Record

OPERATORS = ("<", ">", "=", "!", "~=")  # what a version specifier starts with
THIS_REPOSITORY = "."  # the address in git+.@REV
_MAX_VERSION_LENGTH = 200  # Python refuses to read a very long run of digits as a number

# git+https://user@host/project.git@v1.2
# Neither the host nor the revision may start with "-", or git would take it for an option.
_GIT_REVISION = re.compile(
    r"""
    git\+
    (?P<url>
        (?: https? | ssh | file | git ) :// (?!-)
        (?: [^/@]* @ )?  # the user
        [^@\#]+?
      | \.  # the current repository
    )
    (?: @ (?P<revision> [^\s@\#-] [^\s@\#]* ) )?
    (?: \# subdirectory= (?P<subdirectory> \w [\w./-]* ) )?
    """,
    re.VERBOSE,
)


# The words of a tag that name no package.
_NO_NAME = re.compile(r"(?<![a-z])(?:v|r|rel|releases?|version|tags?|py|python)(?![a-z])")


class PackageSpec(Record, frozen=True):
    """A package value, parsed."""

    kind: Literal["pin", "any", "latest", "specifier", "range", "path", "git"]
    text: str = ""  # the version, specifier, range, path or git address
    revision: str = ""  # for git
    subdirectory: str = ""  # of the repository, if the project is not at its top

    @property
    def fragment(self) -> str:
        """What follows the revision."""
        return f"#subdirectory={self.subdirectory}" if self.subdirectory else ""


def as_version(text: str) -> Version | None:
    if len(text) >= _MAX_VERSION_LENGTH:
        return None
    try:
        return Version(text)
    except InvalidVersion:
        return None


def tag_of(version: str, tags: Iterable[str], package: str = "") -> str | None:
    """The tag of a release, however its project spells it: v1.2.0, sympy-1.2 or rel_1_2_0.

    In a repository of several packages, a tag that names another is not this one's.
    """
    wanted = as_version(version)
    by_owner: dict[str, str] = {}
    for tag in sorted(tags, key=len):
        number = re.sub(r"^\D*(?:\d+\D*-)?(?=\d+[._]\d)", "", tag)
        if wanted and as_version(number.replace("_", ".")) == wanted:
            owner = _NO_NAME.sub("", tag.removesuffix(number).lower())
            by_owner.setdefault(re.sub(r"[\W_]", "", owner), tag)
    if not package and len(by_owner) == 1:
        return next(iter(by_owner.values()))
    return by_owner.get(re.sub(r"[\W_]", "", package)) or by_owner.get("")


def as_specifier(text: str) -> SpecifierSet:
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        raise ValueError(
            f"'{text}' is not a version specifier. Write one like \">=1.2,<1.4\"."
        ) from None


def parse_git(text: str) -> PackageSpec:
    found = _GIT_REVISION.fullmatch(text)
    if not found:
        fix = "Write git+URL@REV with an https, ssh or file URL, or git+.@REV for this repository."
        raise ValueError(f"'{text}' is not a git revision. {fix}")
    return PackageSpec(
        "git", found["url"], found["revision"] or "HEAD", found["subdirectory"] or ""
    )


def split_range(text: str) -> tuple[str, str] | None:
    """The two ends of `A..B`. An open end is empty."""
    first, dots, last = text.partition("..")
    if not dots or _has_slash(text) or text.startswith("git+"):
        return None
    return first.strip(), last.strip()


@lru_cache(maxsize=4096)
def parse_package_spec(text: str) -> PackageSpec:
    """Reads a package value. Raises ValueError, with the fix, for text that is none."""
    if text == "*":
        return PackageSpec("any")
    if text == "latest":
        return PackageSpec("latest")
    if text.startswith("git+"):
        return parse_git(text)
    if text.startswith(OPERATORS):
        return _parse_specifier(text)
    if as_version(text):
        return PackageSpec("pin", text)
    if text.endswith(".*") and as_version(text.removesuffix(".*")):
        return _parse_specifier(f"=={text}")
    if _is_path(text):
        return PackageSpec("path", text)

    ends = split_range(text)
    if ends and all(as_version(end) for end in ends if end):
        first, last = ends
        if first and last and Version(first) > Version(last):
            raise ValueError(f"the range '{text}' runs backwards. Write {last}..{first}.")
        return PackageSpec("range", text)
    raise ValueError(
        f"'{text}' is not a package value. "
        'Write a version, A..B, "*", latest, a specifier such as ">=1.2", '
        "null, a wheel, a folder such as ./src, or git+URL@REV."
    )


def _parse_specifier(text: str) -> PackageSpec:
    """A specifier, or a pin if it is `==` and one whole version."""
    specifier = as_specifier(text)
    if text.startswith("=="):
        version = text.removeprefix("==")
        if as_version(version):
            return PackageSpec("pin", version.strip())
    return PackageSpec("specifier", str(specifier))


def _is_path(text: str) -> bool:
    # An installer would take these for an address, an option, or a second requirement.
    if "://" in text or text.startswith("-") or "\n" in text:
        return False
    return text in (".", "..", "~") or _has_slash(text) or text.endswith(".whl")


def _has_slash(text: str) -> bool:
    return "/" in text or "\\" in text
