"""The words of a command line that choose cells: `CASE`, `AXIS=V,V` and `matrix=NAME`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable

from harness.errors import BadInput, suggest
from harness.model.case.axis import SETTINGS, SUBJECT, Axis
from harness.model.case.package_spec import OPERATORS
from harness.model.case.values import clean_value, names_local_path
from harness.record import Record


class Words(Record):
    """A command line's words, sorted by kind."""

    cases: list[str] = []
    matrix: str | None = None
    # Names and values as typed: what a name means depends on the cases.
    axes: list[tuple[str, str]] = []


def split_words(words: Iterable[str]) -> Words:
    found = Words()
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or os.path.exists(word):
            found.cases.append(word)
        elif name == "case":
            found.cases += _split_cases(value)
        elif name == "matrix":
            if found.matrix:
                raise BadInput("matrix= is given twice. A run takes one matrix.")
            found.matrix = value
        else:
            found.axes.append(_axis_and_value(name, value))
    return found


def _split_cases(text: str) -> list[str]:
    if os.path.exists(text):  # a path may hold a comma
        return [text]
    return text.split(",")


def _axis_and_value(name: str, value: str) -> tuple[str, str]:
    """Mends a word that was written as a requirement, and so was split at the wrong place."""
    if name.endswith(("<", ">", "!", "~")):  # numpy>=1.2
        return name[:-1], f"{name[-1]}={value}"
    if Axis.parse(name).is_variable or value.startswith("=="):  # numpy===1.2 asks for ==1.2
        return name, value
    return name, value.removeprefix("=")  # numpy==1.2


def axis_named(name: str, packages: Collection[str]) -> str:
    """The key of the axis that a name on the command line stands for.

    Only a package that a case names may be written bare, so that a typo is never an install.
    """
    setting = name.lower().replace("-", "_")
    if setting in (*SETTINGS, SUBJECT):
        return setting
    typed = Axis.parse(name)
    if typed.is_variable:
        return Axis.for_variable(typed.name).key
    if typed.is_conda:
        return Axis.for_conda(typed.name).key
    package = Axis.for_package(typed.label)
    if typed.is_package or package.name in packages:
        return package.key
    hint = suggest(name, [*SETTINGS, SUBJECT, "case", "matrix", *packages])
    raise ValueError(
        f"unknown axis '{name}'. {hint} "
        f"For another package write packages.{name} or conda.{name}, for a variable env.{name}."
    )


def parse_axes(
    pairs: Iterable[tuple[str, str]],
    packages: Collection[str],
    clean: Callable[[str, str], str] = clean_value,
) -> dict[str, tuple[str | None, ...]]:
    """The values asked for, by axis key. An axis that is named twice gets both lists."""
    choices: dict[str, tuple[str | None, ...]] = {}
    for name, text in pairs:
        try:
            key = axis_named(name, packages)
            values = _parse_values(key, text, clean)
        except ValueError as error:
            raise BadInput(f"argument {name}={text}: {error}") from None
        choices[key] = choices.get(key, ()) + values
    return choices


def _parse_values(key: str, text: str, clean: Callable[[str, str], str]) -> tuple[str | None, ...]:
    is_specifier = text.startswith(OPERATORS)  # the comma of >=1,<2 separates no values
    parts = [text] if is_specifier else text.split(",")
    values: list[str | None] = []
    for part in parts:
        if part == "null":
            values.append(None)
            continue
        value = clean(key, part)
        if names_local_path(key, value) and os.path.exists(value):
            value = os.path.abspath(value)  # it starts from the current folder, not the case's
        values.append(value)
    return tuple(values)
