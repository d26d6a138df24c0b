"""Trying a workaround as it will be typed: one `pip install`, today, in a new environment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from harness.engine.core import FAULTS
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.envs.backend import Variation
from harness.model.answer.definition import Answer, Behaviour, Claim, ClaimKind
from harness.model.answer.record import CaseRecord
from harness.model.answer.results import behaviour_of
from harness.model.case.axis import Axis, conda_of, installables_of
from harness.model.case.definition import Cell
from harness.model.case.expand import name_axes, unpinned
from harness.model.case.package_spec import as_version, parse_package_spec
from harness.model.results.history import ReleaseHistory
from harness.model.results.lock import LockedFile
from harness.model.results.run import Culprit
from harness.model.results.searches import Workaround
from harness.record import replace
from harness.search.bisect.commits import held_in_time

# With one of these, `pip install` alone would not give the cell's environment.
_BEYOND_PIP = {"requirements", "cuda"}
_MOST_TRIED = 4


def try_workaround(trials: Trials, failing: Trial, pins: Mapping[str, str]) -> Workaround | None:
    """Tries the failing cell with some pins, as `pip install` would give it today.

    None unless the install is right and holds nothing yanked. `pins` are values by axis.
    """
    cell = _as_typed(failing, pins)
    if cell is None:
        return None
    trial = trials.attempt(cell, Variation(may_force=()))
    if trial.passes:
        trial = trials.confirm(trial)
    result = trials.to_store(trials.show(trial))
    is_right = behaviour_of(cell.case, result, failing.result) is Behaviour.RIGHT
    if not is_right or _holds_a_yanked_release(trials, trial):
        return None
    packages = installables_of(cell.axes)
    pinned = list(pins)
    in_order = sorted(packages, key=lambda axis: [*pinned, axis.bare_key].index(axis.bare_key))
    requirements = tuple(_requirement(axis, packages[axis]) for axis in in_order)
    return Workaround(requirements, next(iter(pins)), result)


def _as_typed(failing: Trial, pins: Mapping[str, str]) -> Cell | None:
    """The failing cell with these pins. Its subject stays, and its other packages are today's."""
    cell, case = failing.cell, failing.cell.case
    if cell.axes.keys() & _BEYOND_PIP or case.all_indexes or conda_of(cell.axes):
        return None
    values = {axis.key: unpinned(axis, value) for axis, value in installables_of(cell.axes).items()}
    if case.subject_key in values:
        release = failing.result.release_of(Axis.parse(case.subject_key))
        values[case.subject_key] = release or cell.axes[case.subject_key]
    named = name_axes(case, {key: (value,) for key, value in pins.items()})
    values |= {key: value for key, (value,) in named.items() if value}
    if any(parse_package_spec(value).kind in ("path", "git") for value in values.values()):
        return None
    if failing.resolution:
        cell = held_in_time(failing)
    axes = cell.axes | values | {"as_of": "today"}
    return Cell(replace(case, constraints={}), axes, role="workaround")


def _requirement(package: Axis, value: str) -> str:
    spec = parse_package_spec(value)
    versions = {"pin": f"=={spec.text}", "specifier": spec.text}
    return package.label + versions.get(spec.kind, "")


def _holds_a_yanked_release(trials: Trials, trial: Trial) -> bool:
    """Only a pin can bring one in, but that may be any package's pin on another."""

    def is_yanked(file: LockedFile) -> bool:
        releases = trials.engine.backend.releases(trial.cell.case, Axis.for_package(file.name))
        return any(one.is_yanked and one.version == as_version(file.version) for one in releases)

    try:
        return any(trials.each(trial.resolved.lock.files, is_yanked))
    except FAULTS:
        return True  # nobody can vouch for it


def workarounds(
    trials: Trials, failing: Trial, record: CaseRecord, answer: Answer, edges: Sequence[Claim]
) -> Iterator[Workaround]:
    """Those that hold: at most one upgrade and one step back for each package."""
    found = set()
    tried: list[dict[str, str]] = []
    for way, pins in _candidates(record, answer, edges):
        if pins and pins not in tried and way not in found and len(tried) < _MOST_TRIED:
            tried.append(pins)
            if workaround := try_workaround(trials, failing, pins):
                found.add(way)
                yield workaround


def _candidates(
    record: CaseRecord, answer: Answer, edges: Sequence[Claim]
) -> Iterator[tuple[tuple[ClaimKind, str], dict[str, str]]]:
    """Pins, each with the edge that they cross: the newest release, a fix, and then a step back.

    The newest release may need another Python than the reporter has, where the fix does not.
    """
    newest, subject = answer.newest, record.case.subject_key
    if subject and newest and newest.release and newest.behaviour is Behaviour.RIGHT:
        axis = Axis.parse(subject).bare_key
        yield ("fixed", axis), {axis: newest.release}
    latest_first = edges[::-1]
    for claim in sorted(latest_first, key=lambda claim: claim.kind == "broke"):
        yield (claim.kind, claim.axis), _right_side(record, claim)


def _right_side(record: CaseRecord, claim: Claim) -> dict[str, str]:
    """Empty unless an edge's right side is made of releases from PyPI."""
    pins = {}
    for culprit in claim.culprits or [Culprit(claim.axis, claim.before, claim.after)]:
        version = culprit.before if claim.kind == "broke" else culprit.after
        history = record.history_of(culprit.axis)
        if version and history and version in history.yanked:
            further = _further_from_the_bug(history, version, is_older=claim.kind == "broke")
            version = next((one for one in further if one not in history.yanked), None)
        if not (Axis.parse(culprit.axis).is_package and version and as_version(version)):
            return {}
        pins[culprit.axis] = version
    return {} if any(culprit.builds for culprit in claim.culprits) else pins


def _further_from_the_bug(history: ReleaseHistory, version: str, *, is_older: bool) -> list[str]:
    finals = history.only({*history.finals, version})
    if is_older:
        return list(finals.ancestors(version))
    return [one for one in finals.versions if version in finals.ancestors(one)]
