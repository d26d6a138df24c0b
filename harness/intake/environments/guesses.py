"""The environments to try an experiment in, the likeliest first."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress

from packaging.version import Version

from harness.errors import OutOfTime, Unbuildable
from harness.intake.environments import conda
from harness.intake.environments.base import UNPINNED, Base, offline_base, public
from harness.intake.environments.conda import CondaMatch
from harness.intake.environments.fingerprint import Fingerprinter
from harness.intake.environments.matcher import Matcher, likeliest, pins_of, span
from harness.intake.environments.releases import Releases
from harness.intake.extract.contents import Reading
from harness.intake.scripts.experiment import Experiment
from harness.intake.services import Services
from harness.model.case.axis import packages_of
from harness.model.case.conda_spec import DEFAULT_CHANNEL
from harness.model.case.days import add_days
from harness.model.case.package_spec import as_version
from harness.model.results.lock import Target
from harness.system import machine

_DAYS_TO_A_HOTFIX = 7
_DAYS_OF_A_YEAR = 365
_OLDER_THAN_THE_DAY = 3  # how many series to go back from a report's day
_OLDER_THAN_TODAY = 30  # and with no day


class Environments:
    """Guesses at the environments to try an experiment in.

    With no `services`, there is only what the report itself says.
    """

    def __init__(self, reading: Reading, services: Services | None) -> None:
        self._reading = reading
        self._services = services
        self._known: dict[object, list[Base]] = {}
        self._matches: dict[object, CondaMatch] = {}

    def of(self, experiment: Experiment, platform: str | None) -> list[Base]:
        """The environments for an experiment, the nearest to the report first."""
        is_install = bool(experiment.symptom and experiment.symptom.install)
        chosen = (*experiment.versions.items(), *experiment.axes.items())
        key = (experiment.packages, chosen, experiment.author == "user", is_install, platform)
        if key not in self._known:
            self._known[key] = self._find(experiment, platform, is_install=is_install)
        return self._known[key]

    def to_compare_with(self, base: Base, installed: Mapping[str, str]) -> Iterator[Base]:
        """Other releases of the subject, on which a script may do otherwise."""
        subject = base.subject
        version = as_version(installed.get(subject or "", ""))
        if not (self._services and subject and version):
            return
        releases = Releases(self._services.index, _target_of(base.platform))
        with suppress(Unbuildable):
            good = map(public, self._reading.other_versions(subject, worked=True))
            others = [one for one in good if releases.has(subject, one, python=None)][:1]
            others += _spread_around(version, releases.days(subject), self._reading.day)
            for other in dict.fromkeys(others):
                yield _of_its_time(base, other, releases, keeps_python=True)

    def _find(
        self, experiment: Experiment, platform: str | None, *, is_install: bool
    ) -> list[Base]:
        first = offline_base(self._reading, experiment.packages, experiment.versions)
        first.platform = platform
        if is_install:  # what was installed before has no part in it
            first.constraints = {}
            first.as_of = first.as_of or "today"
        _take_chosen_axes(first, experiment.axes)
        # The user's own choice of versions is no guess, so there is nothing to improve on.
        is_exact = is_install or (experiment.author == "user" and bool(first.guess))
        has_conda = bool(self._reading.conda) and not is_install and not first.guess
        if self._services is None:
            # Unchecked, only conda-forge's own builds can be counted on.
            if has_conda and DEFAULT_CHANNEL in self._reading.report.text:
                match = CondaMatch(conda.listed(self._reading))
                return [conda.with_conda(first, match, self._reading, releases=None), first]
            return [first]
        services = self._services
        releases = Releases(services.index, _target_of(platform))
        fingerprinter = Fingerprinter(services.store, services.http, services.index)
        try:
            Matcher(releases, fingerprinter, self._reading, first).run(exactly=is_exact)
            others = [] if is_exact else list(_Others(self._reading, releases, first).all())
        except (Unbuildable, OutOfTime) as error:  # it costs the check, and not the case
            first.missing.append(f"a check of the versions against the index: {error}")
            return [first]
        distinct: dict[object, Base] = {}
        in_conda = list(self._in_conda(first, releases, services)) if has_conda else []
        for base in (*in_conda, first, *others):
            distinct.setdefault(base.identity, base)
        return list(distinct.values())

    def _in_conda(self, first: Base, releases: Releases, services: Services) -> Iterator[Base]:
        python = first.python or machine.PYTHON
        key = (releases.target, python)
        try:
            if key not in self._matches:
                self._matches[key] = conda.nearest(
                    self._reading, list(first.packages), services.backend, releases.target, python
                )
        except (Unbuildable, OutOfTime) as error:
            first.missing.append(f"the reporter's conda packages: {error}")
            return
        if self._matches[key].values:
            yield conda.with_conda(first, self._matches[key], self._reading, releases)


def _target_of(platform: str | None) -> Target:
    if platform is None or platform == machine.PLATFORM:
        return machine.host()
    return Target(platform, "x86_64", "2.28")


def _of_its_time(first: Base, version: str, releases: Releases, *, keeps_python: bool) -> Base:
    """A release of the subject, among the packages and the Python of its time."""
    subject = first.subject
    assert subject
    uploaded = releases.day(subject, version)
    python = first.python
    if not (keeps_python and python and releases.has(subject, version, python)):
        python = releases.python_for({subject: version}, day=None)
    return Base(
        platform=first.platform,
        python=python,
        as_of=uploaded and min(add_days(uploaded, 1), machine.today()),
        packages=dict.fromkeys(first.packages, UNPINNED) | {subject: version},
        inferred=first.inferred,
        differs=[] if first.conda else first.differs,
        missing=first.missing,
    )


def _spread_around(version: Version, days: Mapping[Version, str], day: str | None) -> list[str]:
    """The release of a year later, the newest, the one before, and that of a year before.

    A near release comes first, since a far one has also changed much that is no bug.
    """
    finals = [one for one in days if not one.is_prerelease]
    newer = [one for one in finals if one > version]
    older = [one for one in finals if one < version]
    released = days.get(version) or machine.today()
    a_year_later = add_days(max(released, day or ""), _DAYS_OF_A_YEAR)
    a_year_before = add_days(released, -_DAYS_OF_A_YEAR)
    near = [one for one in newer if days[one] <= a_year_later]
    far = [one for one in older if days[one] <= a_year_before] or older[:1]
    return [str(some[-1]) for some in (near, newer, older, far) if some]


def _take_chosen_axes(base: Base, axes: Mapping[str, str]) -> None:
    """Lays what a script's author chose over what the report says."""
    before = base.identity
    packages = {name: one for name, one in packages_of(axes).items() if one != UNPINNED}
    if "as_of" in axes or any(base.packages.get(name) != one for name, one in packages.items()):
        base.constraints = {}
        base.comments.pop("as_of", None)
    if "python" in axes:
        base.comments.pop("python", None)
    base.packages |= packages
    base.python = axes.get("python", base.python)
    if as_of := axes.get("as_of"):
        base.as_of = {"today": machine.today(), "release": None}.get(as_of, as_of)
    if packages or base.identity != before:
        base.guess = "as the script's author chose"


