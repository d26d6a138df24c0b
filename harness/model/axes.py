"""Older names for what `axis` and `values` provide. New code imports those."""

from __future__ import annotations

from harness.model.axis import SETTINGS, SUBJECT, Axes, Axis, Kind, package_names, packages_of
from harness.model.axis import variables_of as env_of
from harness.model.values import clean_value, inner_path

__all__ = [
    "SUBJECT",
    "Axes",
    "clean_value",
    "env_of",
    "inner_path",
    "package_names",
    "packages_of",
]

PLAIN = SETTINGS
PACKAGES = Kind.PACKAGE.value
ENV = Kind.VARIABLE.value


def package_axis(name: str) -> str:
    return Axis.for_package(name).key


def env_axis(name: str) -> str:
    return Axis.for_variable(name).key


def bare(axis: str) -> str:
    return axis.partition("[")[0]


def package_name(axis: str) -> str:
    return bare(axis).removeprefix(PACKAGES)


def short_name(axis: str) -> str:
    return Axis.parse(axis).label
