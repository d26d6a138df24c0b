"""An axis: one thing that can vary between the cells of a case."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from packaging.utils import canonicalize_name

from harness.record import Record

# A cell's values by axis key, as they are stored: {"python": "3.8", "packages.numpy": "1.19.3"}.
Axes = Mapping[str, str]

SETTINGS = (
    "platform",
    "python",
    "cuda",
    "image",
    "installer",
    "as_of",
    "script",
    "checkout",
    "requirements",
)
SUBJECT = "subject"
# What `venv` may install unasked. `null` must say more than "not asked for" of these, so a cell
# keeps it as their value.
SEED_PACKAGES = ("pip", "setuptools")
LEFT_OUT = "null"

# Scikit_Learn[docs, tests]
_PACKAGE_NAME = re.compile(
    r"""
    (?P<name> [A-Za-z0-9] (?: [\w.-]* [A-Za-z0-9] )? )
    \s*
    (?: \[ (?P<extras> [\w.,\s-]* ) \] )?
    """,
    re.ASCII | re.VERBOSE,
)
_CONDA_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)
_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class Kind(enum.Enum):
    """The kinds of axis, in the order in which a cell lists them. A value is a key's prefix."""

    SETTING = ""
    PACKAGE = "packages."
    CONDA = "conda."
    VARIABLE = "env."


class Axis(Record, frozen=True):
    """A setting such as `python`, a package from PyPI or conda, or an environment variable.

    Files, JSON and the API spell an axis as its `key`, which `Axis.parse` reads.
    """

    kind: Kind
    name: str
    extras: str = ""  # a package's, with their brackets: "[docs,tests]"

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(key: str) -> Axis:
        if key.startswith(Kind.PACKAGE.value):
            name, bracket, rest = key.removeprefix(Kind.PACKAGE.value).partition("[")
            return Axis(Kind.PACKAGE, name, bracket + rest)
        for kind in (Kind.CONDA, Kind.VARIABLE):
            if key.startswith(kind.value):
                return Axis(kind, key.removeprefix(kind.value))
        return Axis(Kind.SETTING, key)

    @staticmethod
    def for_package(text: str) -> Axis:
        """A package as a person typed it: `Scikit_Learn[Docs]` is `packages.scikit-learn[docs]`."""
        found = _PACKAGE_NAME.fullmatch(text.strip())
        if not found:
            fix = "Write the name alone, and its version as the value."
            raise ValueError(f"'{text}' is not a package name. {fix}")
        typed = (found["extras"] or "").split(",")
        extras = sorted({canonicalize_name(extra.strip()) for extra in typed if extra.strip()})
        name = canonicalize_name(found["name"])
        if not extras:
            return Axis(Kind.PACKAGE, name)
        return Axis(Kind.PACKAGE, name, f"[{','.join(extras)}]")

    @staticmethod
    def for_conda(text: str) -> Axis:
        name = text.strip().lower()
        if not _CONDA_NAME.fullmatch(name):
            fix = "Write the name alone, its version as the value, and a channel under 'channels'."
            raise ValueError(f"'{text}' is not the name of a conda package. {fix}")
        if name == "python":
            raise ValueError("Python has an axis of its own. Write it as 'python'.")
        return Axis(Kind.CONDA, name)

    @staticmethod
    def for_variable(name: str) -> Axis:
        if not _VARIABLE_NAME.fullmatch(name):
            fix = "Use letters, digits and '_'."
            raise ValueError(f"'{name}' is not the name of an environment variable. {fix}")
        return Axis(Kind.VARIABLE, name)

    @property
    def key(self) -> str:
        return self.bare_key + self.extras

    @property
    def bare_key(self) -> str:
        """The key without a package's extras."""
        return self.kind.value + self.name

    @property
    def label(self) -> str:
        """What a table calls it."""
        return self.key if self.is_conda else self.name + self.extras

    @property
    def is_package(self) -> bool:
        return self.kind is Kind.PACKAGE

    @property
    def is_conda(self) -> bool:
        return self.kind is Kind.CONDA

    @property
    def is_installable(self) -> bool:
        """Whether it is a package of either kind."""
        return self.is_package or self.is_conda

    @property
    def is_variable(self) -> bool:
        return self.kind is Kind.VARIABLE

    @property
    def takes_package_values(self) -> bool:
        """Whether it is a package, or `subject`, which stands for one."""
        return self.is_package or self.key == SUBJECT


def package_key(name: str) -> str:
    """The key of a package whose name is canonical already."""
    return Kind.PACKAGE.value + name


def conda_key(name: str) -> str:
    return Kind.CONDA.value + name


def package_names(keys: Iterable[str]) -> list[str]:
    """The packages among some axes, in order."""
    return [axis.name for axis in map(Axis.parse, keys) if axis.is_package]


def packages_of(axes: Axes) -> dict[str, str]:
    """The packages that are asked for: their names, without extras, and their values."""
    values = _values_of(Kind.PACKAGE, axes)
    return {name: value for name, value in values.items() if value != LEFT_OUT}


def conda_of(axes: Axes) -> dict[str, str]:
    """The conda packages that are asked for, and their values."""
    values = _values_of(Kind.CONDA, axes)
    return {name: value for name, value in values.items() if value != LEFT_OUT}


def installables_of(axes: Axes) -> dict[Axis, str]:
    """The packages of either kind that are asked for."""
    values = {Axis.parse(key): value for key, value in axes.items() if value != LEFT_OUT}
    return {axis: value for axis, value in values.items() if axis.is_installable}


def stored_value(key: str, value: str | None) -> str | None:
    """An axis's value as a cell keeps it. None if the axis is simply not set."""
    if value is None and key in map(package_key, SEED_PACKAGES):
        return LEFT_OUT
    return value


def variables_of(axes: Axes) -> dict[str, str]:
    return _values_of(Kind.VARIABLE, axes)


def _values_of(kind: Kind, axes: Axes) -> dict[str, str]:
    values = {}
    for key, value in axes.items():
        axis = Axis.parse(key)
        if axis.kind is kind:
            values[axis.name] = value
    return values
