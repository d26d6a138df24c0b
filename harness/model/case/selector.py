"""Selectors: the `where` of an expectation, an entry of `exclude`, and `--only`.

A selector lists tests for some axes. A test is a value (`3.8`), a comparison (`>=3.8`), a range
(`3.8..3.10`), `*` for any value, or None for an axis that is not set.
"""

from __future__ import annotations

import fnmatch
import operator
import re
from collections.abc import Mapping

from packaging.specifiers import Specifier
from packaging.version import Version

from harness.model.case.axis import LEFT_OUT, SUBJECT, Axes, Axis, Kind
from harness.model.case.conda_spec import parse_conda_spec
from harness.model.case.days import parse_day
from harness.model.case.package_spec import OPERATORS, as_specifier, as_version, split_range
from harness.model.case.pythons import number_of, range_takes_kind
from harness.model.case.values import clean_value
from harness.record import Record

_DEFAULTS = {"installer": "uv"}
_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
# >=2022-02-18
_DAY_CLAUSE = re.compile(r"(?P<sign><=|>=|==|!=|<|>)(?P<day>.+)")


class Selector(Record, frozen=True):
    """A filter on cells: each axis that it names must meet one of its tests."""

    tests: Mapping[str, tuple[str | None, ...]]

    def matches(
        self, typed: Axes, subject: str | None = None, resolved: Axes | None = None
    ) -> bool:
        """Compares with `resolved` values where there are any, and else with what was typed.

        `subject` is the case's: its axis key, or a package's name.
        """
        values = dict(_DEFAULTS)
        for key, value in typed.items():
            values[Axis.parse(key).bare_key] = value

        for key, tests in self.tests.items():
            axis = Axis.parse(key)
            if key == SUBJECT:
                named = Axis.parse(str(subject))
                axis = named if named.is_installable else Axis(Kind.PACKAGE, str(subject))
            if not any(_cell_meets(axis, test, values, resolved) for test in tests):
                return False
        return True


def clean_test(axis: str, text: str) -> str:
    """Like `clean_value`, but a selector may also compare versions and days."""
    parsed = Axis.parse(axis)
    if not parsed.is_variable:
        text = text.strip()
    if text == "*":
        return text
    if text.startswith(OPERATORS):
        if axis == "as_of":
            _parse_day_clauses(text)  # raises if it is malformed
            return text
        if _is_versioned(parsed) and not parsed.is_conda:
            as_specifier(text)  # raises if it is malformed
            return text
    return clean_value(axis, text)


def _is_versioned(axis: Axis) -> bool:
    return axis.takes_package_values or axis.is_conda or axis.key in ("python", "cuda")


def _cell_meets(axis: Axis, test: str | None, typed: Axes, resolved: Axes | None) -> bool:
    key = axis.bare_key
    value = typed.get(key)
    if axis.is_installable and value == LEFT_OUT:
        value = None
    if resolved and key in resolved and not _is_word(axis, test):
        value = resolved[key]
    return _value_meets(axis, test, value, by_prefix=resolved is not None)


def _is_word(axis: Axis, test: str | None) -> bool:
    """Whether only a typed value can meet the test, as with `latest`, `release` or a path."""
    if test is None or test == "*":
        return False
    if test.startswith((*OPERATORS, "*=")) or test[:1].isdigit():
        return False
    if test == "..":  # the parent folder, not a range with two open ends
        return True
    is_range = _is_versioned(axis) and split_range(test) is not None
    return not is_range


def _value_meets(axis: Axis, test: str | None, value: str | None, *, by_prefix: bool) -> bool:
    if test is None or value is None:
        return test is None and value is None
    if test == value:
        return True
    if axis.is_variable:
        return False  # its values are literal, even `*`
    if test == "*":
        return True
    if axis.key == "as_of" and test.startswith(OPERATORS):
        return _day_meets(test, value)
    if not _is_versioned(axis):
        return False
    if axis.key == "python":
        if not _is_same_kind(test, value):
            return False
        test, value = test.replace("t", ""), number_of(value)
    if axis.is_conda:
        has, wanted = parse_conda_spec(value), parse_conda_spec(test)
        if not fnmatch.fnmatchcase(has.build, wanted.build or "*"):
            return False
        if wanted.version in ("*", has.version):
            return True
        test, value = wanted.version, has.version
    version = as_version(value.removeprefix("=="))
    if version is None:
        return False
    return _version_meets(axis, test, version, by_prefix=by_prefix)


def _is_same_kind(test: str, python: str) -> bool:
    """`3.13` is not met by 3.13t. A comparison looks at the number alone."""
    if test.startswith(OPERATORS):
        return True
    first, last = split_range(test) or (test, test)
    return range_takes_kind(first, last, python)


def _day_meets(test: str, value: str) -> bool:
    if not value[0].isdigit():  # `release` or `today`, not yet resolved to a day
        return False
    return all(_COMPARISONS[sign](value, day) for sign, day in _parse_day_clauses(test))


def _parse_day_clauses(text: str) -> list[tuple[str, str]]:
    """The sign and the ISO day of each clause of `>=2021-01-01,<2022-01-01`."""
    clauses = []
    for clause in text.split(","):
        found = _DAY_CLAUSE.fullmatch(clause.strip())
        if not found:
            raise ValueError(f"'{text}' does not compare days. Write one like \">=2022-02-18\".")
        clauses.append(found)
    return [(found["sign"], parse_day(found["day"].strip()).isoformat()) for found in clauses]


def _version_meets(axis: Axis, test: str, version: Version, *, by_prefix: bool) -> bool:
    """Whether a version meets a test. With `by_prefix`, 3.8.20 meets the test `3.8`."""
    is_python = axis.key == "python"
    if test.startswith(OPERATORS):
        clauses = as_specifier(test)
        if is_python:
            return all(_python_meets(clause, version) for clause in clauses)
        return all(clause.contains(version, prereleases=True) for clause in clauses)

    if ends := split_range(test):
        first = as_version(ends[0])
        last = as_version(ends[1])
        if first is not None and version < first:
            return False
        if last is None or version <= last:
            return True
        return is_python and _starts_with(version, last)

    wanted = as_version(test)
    if wanted is None:
        return False
    if by_prefix:
        return _starts_with(version, wanted)
    return version == wanted


def _python_meets(clause: Specifier, version: Version) -> bool:
    """Compares only as finely as the clause is written: `<=3.9` is meant to take in 3.9.23."""
    parts_written = len(clause.version.split("."))
    parts = version.release[: max(2, parts_written)]
    return clause.contains(".".join(map(str, parts)), prereleases=True)


def _starts_with(version: Version, prefix: Version) -> bool:
    """3.8.20 starts with 3.8. A prefix such as 2.0rc1 or 2.0+cpu matches only itself."""
    if version == prefix:
        return True
    if str(prefix) != prefix.base_version:
        return False
    return version.release[: len(prefix.release)] == prefix.release
