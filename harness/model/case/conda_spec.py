"""What the value of a `conda.NAME` axis asks for: `VERSION`, or `VERSION=BUILD`."""

from __future__ import annotations

import re

from harness.model.case.package_spec import parse_package_spec, split_range
from harness.record import Record

DEFAULT_CHANNEL = "conda-forge"

# 2025b, 1!2.0, 1.2.*, or *
_VERSION = r"(?: \d [\w.!+]* \*? | \* )"
_CLAUSE = rf"(?: [<>] =? | [=!~] = )? {_VERSION}"
# 2025.3.0=hac47afa_455, *=*mkl, or >=1.2,<2
_VALUE = re.compile(
    rf"""
    (?P<version> latest | {_CLAUSE} (?: [,|] {_CLAUSE} )* )
    (?: = (?P<build> [\w.+*]+ ) )?
    """,
    re.ASCII | re.VERBOSE,
)
_EXACT_VERSION = re.compile(r"\d[\w.!+]*")
# All of 11_h5875eb1_mkl or py311h2e04523_0 that tells one rebuild from the next.
_NOT_THE_VARIANT = re.compile(r"h[0-9a-f]{7}|(?<![a-z])py\d*|(?<![a-z\d])\d+(?![a-z\d])")


class CondaSpec(Record, frozen=True):
    """The value of a conda axis, parsed."""

    version: str  # a version, a pattern, a specifier, `*` or `latest`
    build: str = ""  # it may hold `*`

    @property
    def is_pin(self) -> bool:
        return bool(_EXACT_VERSION.fullmatch(self.version))

    @property
    def unpinned(self) -> str:
        """Any version. A variant such as MKL's is a choice, and so it stays."""
        if "*" in self.build:
            return f"*={self.build}"
        variant = variant_of(self.build)
        return f"*=*{variant}*" if variant.isalpha() else "*"

    def match_spec(self, name: str) -> str:
        """The spec in conda's own syntax, where a bare version would be a prefix."""
        version = f"=={self.version}" if self.is_pin else self.version
        return f"{name} {version} {self.build}".strip()

    def __str__(self) -> str:
        return f"{self.version}={self.build}" if self.build else self.version


def parse_conda_spec(text: str) -> CondaSpec:
    """Text that is no value stands for a version, which no channel will have."""
    found = _VALUE.fullmatch(text)
    if not found:
        return CondaSpec(text)
    return CondaSpec(found["version"], found["build"] or "")


def clean_conda_value(text: str) -> str:
    if split_range(text):
        parse_package_spec(text)  # raises if it is no range of versions
        return text
    text = re.sub(r"(?<=[,|<>=])\s+|\s+(?=[,|=])", "", text)
    text = "=".join(text.split())  # conda also takes `VERSION BUILD`
    if not _VALUE.fullmatch(text):
        raise ValueError(
            f"'{text}' is not a conda value. Write a version, VERSION=BUILD, \"*=*mkl\", "
            'A..B, "*", latest, a specifier such as ">=1.2", or null.'
        )
    spec = parse_conda_spec(text)
    exact = CondaSpec(spec.version.removeprefix("=="), spec.build)
    return str(exact if exact.is_pin else spec)


def variant_of(build: str) -> str:
    """The `mkl` of 11_h5875eb1_mkl. Empty for a package that comes in one kind."""
    return _NOT_THE_VARIANT.sub("", build).strip("_")
