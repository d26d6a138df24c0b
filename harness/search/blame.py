"""Which of the differences between two cells flips the verdict: found by mixing their locks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Inconclusive, Trial
from harness.envs.backend import Variation
from harness.model.case.axis import Axes, Axis, package_key
from harness.model.case.expand import name_axes
from harness.model.results.lock import CondaFile, Lock, LockedFile
from harness.model.results.run import Culprit
from harness.record import Record, replace
from harness.search.ddmin import ddmin
from harness.system.once import Once

Differences = tuple[Culprit, ...]

# These axes are no cause themselves.
PICKING_PACKAGES = ("as_of", "requirements")


class Blame(Record, frozen=True):
    """The differences between two cells that flip the verdict."""

    culprits: Differences
    # These had to move for the culprits to be installable, and were not seen to matter themselves.
    companions: Differences = ()


def locked_files(trial: Trial) -> dict[str, LockedFile | CondaFile]:
    """The packages of a trial's lock, by axis key."""
    return trial.resolved.lock.by_axis


def _without_packages(axes: Axes) -> dict[str, str]:
    return {key: value for key, value in axes.items() if not Axis.parse(key).is_installable}


def _conditions(trial: Trial) -> dict[str, str]:
    """A cell's settings, and all that is installed in it."""
    conditions = _without_packages(trial.cell.axes)
    for key in PICKING_PACKAGES:
        conditions.pop(key, None)
    for key, file in locked_files(trial).items():
        conditions[key] = file.label
    return conditions


def differences(before: Trial, after: Trial) -> list[Culprit]:
    if not (before.resolution and after.resolution):
        return _changes(before.cell.shown, after.cell.shown)
    old = _conditions(before)
    new = _conditions(after)
    if old["python"] == new["python"]:  # what one value stands for can move too
        old["python"] = before.result.python or ""
        new["python"] = after.result.python or ""
    return [*_changes(old, new), *_tool_changes(before.resolution.lock, after.resolution.lock)]


def _changes(old: Axes, new: Axes) -> list[Culprit]:
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    return [Culprit(key, old.get(key), new.get(key)) for key in changed]


def _tool_changes(before: Lock, after: Lock) -> Iterator[Culprit]:
    """A tool that only one side has comes with the source that asks for it."""
    for package, old in before.build_tools.items():
        new = after.build_tools.get(package, {})
        for tool, version in old.items():
            if new.get(tool, version) != version:
                yield Culprit(package_key(tool), version, new[tool], builds=package)


def with_setting(trials: Trials, trial: Trial, axis: Axis, value: str | None) -> Trial:
    """Tries a cell with another value of one axis, and the same packages as far as it has any."""
    variation = Variation(changed=axis.key)
    if trial.resolution:
        variation = replace(variation, held=locked_files(trial), may_force=trial.resolution.forced)
    return trials.attempt(trial.cell.with_axis(axis.key, value), variation)


def with_tool(trials: Trials, trial: Trial, builds: str, tool: Axis, version: str) -> Trial:
    """Tries a cell with another release of a tool that one of its packages is built with."""
    tools = trial.resolved.lock.build_tools[builds] | {tool.name: version}
    variation = Variation(
        held=locked_files(trial), build_tools={builds: tools}, may_force=trial.resolved.forced
    )
    moved = trials.attempt(trial.cell, variation)
    if moved.resolution and moved.resolution.lock.build_tools[builds].get(tool.name) != version:
        return replace(moved, inconclusive=Inconclusive(f"{builds} rules out that release"))
    return moved


def with_release(trials: Trials, trial: Trial, package: Axis, version: str) -> Trial:
    """Tries a cell with another release of one package. The rest move only if they must."""
    if trial.resolution is None:
        (key,) = name_axes(trial.cell.case, {package.key: ()})
        return with_setting(trials, trial, Axis.parse(key), version)
    variation = other_versions(trial, {package.key: version})
    return trials.attempt(trial.cell, replace(variation, changed=package.key))


def other_versions(trial: Trial, versions: Mapping[str, str]) -> Variation:
    """A trial's own files, but for these versions, by axis key."""
    files = locked_files(trial)
    held: dict[str, LockedFile | CondaFile | str] = {**files, **versions}
    for key, version in versions.items():
        if key in files and files[key].version.startswith(f"{version}+"):
            held[key] = f"==={version}"  # 2.0 would be content with 2.0+local
    return Variation(held=held, may_force=trial.resolved.forced)


def mix(trials: Trials, before: Trial, after: Trial, taken: Collection[Culprit]) -> Trial:
    """Tries `before` with these differences from `after`. The packages may forbid the mixture."""
    axes = dict(before.cell.axes)
    files = locked_files(before)
    files_after = locked_files(after)
    tools = after.resolved.lock.build_tools
    for package, old_tools in before.resolved.lock.build_tools.items():
        tools[package] = tools.get(package, {}) | old_tools
    for culprit in taken:
        if culprit.builds and culprit.after:
            tools[culprit.builds][Axis.parse(culprit.axis).name] = culprit.after
    keys = [culprit.axis for culprit in taken if not culprit.builds]
    for key in keys:
        if not Axis.parse(key).is_installable:
            axes.pop(key, None)
            if key in after.cell.axes:
                axes[key] = after.cell.axes[key]
        elif key in files_after:
            files[key] = files_after[key]
        else:
            del files[key]

    old, new = before.resolved, after.resolved
    interpreter = None
    if axes["platform"] == before.cell.axes["platform"]:
        interpreter = (new if "python" in keys else old).lock.interpreter
    versions = old.lock.versions | new.lock.versions
    variation = Variation(
        held=files,
        spare={package_key(name): version for name, version in versions.items()},
        may_force=tuple(sorted({*old.forced, *new.forced})),
        build_tools=tools,
        interpreter=interpreter,
    )
    trial = trials.attempt(replace(before.cell, axes=axes), variation)

    shown = _without_packages(axes) | {culprit.axis: culprit.after or "null" for culprit in taken}
    trials.show(replace(trial, cell=replace(trial.cell, axes=shown)))
    return trial


def blame(trials: Trials, before: Trial, after: Trial, suspect: str | None = None) -> Blame:
    """The smallest set of differences that gives `before` the verdict of `after`.

    The axis `suspect` is tried alone first.
    """
    changes = differences(before, after)
    tried: Once[Trial] = Once()

    def mixed(taken: Differences) -> Trial:
        return tried.get(taken, lambda: mix(trials, before, after, taken))

    def flips(taken: Differences) -> bool:
        return mixed(taken).verdict == after.verdict

    has_locks_to_mix = before.resolution and after.resolution
    if len(changes) <= 1 or not has_locks_to_mix:
        return Blame(tuple(changes))
    alone = tuple(change for change in changes if change.axis == suspect and not change.builds)
    if alone and flips(alone):
        return Blame(alone)
    smallest = ddmin(changes, trials.first(flips))
    if len(smallest) == 1:
        return Blame(smallest)

    culprits = []
    companions = []
    for change in smallest:
        others = tuple(other for other in smallest if other != change)
        if mixed(others).verdict == before.verdict:
            culprits.append(change)
        else:
            companions.append(change)
    if not culprits:  # none can move alone, so none can be cleared
        return Blame(smallest)
    return Blame(tuple(culprits), tuple(companions))
