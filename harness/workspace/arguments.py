"""The words of a command line that choose cells: `CASE`, `AXIS=V,V` and `matrix=NAME`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from harness.errors import BadInput, suggest
from harness.model import axes
from harness.model.pythons import is_path
from harness.model.wants import OPERATORS, parse_want


@dataclass
class Words:
    """`axes` holds names and values as typed: what a name means depends on the cases."""

    cases: list[str] = field(default_factory=list)
    matrix: str | None = None
    axes: list[tuple[str, str]] = field(default_factory=list)


def split_words(words: Iterable[str]) -> Words:
    found = Words()
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or os.path.exists(word):
            found.cases.append(word)
        elif name == "case":
            found.cases += [value] if os.path.exists(value) else value.split(",")
        elif name == "matrix":
            if found.matrix:
                raise BadInput("matrix= is given twice. A run takes one matrix.")
            found.matrix = value
        elif name.endswith(("<", ">", "!", "~")):
            found.axes.append((name[:-1], f"{name[-1]}={value}"))
        else:
            # `numpy==1.2` is read as `numpy=1.2`, and `numpy===1.2` as the specifier `==1.2`.
            slip = (
                value.startswith("=")
                and not value.startswith("==")
                and not name.startswith(axes.ENV)
            )
            found.axes.append((name, value[1:] if slip else value))
    return found


def axis_named(name: str, packages: Collection[str]) -> str:
    """Only a package that a case names may be written bare, so that a typo is never an install."""
    if (plain := name.lower().replace("-", "_")) in (*axes.PLAIN, axes.SUBJECT):
        return plain
    if name.startswith(axes.ENV):
        return axes.env_axis(name.removeprefix(axes.ENV))
    axis = axes.package_axis(name.removeprefix(axes.PACKAGES))
    if name.startswith(axes.PACKAGES) or axes.package_name(axis) in packages:
        return axis
    hint = suggest(name, [*axes.PLAIN, axes.SUBJECT, "case", "matrix", *packages])
    raise ValueError(
        f"unknown axis '{name}'. {hint} For another package write packages.{name}, for a variable env.{name}."
    )


def _from_here(axis: str, value: str) -> str:
    """A path on the command line starts from the current folder."""
    is_package = axis == axes.SUBJECT or axis.startswith(axes.PACKAGES)
    is_path = (
        is_path(value) if axis == "python" else is_package and parse_want(value).kind == "path"
    )
    return os.path.abspath(value) if is_path and os.path.exists(value) else value


def parse_axes(
    pairs: Iterable[tuple[str, str]],
    packages: Collection[str],
    clean: Callable[[str, str], str] = axes.clean_value,
) -> dict[str, tuple[str | None, ...]]:
    choices: dict[str, tuple[str | None, ...]] = {}
    for name, text in pairs:
        try:
            axis = axis_named(name, packages)
            parts = [text] if text.startswith(OPERATORS) else text.split(",")
            values = [
                None if part == "null" else _from_here(axis, clean(axis, part)) for part in parts
            ]
        except ValueError as error:
            raise BadInput(f"argument {name}={text}: {error}") from None
        choices[axis] = (*choices.get(axis, ()), *values)
    return choices
