"""Which of the differences between two cells flips the verdict: found by mixing their locks."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from msgspec.structs import replace as with_fields

from harness.engine.holding import held_request
from harness.envs.request import Request
from harness.model.axes import PACKAGES, package_name
from harness.model.lock import LockedFile, Resolution
from harness.model.result import Culprit
from harness.system.once import Once
from harness.triage.minimise import minimise
from harness.triage.trials import Trial, Trials


@dataclass(frozen=True)
class Blame:
    """`companions` had to move for the culprits to be installable, and were not seen to matter themselves."""

    culprits: tuple[Culprit, ...]
    companions: tuple[Culprit, ...] = ()


def _files(trial: Trial) -> dict[str, LockedFile]:
    assert trial.resolution
    return {file.name: file for file in trial.resolution.lock.files}


def _settings(trial: Trial) -> dict[str, str]:
    return {
        axis: value
        for axis, value in trial.cell.axes.items()
        if axis != "as_of" and not axis.startswith(PACKAGES)
    }


def differences(before: Trial, after: Trial) -> list[Culprit]:
    """The axes and the installed packages in which two cells differ. The day is no cause: it only picks packages."""
    old, new = _settings(before), _settings(after)
    if old["python"] == new["python"]:  # what one value stands for can move too
        old["python"], new["python"] = before.result.python or "", after.result.python or ""
    for side, trial in ((old, before), (new, after)):
        side |= {PACKAGES + name: file.label for name, file in _files(trial).items()}
    return [
        Culprit(axis, old.get(axis), new.get(axis))
        for axis in old | new
        if old.get(axis) != new.get(axis)
    ]


def mix(trials: Trials, before: Trial, after: Trial, taken: Collection[Culprit]) -> Trial:
    """`before`, with these differences taken from `after`. A mixture that the packages forbid is `unbuildable`."""
    assert before.resolution and after.resolution
    axes, files, theirs = dict(before.cell.axes), _files(before), _files(after)
    interpreter = before.resolution.lock.interpreter
    for culprit in taken:
        if not culprit.axis.startswith(PACKAGES):
            axes.pop(culprit.axis, None)
            axes |= {axis: value for axis, value in after.cell.axes.items() if axis == culprit.axis}
            interpreter = (
                after.resolution.lock.interpreter if culprit.axis == "python" else interpreter
            )
        elif (name := package_name(culprit.axis)) in theirs:
            files[name] = theirs[name]
        else:
            del files[name]
    spare = before.resolution.lock.versions | after.resolution.lock.versions
    forced = tuple(sorted({*before.resolution.forced, *after.resolution.forced}))
    same_system = axes["platform"] == before.cell.axes["platform"]

    def how(request: Request) -> Resolution:
        held = held_request(trials.engine.supplies, request, files, spare)
        held = with_fields(
            held, may_force=forced, interpreter=interpreter if same_system else request.interpreter
        )
        return trials.engine.resolver.resolve(held)

    trial = trials.attempt(replace(before.cell, axes=axes), how)
    shown = {axis: value for axis, value in axes.items() if not axis.startswith(PACKAGES)}
    trials.show(
        replace(
            trial, cell=replace(trial.cell, axes=shown | {c.axis: c.after or "null" for c in taken})
        )
    )
    return trial


def blame(trials: Trials, before: Trial, after: Trial, suspect: str | None = None) -> Blame:
    """The smallest set of differences that gives `before` the verdict of `after`. `suspect` is tried alone first."""
    changes = differences(before, after)
    tried: Once[Trial] = Once()

    def mixed(taken: tuple[Culprit, ...]) -> Trial:
        return tried.get(taken, lambda: mix(trials, before, after, taken))

    def flips(taken: tuple[Culprit, ...]) -> bool:
        return mixed(taken).verdict == after.verdict

    alone = tuple(change for change in changes if change.axis == suspect)
    if len(changes) <= 1 or (alone and flips(alone)):
        return Blame(alone or tuple(changes))
    smallest = minimise(changes, trials.first(flips))
    if len(smallest) == 1:
        return Blame(smallest)
    without = {
        change: mixed(tuple(other for other in smallest if other != change)) for change in smallest
    }
    culprits = [change for change in smallest if without[change].verdict == before.verdict]
    culprits = culprits or list(smallest)  # none can move alone, so none can be cleared
    return Blame(tuple(culprits), tuple(change for change in smallest if change not in culprits))
