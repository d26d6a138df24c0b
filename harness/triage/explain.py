"""`repro explain`: what a failure depends on, found by changing one thing at a time under a held lock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from msgspec.structs import replace as with_fields
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.engine.holding import held_request, resolve_yielding
from harness.engine.planning import WORLD, one_cell
from harness.envs.request import Request
from harness.errors import NoAnswer
from harness.model.axes import PACKAGES, package_name, packages_of
from harness.model.case import Case, Cell
from harness.model.days import add_days
from harness.model.expand import expand
from harness.model.findings import Explanation, Factor
from harness.model.lock import LockedFile, Resolution
from harness.model.wants import as_version
from harness.triage.blame import blame, differences, mix
from harness.triage.cure_search import CureSearch
from harness.triage.starting import Pairs, command_line, failing_cell, passing_cells
from harness.triage.trials import OutOfRuns, Trial, Trials

DAYS_BACK = 3 * 365


@dataclass
class _Line:
    """One axis. Each of its `sides` leads away from the failing value, nearest first."""

    axis: str
    failing: str | None
    sides: list[CureSearch]
    why_none: str = "it has no other release that fits"
    trials: dict[str | None, Trial] = field(default_factory=dict)

    def cure(self) -> str | bool | None:
        """The nearest value that passes, or False."""
        found = [
            (side.nearest_cure, number)
            for number, side in enumerate(self.sides)
            if side.nearest_cure is not None
        ]
        return self.sides[min(found)[1]].values[min(found)[0]] if found else False


class _Explain:
    def __init__(self, trials: Trials, failing: Trial) -> None:
        assert failing.resolution
        self._trials = trials
        self._failing = failing
        self._resolution = failing.resolution
        self._files = {file.name: file for file in failing.resolution.lock.files}

    def _axis_lines(self) -> Iterator[_Line]:
        own = self._failing.cell
        cells = expand(own.case, WORLD)
        for axis in dict.fromkeys(axis for cell in cells for axis in cell.axes):
            others = dict.fromkeys(cell.axes.get(axis) for cell in cells)
            others.pop(own.axes.get(axis), None)
            if others and axis != "as_of" and not axis.startswith(PACKAGES):
                yield _Line(
                    axis,
                    own.axes.get(axis),
                    [CureSearch([value]) for value in self._nearest_first(axis, list(others))],
                )

    def _nearest_first(self, axis: str, values: list[str | None]) -> list[str | None]:
        here = as_version(self._failing.cell.axes.get(axis, "")) if axis == "python" else None
        versions = {value: as_version(value or "") for value in values}
        return sorted(
            values,
            key=lambda value: (
                abs(other.minor - here.minor) if here and (other := versions[value]) else 0
            ),
        )

    def _declared(self) -> dict[str, dict[str, SpecifierSet]]:
        """For each package, what the others ask of it."""
        asked: dict[str, dict[str, SpecifierSet]] = {}
        with self._trials.engine.environment(self._failing.cell, self._resolution.lock) as ready:
            for name in self._files:
                for needed in ready.env.requirements(name):
                    asked.setdefault(canonicalize_name(needed.name), {})[name] = needed.specifier
        return asked

    def _package_line(self, file: LockedFile, asked: dict[str, SpecifierSet]) -> _Line:
        cell, lock, here = self._failing.cell, self._resolution.lock, Version(file.version)
        request, _ = self._trials.engine.request(cell, lock.target)
        files = self._trials.engine.supplies.index.files(file.name, cell.case.indexes)
        wheels = [one for one in files if one.filename.endswith(".whl")]
        days = {Version(one.version): one.day or "9999" for one in files}
        others = [
            v
            for v in request.fit.versions(file.name, wheels or files)
            if v.base_version != here.base_version
        ]
        # A package that pins one of the cell's own exactly moves with it. Any other requirement is kept to.
        is_own = file.name in packages_of(cell.axes)
        limits = {
            by: spec
            for by, spec in asked.items()
            if not (is_own and str(spec).startswith("==")) and here in spec
        }
        allowed = [
            version for version in others if all(version in spec for spec in limits.values())
        ]
        since = add_days(min(days.get(here, "9999"), self._resolution.as_of), -DAYS_BACK)
        older = [version for version in reversed(allowed) if version < here]
        older = [version for version in older if days[version] >= since] or older[:1]
        sides = [
            CureSearch([str(version) for version in side])
            for side in ([v for v in allowed if v > here], older)
            if side
        ]
        line = _Line(PACKAGES + file.name, file.version, sides)
        if others and not allowed:
            line.why_none = (
                f"{', '.join(by for by, spec in limits.items() if spec)} allows no other release"
            )
        return line

    def _package_lines(self) -> list[_Line]:
        asked, own = self._declared(), packages_of(self._failing.cell.axes)
        imported = self._failing.result.imported or tuple(
            own
        )  # a command that is not Python reports no imports
        names = sorted(
            (name for name in imported if name in self._files), key=lambda name: name not in own
        )
        return self._trials.each(
            names, lambda name: self._package_line(self._files[name], asked.get(name, {}))
        )

    def _change(self, axis: str, value: str | None) -> Trial:
        trials, cell, name = self._trials, self._failing.cell, package_name(axis)
        held: dict[str, LockedFile | str] = dict(self._files)
        if is_package := axis.startswith(PACKAGES):
            held[name] = value or ""
        else:
            cell = replace(
                cell, axes={k: v for k, v in (cell.axes | {axis: value}).items() if v is not None}
            )

        cell = replace(cell, python_may_rise=cell.python_may_rise and axis != "python")

        def how(request: Request) -> Resolution:
            if axis == "cuda":  # that axis stands for the framework's build
                held.update({k: v for k, v in request.wants.items() if as_version(v)})
            holding = with_fields(
                held_request(trials.engine.supplies, request, held, {}),
                may_force=self._resolution.forced,
            )
            resolver = trials.engine.resolver
            return (
                resolve_yielding(resolver, holding, [name])
                if is_package
                else resolver.resolve(holding)
            )

        trial = trials.attempt(cell, how)
        if is_package and trial.verdict == "pass":
            moved = [
                change
                for change in differences(self._failing, trial)
                if change.axis != axis and change.before
            ]
            if moved and mix(trials, self._failing, trial, moved).verdict == "pass":
                why = f"it moves {package_name(moved[0].axis)}, which cures the bug by itself"
                trial = replace(
                    trial, result=with_fields(trial.result, verdict="error", reason=why)
                )
        trials.show(replace(trial, cell=replace(cell, axes={axis: value or "null"})))
        return trial

    def _step(self, task: tuple[_Line, CureSearch, int]) -> bool:
        line, side, place = task
        try:
            trial = line.trials[side.values[place]] = self._change(line.axis, side.values[place])
        except OutOfRuns:
            return False
        side.known[place] = trial.evidence
        return True

    def _explore(self, lines: Sequence[_Line]) -> None:
        """In rounds, so that a bound on the runs is spread over all axes. A cure is narrowed down first."""
        while tasks := _tasks(lines):
            narrowing = [task for task in tasks if task[1].nearest_cure is not None]
            if not all(self._trials.each(narrowing or tasks, self._step)):
                return

    def _factor(self, line: _Line, value: str | None) -> Factor:
        moved = differences(self._failing, line.trials[value])
        return Factor(
            line.axis,
            line.failing,
            value,
            tuple(c for c in moved if c.axis != line.axis and c.before and c.after),
        )

    def _joint_factors(self, good: Cell | None) -> list[Factor]:
        trials = self._trials
        passing = (
            trials.show(trials.attempt(good))
            if good
            else next(passing_cells(trials, self._failing), None)
        )
        if passing and passing.verdict != "pass":
            raise NoAnswer(
                f"the cell of --good is `{passing.verdict}`, not `pass`. {passing.result.reason}".strip()
            )
        found = blame(trials, self._failing, passing) if passing else None
        every = (*found.culprits, *found.companions) if found else ()
        return [
            Factor(c.axis, c.before, c.after, tuple(o for o in every if o != c))
            for c in (found.culprits if found else ())
        ]

    def run(self, good: Cell | None) -> Explanation:
        lines = [*self._axis_lines(), *self._package_lines()]
        self._explore(lines)
        factors = [
            self._factor(line, cure) for line in lines if not isinstance(cure := line.cure(), bool)
        ]
        if not factors:
            with suppress(OutOfRuns):
                factors = self._joint_factors(good)
        guilty = {factor.axis for factor in factors}
        untried: dict[str, tuple[str, ...]] = {}
        for line, side, place in _tasks(lines):
            untried[line.axis] = (*untried.get(line.axis, ()), side.values[place] or "null")
        settled = [line for line in lines if line.axis not in guilty and line.axis not in untried]
        cleared = [
            line for line in settled if any(trial.evidence for trial in line.trials.values())
        ]
        silent = [line for line in settled if line not in cleared]
        return Explanation(
            factors=tuple(factors),
            cleared=tuple(line.axis for line in cleared),
            case=self._failing.cell.case.name,
            tried={
                line.axis: {v or "null": t.verdict for v, t in line.trials.items()}
                for line in lines
                if line.trials
            },
            undecided={
                line.axis: next((t.result.reason for t in line.trials.values()), line.why_none)
                for line in silent
            },
            untried=untried,
            pin=_pin(factors),
            runs=self._trials.runs,
            runner=self._failing.result.runner,
            learnt_symptom=str(self._trials.learnt) if self._trials.learnt else None,
        )


def _tasks(lines: Sequence[_Line]) -> list[tuple[_Line, CureSearch, int]]:
    """A side is dropped once another has a cure that it could not beat."""
    tasks = []
    for line in lines:
        best = min(
            (side.nearest_cure for side in line.sides if side.nearest_cure is not None),
            default=None,
        )
        for side in line.sides:
            if (best is None or side.nearest_cure is not None) and (
                place := side.next()
            ) is not None:
                tasks.append((line, side, place))
            elif best and 0 not in side.known:
                tasks.append((line, side, 0))
    return tasks


def _pin(factors: Sequence[Factor]) -> str | None:
    """The cure with the fewest moves, a patch release before a larger step, and an upgrade before a downgrade."""

    def cost(factor: Factor) -> tuple[int, int, bool]:
        old, new = as_version(factor.failing or "") or Version("0"), Version(factor.passing or "0")
        shared = next(
            (at for at, (a, b) in enumerate(zip(old.release, new.release, strict=False)) if a != b),
            9,
        )
        return len(factor.together_with), -shared, new < old

    def is_pin(axis: str, value: str | None) -> bool:
        return axis.startswith(PACKAGES) and bool(as_version(value or ""))

    able = [
        f
        for f in factors
        if is_pin(f.axis, f.passing) and all(is_pin(c.axis, c.after) for c in f.together_with)
    ]
    if not able:
        return None
    best = min(able, key=cost)
    pins = [
        (best.axis, best.passing),
        *((change.axis, change.after) for change in best.together_with),
    ]
    return " ".join(f"{package_name(axis)}=={version}" for axis, version in pins)


def explain(trials: Trials, case: Case, pairs: Pairs, good: Pairs = ()) -> Explanation:
    cell = one_cell(case, pairs)
    replaced = {name for name, _ in good}
    passing = (
        one_cell(case, [*(pair for pair in pairs if pair[0] not in replaced), *good])
        if good
        else None
    )
    found = _Explain(trials, failing_cell(trials, cell)).run(passing)
    return with_fields(
        found, command=command_line("explain", case, pairs, *(f"--good={n}={v}" for n, v in good))
    )
