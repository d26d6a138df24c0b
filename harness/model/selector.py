"""Selectors: the `where` of an expectation, an entry of `exclude`, and `--only`."""

from __future__ import annotations

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

from packaging.version import Version

from harness.model.axes import ENV, PACKAGES, SUBJECT, Axes, bare, clean_value
from harness.model.days import parse_day
from harness.model.wants import OPERATORS, as_specifier, as_version, split_range

_DEFAULTS = {"installer": "uv"}
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
_COMPARISONS |= {"<": operator.lt, ">": operator.gt}


def _is_versioned(axis: str) -> bool:
    return axis in ("python", "cuda", SUBJECT) or axis.startswith(PACKAGES)


def _day_tests(text: str) -> list[tuple[str, str]]:
    clauses = [re.fullmatch(r"(<=|>=|==|!=|<|>)(.+)", clause.strip()) for clause in text.split(",")]
    if not all(clauses):
        raise ValueError(f"'{text}' does not compare days. Write one like \">=2022-02-18\".")
    return [(clause[1], parse_day(clause[2].strip()).isoformat()) for clause in clauses if clause]


def clean_test(axis: str, text: str) -> str:
    """Like `clean_value`, but a selector may also compare versions and days."""
    text = text if axis.startswith(ENV) else text.strip()
    if text == "*":
        return text
    if text.startswith(OPERATORS) and axis == "as_of":
        _day_tests(text)
    elif text.startswith(OPERATORS) and _is_versioned(axis):
        as_specifier(text)
    else:
        return clean_value(axis, text)
    return text


def _starts(version: Version, head: Version) -> bool:
    """3.8.20 starts with 3.8."""
    plain = str(head) == head.base_version
    return version == head or (plain and version.release[: len(head.release)] == head.release)


def _version_holds(axis: str, test: str, version: Version, resolved: bool) -> bool:
    if test.startswith(OPERATORS):
        # `<=3.9` is meant to take in 3.9.23, so Python is compared as finely as the test is written.
        return all(
            clause.contains(
                ".".join(map(str, version.release[: max(2, clause.version.count(".") + 1)]))
                if axis == "python"
                else version,
                prereleases=True,
            )
            for clause in as_specifier(test)
        )
    if ends := split_range(test):
        first, last = (as_version(end) for end in ends)
        inside = last is None or version <= last or (axis == "python" and _starts(version, last))
        return inside and (first is None or first <= version)
    wanted = as_version(test)
    return wanted is not None and (_starts(version, wanted) if resolved else version == wanted)


def _holds(axis: str, test: str | None, value: str | None, resolved: bool) -> bool:
    if test is None or value is None:
        return test is value
    if test == value or (test == "*" and not axis.startswith(ENV)):
        return True
    if axis == "as_of" and test.startswith(OPERATORS):
        return value[0].isdigit() and all(
            _COMPARISONS[sign](value, day) for sign, day in _day_tests(test)
        )
    version = as_version(value.removeprefix("==")) if _is_versioned(axis) else None
    return version is not None and _version_holds(axis, test, version, resolved)


def _is_word(axis: str, test: str | None) -> bool:
    """A test such as `latest`, `release` or a path, which only the typed value can meet."""
    if test is None or test == "*" or test.startswith(OPERATORS):
        return False
    return not test[:1].isdigit() and not (
        _is_versioned(axis) and split_range(test) and test != ".."
    )


@dataclass(frozen=True)
class Selector:
    """Each axis must meet one of its tests. None is met by an axis that is not set."""

    tests: Mapping[str, tuple[str | None, ...]]

    def matches(
        self, typed: Axes, subject: str | None = None, resolved: Axes | None = None
    ) -> bool:
        """Compares with `resolved` values where there are any, and else with what was typed."""
        values = _DEFAULTS | {bare(axis): value for axis, value in typed.items()}
        for name, tests in self.tests.items():
            axis = f"{PACKAGES}{subject}" if name == SUBJECT else bare(name)
            if not any(
                _holds(axis, test, resolved[axis], True)
                if resolved and axis in resolved and not _is_word(axis, test)
                else _holds(axis, test, values.get(axis), resolved is not None)
                for test in tests
            ):
                return False
        return True
