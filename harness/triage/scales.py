"""The ordered values that a bisect runs over: releases, days, Pythons or commits."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from msgspec.structs import replace as with_fields
from packaging.version import Version

from harness.engine.core import FAULTS, Engine
from harness.engine.planning import WORLD
from harness.envs.index import stable
from harness.errors import BadInput
from harness.model import axes
from harness.model.case import Cell
from harness.model.days import add_days, parse_day
from harness.model.expand import python_range, within
from harness.model.pythons import minor_of
from harness.model.wants import as_version, parse_git, parse_want, split_range
from harness.system import machine
from harness.triage.trials import Trial

_YEARS_BACK = 5 * 365


@dataclass(frozen=True)
class Scale:
    """`labels` are the values as reported, and `prefix` turns one into a value of the axis."""

    axis: str
    labels: list[str]
    prefix: str = ""
    days: Mapping[str, str] = field(default_factory=dict)

    def cell(self, base: Cell, point: int) -> Cell:
        case = (
            replace(base.case, constraints={}) if self.axis == "as_of" else base.case
        )  # they hold on one day only
        return replace(
            base,
            case=case,
            axes={**base.axes, self.axis: self.prefix + self.labels[point]},
            python_may_rise=False,
        )

    def place_of(self, trial: Trial) -> int | None:
        result, name = trial.result, axes.package_name(self.axis)
        own = {
            "as_of": result.as_of,
            "python": minor_of(result.python or ""),
            "checkout": result.commit,
        }
        label = own.get(self.axis) or (
            result.sources | result.installed if not self.prefix else result.sources
        ).get(name)
        return self.labels.index(label) if label in self.labels else None


def is_range(axis: str, text: str) -> bool:
    return (
        ".." in text.rpartition("@")[2]
        if text.startswith("git+")
        else not axis.startswith(axes.ENV) and bool(split_range(text))
    )


def _releases(engine: Engine, base: Cell, axis: str, first: str, last: str) -> Scale:
    name = axes.package_name(axis)
    files = engine.supplies.index.files(name, base.case.indexes, fresh=True)
    # A yanked release or a pre-release counts only where it is named.
    named = {as_version(text) for text in (first, last, axes.packages_of(base.axes).get(name, ""))}
    versions = sorted(
        {
            *stable(files, pre=engine.options.pre),
            *(v for f in files if (v := Version(f.version)) in named),
        }
    )
    days: dict[str, str] = {}
    for file in sorted((file for file in files if file.day), key=lambda file: file.day or ""):
        days.setdefault(file.version, file.day or "")
    return Scale(axis, [str(version) for version in within(versions, first, last)], days=days)


def _days(engine: Engine, base: Cell, first: str, last: str) -> Scale:
    def day_of_pins() -> str:
        try:
            day = engine.resolve(
                base, lambda asked: engine.resolver.resolve(with_fields(asked, as_of="release"))
            ).as_of
        except FAULTS:
            day = machine.today()
        return day if day < machine.today() else add_days(day, -_YEARS_BACK)

    words = {"": day_of_pins, "release": day_of_pins, "today": machine.today}
    start, end = (
        words[text]() if text in words else parse_day(text).isoformat()
        for text in (first, last or "today")
    )
    if start > end:
        raise ValueError(f"the range runs backwards, from {start} to {end}.")
    count = (
        dt.date.fromisoformat(min(end, machine.today())) - dt.date.fromisoformat(start)
    ).days + 1
    return Scale("as_of", [add_days(start, number) for number in range(count)])


def _scale(engine: Engine, base: Cell, axis: str, text: str) -> Scale:
    if text.startswith("git+"):
        want = parse_git(text)
        first, _, last = want.revision.partition("..")
        if last.startswith(("-", ".")):
            raise ValueError("write the commits as git+URL@A..B.")
        history = engine.supplies.repositories.history(want.text, first, last)
        return Scale(axis, [commit for commit, _ in history], f"git+{want.text}@", dict(history))
    first, _, last = (part.strip() for part in text.partition(".."))
    if axis == "as_of":
        return _days(engine, base, first.lower(), last.lower())
    if axis == "python":
        first, _, last = axes.clean_value(axis, text).partition("..")
        return Scale(axis, python_range(first, last, WORLD))
    if not axis.startswith(axes.PACKAGES):
        raise ValueError(f"{axis} has no order. Bisect a package, as_of, python or git+URL@A..B.")
    last = "" if last == "latest" else last
    if first or last:
        parse_want(f"{first}..{last}")
    return _releases(engine, base, axis, first, last)


def scale_of(engine: Engine, base: Cell, axis: str, text: str) -> Scale:
    try:
        scale = _scale(engine, base, axis, text)
    except ValueError as error:
        raise BadInput(f"argument {axis}={text}: {error}") from None
    if len(scale.labels) < 2:
        raise BadInput(
            f"{axis}={text} holds {len(scale.labels)} value(s), and a bisect needs two. Widen the range."
        )
    return scale