class _Others:
    """Guesses at what else the reporter may have had."""

    def __init__(self, reading: Reading, releases: Releases, first: Base) -> None:
        self._reading = reading
        self._releases = releases
        self._first = first

    def all(self) -> Iterator[Base]:
        yield from self._fitting_the_traceback()
        if subject := self._first.subject:
            yield from self._also_named(subject)
            yield from self._on_other_days()
            yield from self._around_the_day(subject)

    def _fitting_the_traceback(self) -> Iterator[Base]:
        for name, fitting in self._first.inferred.items():
            if name in self._first.packages and self._first.packages[name] not in fitting:
                base = self._copy(f"with the {name} that the traceback fits")
                base.packages[name] = likeliest(self._releases, self._first, name)
                base.comments[name] = f"inferred: the traceback fits {span(fitting)}"
                yield base

    def _also_named(self, subject: str) -> Iterator[Base]:
        """The report's other failing versions, and the releases around one that is none."""
        python = self._first.python
        for version in map(public, self._reading.other_versions(subject, worked=False)):
            if self._releases.has(subject, version, python):
                yield self._with_release(version, "another version that the report names")
        stated = as_version(self._reading.packages.get(subject, ""))
        if stated and not self._releases.has(subject, public(str(stated)), python=None):
            for neighbour in self._releases.around(subject, stated, python):
                yield self._with_release(str(neighbour), "a release next to the reported version")

    def _on_other_days(self) -> Iterator[Base]:
        """A dependency that the report does not list may be newer or older than we took it."""
        if not pins_of(self._first.packages):
            return
        if self._reading.day:
            base = self._copy("the reported versions, with the dependencies of their own time")
            base.as_of = "release"
        else:
            base = self._copy("the reported versions, with today's dependencies")
            base.as_of = machine.today()
        base.constraints = {}
        base.comments.pop("as_of", None)
        yield base

    def _around_the_day(self, subject: str) -> Iterator[Base]:
        days = self._releases.days(subject)
        day = self._reading.day
        existing = [version for version in days if days[version] <= (day or machine.today())]
        out = [version for version in existing if not version.is_prerelease]
        if day and out:
            if self._first.packages[subject] != UNPINNED:
                yield self._with_release(str(out[-1]), "the newest release on the report's day")
            # A fix may have come out between the report and the end of its day.
            for version in out[-2::-1]:
                if days[out[-1]] == day and days[version] >= add_days(day, -_DAYS_TO_A_HOTFIX):
                    yield self._with_release(str(version), "the release before that day's")
            # Many reports are about the main branch, which lies between these.
            if existing[-1].is_prerelease:
                yield self._with_release(str(existing[-1]), "the pre-release of the report's day")
            newer = [version for version in days if version > existing[-1]]
            of_next_series = [one for one in newer if one.release[:2] != out[-1].release[:2]]
            for version in (*newer[:1], *of_next_series[:1]):
                yield self._with_release(str(version), "the first release after the report")
        if subject not in self._reading.packages:
            most = _OLDER_THAN_THE_DAY if day else _OLDER_THAN_TODAY
            for version in _last_of_each_series(out)[1 : most + 1]:
                yield self._with_release(str(version), "an older release")

    def _with_release(self, version: str, guess: str) -> Base:
        keeps_python = bool(self._reading.value("python"))
        base = _of_its_time(self._first, version, self._releases, keeps_python=keeps_python)
        base.guess = guess
        return base

    def _copy(self, guess: str) -> Base:
        base = copy.deepcopy(self._first)
        base.guess = guess
        return base


def _last_of_each_series(versions: list[Version]) -> list[Version]:
    """Newest first."""
    by_series = itertools.groupby(reversed(versions), lambda version: version.release[:2])
    return [next(series) for _, series in by_series]
