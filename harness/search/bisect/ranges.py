"""The ordered values that a bisect runs over: releases, days, Pythons or commits."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from packaging.version import Version

from harness.engine.core import FAULTS, Engine
from harness.envs.backend import Variation
from harness.errors import BadInput, Unbuildable
from harness.model.case.axis import Axis
from harness.model.case.conda_spec import parse_conda_spec
from harness.model.case.days import add_days, parse_day
from harness.model.case.definition import Cell
from harness.model.case.expand import python_range, within
from harness.model.case.package_spec import as_version, parse_git, parse_package_spec, split_range
from harness.model.case.pythons import minor_of
from harness.model.case.values import clean_value
from harness.model.results.history import ReleaseHistory
from harness.model.results.lock import Lock, is_pure
from harness.model.results.run import CellResult
from harness.record import Record, replace
from harness.store.repositories import address_of, is_shallow_clone
from harness.system import machine

_DAYS_BACK = 5 * 365  # where an open range of days starts, if no pin dates the cell


class Range(Record, frozen=True, dict=True):
    """The values of one axis that a bisect may try, in order."""

    axis: Axis
    labels: list[str]  # the values, as they are reported
    prefix: str = ""  # turns a label into a value of the axis
    suffix: str = ""
    days: Mapping[str, str] = {}  # by label
    # Releases within its ends that are not among the labels, unless one was named or admitted.
    yanked: tuple[str, ...] = ()
    pre_releases: tuple[str, ...] = ()
    repository: str | None = None  # its address, if the labels are commits
    is_open_below: bool = False  # for releases
    history: ReleaseHistory | None = None  # of a package, even outside the range

    @property
    def is_of_days(self) -> bool:
        return self.axis.key == "as_of"

    @property
    def is_of_releases(self) -> bool:
        return self.axis.is_installable and not self.repository

    @cached_property
    def leaps(self) -> list[int]:
        """The places of the first releases of each series, such as 2.1.0, which bring most bugs."""
        if not self.is_of_releases:
            return []
        series = [(version.major, version.minor) for version in map(Version, self.labels)]
        return [place for place in range(1, len(series)) if series[place] != series[place - 1]]

    def admitting(self, versions: Collection[str]) -> Range:
        """The range with these releases among its labels."""
        if not versions:
            return self
        return replace(self, labels=sorted({*self.labels, *versions}, key=Version))

    def lines(self) -> list[Range]:
        """Each line of history as a range of its own, the newest release's first.

        Only releases have several: a series that is maintained after a later one has begun.
        """
        if not self.history:
            return [self]
        tree = self.history.only({*self.labels, *self.yanked})
        lines = []
        for tip in tree.tips:
            on_it = set(tree.line_to(tip))
            labels = [label for label in self.labels if label in on_it]
            yanked = tuple(version for version in self.yanked if version in on_it)
            lines.append(replace(self, labels=labels, yanked=yanked))
        return lines

    def cell(self, base: Cell, label: str) -> Cell:
        case = base.case
        if self.is_of_days:
            case = replace(case, constraints={})  # they hold on one day only
        value = self.prefix + label + self.suffix
        if self.axis.is_conda:  # each release in the base's variant, such as MKL's
            own = parse_conda_spec(base.axes.get(self.axis.key, "*")).unpinned
            value += own.removeprefix("*")
        cell = base.with_axis(self.axis.key, value)
        return replace(cell, case=case, python_may_rise=False)

    def label_of(self, result: CellResult) -> str | None:
        """The value that a result had on this axis, which may lie outside the range."""
        if self.axis.is_installable:
            return (
                result.sources.get(self.axis.name) if self.prefix else result.release_of(self.axis)
            )
        settings = {
            "as_of": result.as_of,
            "python": minor_of(result.python or ""),
            "checkout": result.commit,
        }
        return settings.get(self.axis.key)


def between(versions: Iterable[str], one: str, other: str) -> tuple[str, ...]:
    """The versions that lie strictly between two, in either order. None do between commits."""
    first, last = as_version(one), as_version(other)
    if first is None or last is None:
        return ()
    low, high = sorted([first, last])
    return tuple(version for version in versions if low < Version(version) < high)


def is_range(name: str, text: str) -> bool:
    if text.startswith("git+"):
        revision = text.rpartition("@")[2]
        return ".." in revision
    return not Axis.parse(name).is_variable and bool(split_range(text))


def read_range(engine: Engine, base: Cell, axis: Axis, text: str) -> Range:
    try:
        found = _parse(engine, base, axis, text)
    except ValueError as error:
        raise BadInput(f"argument {axis.key}={text}: {error}") from None
    if len(found.labels) < 2:
        found = found.admitting(found.yanked)
    if len(found.labels) < 2:
        problem = f"{axis.key}={text} holds {len(found.labels)} value(s), and a bisect needs two"
        raise BadInput(f"{problem}. Widen the range.")
    return found


def _ends(text: str) -> tuple[str, str]:
    first, _, last = text.partition("..")
    return first.strip(), last.strip()


def _parse(engine: Engine, base: Cell, axis: Axis, text: str) -> Range:
    if text.startswith("git+"):
        return _commits(engine, base, axis, text)
    if axis.key == "as_of":
        return Range(axis, _days(engine, base, *_ends(text.lower())))
    if axis.key == "python":
        first, last = _ends(clean_value(axis.key, text))
        return Range(axis, python_range(first, last, engine.world))
    if axis.is_installable:
        return _releases(engine, base, axis, *_ends(text))
    raise ValueError(f"{axis.key} has no order. Bisect a package, as_of, python or git+URL@A..B.")


def _commits(engine: Engine, base: Cell, axis: Axis, text: str) -> Range:
    want = parse_git(text)
    first, last = _ends(want.revision)
    if last.startswith(("-", ".")):
        raise ValueError("write the commits as git+URL@A..B.")
    url = address_of(want, base.case.folder)
    if is_shallow_clone(url):
        raise ValueError("this is a shallow clone. Run `git fetch --unshallow --tags` in it first.")
    try:
        repositories = engine.stage.repositories
        ends = [repositories.release_tag(url, end, axis.name) or end for end in (first, last)]
        days = repositories.history(url, *ends)
    except Unbuildable as error:
        if error.transient:
            raise
        raise ValueError(f"{error}. Write each end as a commit, a branch or a tag.") from None
    if len(days) < 2:
        raise ValueError(
            f"{last or 'HEAD'} has no commit that {first} lacks. Write the older first."
        )
    return Range(
        axis,
        list(days),
        prefix=f"git+{want.text}@",
        suffix=want.fragment,
        days=days,
        repository=url,
    )


def _releases(engine: Engine, base: Cell, axis: Axis, first: str, last: str) -> Range:
    if last == "latest":
        last = ""
    if first or last:
        parse_package_spec(f"{first}..{last}")  # for its errors
    own = base.axes.get(axis.key, "").partition("=")[0]
    named = set(map(as_version, (first, last, own)))

    releases = {release.version: release for release in engine.backend.releases(base.case, axis)}
    labels = []
    yanked = []
    pre_releases = []
    for version in within(list(releases), first, last):
        is_named = version in named
        if version.is_prerelease and not engine.options.pre and not is_named:
            pre_releases.append(str(version))
            continue
        if releases[version].is_yanked:
            yanked.append(str(version))
        if is_named or not releases[version].is_yanked:
            labels.append(str(version))
    days = {str(version): release.day for version, release in releases.items() if release.day}
    return Range(
        axis,
        labels,
        days=days,
        yanked=tuple(yanked),
        pre_releases=tuple(pre_releases),
        is_open_below=not first,
        history=ReleaseHistory(
            days={str(version): release.day or "" for version, release in releases.items()},
            yanked=tuple(str(one.version) for one in releases.values() if one.is_yanked),
        ),
    )


def too_old_to_compile(engine: Engine, base: Cell, values: Range, lock: Lock) -> list[str]:
    """The releases that a bisect passes over.

    Where nobody asked for them, a compiled package's releases before its first fitting wheel.

    Each could take minutes to fail to build. `lock` is the base cell's.
    """
    own = next((file for file in lock.files if file.name == values.axis.name), None)
    is_compiled = own and own.is_indexed_wheel and not is_pure(own.filename)
    may_build = values.axis.name in base.case.build or base.case.tests_install
    if not (values.is_open_below and values.axis.is_package and is_compiled) or may_build:
        return []
    fitting = engine.backend.releases(base.case, values.axis, fitting=lock)
    return [label for label in values.labels if fitting and Version(label) < fitting[0].version]


def _days(engine: Engine, base: Cell, first: str, last: str) -> list[str]:
    start = _day_named(engine, base, first or "release")
    end = _day_named(engine, base, last or "today")
    if start > end:
        raise ValueError(f"the range runs backwards, from {start} to {end}.")
    end = min(end, machine.today())
    span = dt.date.fromisoformat(end) - dt.date.fromisoformat(start)
    return [add_days(start, number) for number in range(span.days + 1)]


def _day_named(engine: Engine, base: Cell, text: str) -> str:
    today = machine.today()
    if text == "today":
        return today
    if text != "release":
        return parse_day(text).isoformat()
    try:
        day = engine.resolve(base, Variation(as_of="release")).as_of
    except FAULTS:
        day = today
    if day < today:
        return day
    return add_days(day, -_DAYS_BACK)
