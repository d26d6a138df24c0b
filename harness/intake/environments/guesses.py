"""The environments to try an experiment in, the likeliest first."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator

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
from harness.model.case.conda_spec import DEFAULT_CHANNEL
from harness.model.case.days import add_days
from harness.model.case.package_spec import as_version
from harness.model.results.lock import Target
from harness.system import machine

_DAYS_TO_A_HOTFIX = 7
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
        key = (experiment.packages, tuple(experiment.versions.items()), is_install, platform)
        if key not in self._known:
            self._known[key] = self._find(experiment, platform, is_install=is_install)
        return self._known[key]

    def _find(
        self, experiment: Experiment, platform: str | None, *, is_install: bool
    ) -> list[Base]:
        first = offline_base(self._reading, experiment.packages, experiment.versions)
        first.platform = platform
        if is_install:  # what was installed before has no part in it
            first.constraints = {}
            first.as_of = first.as_of or "today"
        has_conda = bool(self._reading.conda) and not is_install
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
            Matcher(releases, fingerprinter, self._reading, first).run(exactly=is_install)
            others = [] if is_install else list(_Others(self._reading, releases, first).all())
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
        """A release of the subject, among the packages and the Python of its time."""
        base = self._copy(guess)
        subject = base.subject
        assert subject
        base.packages = dict.fromkeys(base.packages, UNPINNED) | {subject: version}
        base.constraints = {}
        base.comments = {}
        uploaded = self._releases.day(subject, version)
        base.as_of = uploaded and min(add_days(uploaded, 1), machine.today())
        has_own_python = self._reading.value("python") and self._releases.has(
            subject, version, base.python
        )
        if not has_own_python:
            base.python = self._releases.python_for({subject: version}, day=None)
        return base

    def _copy(self, guess: str) -> Base:
        base = copy.deepcopy(self._first)
        base.guess = guess
        return base


def _last_of_each_series(versions: list[Version]) -> list[Version]:
    """Newest first."""
    by_series = itertools.groupby(reversed(versions), lambda version: version.release[:2])
    return [next(series) for _, series in by_series]
