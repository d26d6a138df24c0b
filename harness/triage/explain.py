"""`repro explain`: what a failure depends on, found by changing one thing at a time."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from msgspec.structs import replace as with_fields
from packaging.version import Version

from harness.engine.planning import Pairs, one_cell
from harness.engine.trials import Inconclusive, OutOfRuns, Trial, Trials
from harness.errors import NoAnswer
from harness.model.axis import Axis
from harness.model.case import Case, Cell
from harness.model.expand import expand
from harness.model.findings import Explanation, Factor
from harness.model.result import Culprit
from harness.model.wants import as_version
from harness.triage.blame import blame, differences, mix, with_release, with_setting, with_tool
from harness.triage.leads import Lead, Step, leads_of, unimported_leads
from harness.triage.starting import failing_cell, passing_cells

_ALL_DIGITS_SHARED = 9


def explain(
    trials: Trials, case: Case, pairs: Pairs, command: str, good: Pairs = ()
) -> Explanation:
    world = trials.engine.world
    cell = one_cell(case, world, pairs)
    good_cell = None
    if good:
        kept = [(name, text) for name, text in pairs if name not in dict(good)]
        good_cell = one_cell(case, world, [*kept, *good])
    found = _Explain(trials, failing_cell(trials, cell)).run(good_cell, command)
    return with_fields(found, question=case.question)


class _Explain:
    def __init__(self, trials: Trials, failing: Trial) -> None:
        self._trials = trials
        self._failing = failing
        self._leads = leads_of(trials, failing)

    def run(self, good: Cell | None, command: str) -> Explanation:
        if factors := self._between_two_lists(good):
            self._leads = []
            return self._findings(factors, command)
        self._explore()
        factors = self._single_factors()
        if not factors:
            with suppress(OutOfRuns):
                factors = self._joint_factors(good)
        if not factors and not self._next_steps() and not self._failing.failed_to_install:
            # A package can act without an import: through its data, a library or a program.
            self._leads += unimported_leads(self._trials, self._failing)
            self._explore()
            factors = self._single_factors()
        return self._findings(factors, command)

    def _next_steps(self) -> list[Step]:
        return [step for lead in self._leads for step in lead.next_steps()]

    def _explore(self) -> None:
        """In rounds, so that a bound on the runs is spread over all axes."""
        while steps := self._next_steps():
            narrowing_a_cure = [step for step in steps if step.side.nearest_cure is not None]
            if not all(self._trials.each(narrowing_a_cure or steps, self._take)):
                return
            if not self._next_steps():
                self._trials.each(self._leads, self._confirm_cure)

    def _confirm_cure(self, lead: Lead) -> None:
        """Repeats the cure that would be reported, since one clean attempt may have been luck."""
        for side in lead.sides:
            while (place := side.nearest_cure) is not None:
                value = side.values[place]
                once = lead.trials[value]
                again = self._trials.attempt(once.cell, once.resolved, least=once.worth_repeating)
                if again.passes:
                    break
                self._record(Step(lead, side, place), again)

    def _take(self, step: Step) -> bool:
        """False once the runs are used up."""
        axis = step.lead.axis
        try:
            if builds := step.lead.builds:
                trial = with_tool(self._trials, self._failing, builds, axis, step.value or "")
            elif axis.is_installable:
                trial = self._with_release(axis, step.value or "")
            else:
                trial = with_setting(self._trials, self._failing, axis, step.value)
        except OutOfRuns:
            return False
        self._record(step, trial)
        return True

    def _record(self, step: Step, trial: Trial) -> None:
        shown = replace(trial.cell, axes={step.lead.axis.key: step.value or "null"})
        self._trials.show(replace(trial, cell=shown))
        step.lead.trials[step.value] = trial
        step.side.known[step.place] = trial.evidence

    def _with_release(self, axis: Axis, version: str) -> Trial:
        trial = with_release(self._trials, self._failing, axis, version)
        if not trial.passes:
            return trial
        moved = self._moved_along(axis, trial)
        if moved and mix(self._trials, self._failing, trial, moved).passes:
            name = Axis.parse(moved[0].axis).label
            why = Inconclusive(f"it moves {name}, which cures the bug by itself")
            return replace(trial, inconclusive=why)
        return trial

    def _moved_along(self, axis: Axis, trial: Trial) -> list[Culprit]:
        """What else the failing cell had, and this trial has otherwise or not at all."""
        if self._failing.resolution is None:
            return []
        changes = differences(self._failing, trial)
        return [change for change in changes if change.axis != axis.key and change.before]

    def _single_factors(self) -> list[Factor]:
        factors = []
        for lead in self._leads:
            if cures := lead.cures():
                moved = self._moved_along(lead.axis, lead.trials[cures[0]])
                together_with = tuple(change for change in moved if change.after)
                factors.append(
                    Factor(lead.axis.key, lead.failing, cures[0], together_with, lead.builds)
                )
        return factors

    def _between_two_lists(self, good: Cell | None) -> list[Factor]:
        """Where another `requirements` file passes, the question is what differs in it."""
        own = self._failing.cell
        cells = [good] if good else expand(own.case, self._trials.engine.world)
        if all(cell.axes.get("requirements") == own.axes.get("requirements") for cell in cells):
            return []
        with suppress(OutOfRuns):
            return self._joint_factors(good)
        return []

    def _joint_factors(self, good: Cell | None) -> list[Factor]:
        """The changes that cure the bug, even if only together, found from a cell that passes."""
        passing = self._passing_trial(good)
        if passing is None:
            return []
        found = blame(self._trials, self._failing, passing)
        factors = []
        for culprit in found.culprits:
            others = tuple(one for one in found.culprits + found.companions if one != culprit)
            factors.append(
                Factor(culprit.axis, culprit.before, culprit.after, others, culprit.builds)
            )
        return factors

    def _passing_trial(self, good: Cell | None) -> Trial | None:
        if good is None:
            return next(passing_cells(self._trials, self._failing), None)
        trial = self._trials.show(self._trials.attempt(good))
        if not trial.passes:
            problem = f"the cell of --good is `{trial.verdict}`, not `pass`. {trial.reason}"
            raise NoAnswer(problem.strip())
        return trial

    def _findings(self, factors: Sequence[Factor], command: str) -> Explanation:
        guilty = {factor.axis for factor in factors}
        tried: dict[str, dict[str, str]] = {}
        untried = {}
        cleared = []
        undecided = {}
        for lead in self._leads:
            key = lead.axis.key
            if lead.trials:
                tried[key] = {value or "null": one.verdict for value, one in lead.trials.items()}
            if steps := list(lead.next_steps()):
                untried[key] = tuple(step.value or "null" for step in steps)
            elif key in guilty:
                continue
            elif any(trial.evidence for trial in lead.trials.values()):
                cleared.append(key)
            else:
                undecided[key] = _why_undecided(lead)
        learnt = self._trials.learnt
        return Explanation(
            factors=tuple(factors),
            cleared=tuple(cleared),
            case=self._failing.cell.case.name,
            tried=tried,
            undecided=undecided,
            untried=untried,
            pin=_best_pin(factors),
            runs=self._trials.runs,
            runner=self._failing.result.runner,
            learnt_symptom=str(learnt) if learnt else None,
            command=command,
        )


def _why_undecided(lead: Lead) -> str:
    return next((trial.reason for trial in lead.trials.values()), lead.why_none)


def _as_pins(factor: Factor) -> str | None:
    """A cure as requirements, if it is made of releases alone."""
    if factor.builds or any(change.builds for change in factor.together_with):
        return None  # pip keeps what is installed away from a build
    moves = [(factor.axis, factor.passing)]
    moves += [(change.axis, change.after) for change in factor.together_with]
    pins = []
    for key, value in moves:
        axis = Axis.parse(key)
        if not axis.is_package or not as_version(value or ""):
            return None
        # `==2.0` would be content with the failing 2.0+local (PEP 440, "Version matching").
        is_ambiguous = key == factor.axis and (factor.failing or "").startswith(f"{value}+")
        operator = "===" if is_ambiguous else "=="
        pins.append(f"{axis.name}{operator}{value}")
    return " ".join(pins)


def _leading_digits_shared(old: Version, new: Version) -> int:
    for place, (one, other) in enumerate(zip(old.release, new.release, strict=False)):
        if one != other:
            return place
    return _ALL_DIGITS_SHARED


def _best_pin(factors: Sequence[Factor]) -> str | None:
    """The fewest moves; then a patch release before a larger step; then an upgrade."""

    def cost(factor: Factor) -> tuple[int, int, bool]:
        old = as_version(factor.failing or "") or Version("0")
        new = Version(factor.passing or "0")
        return len(factor.together_with), -_leading_digits_shared(old, new), new < old

    pinnable = list(filter(_as_pins, factors))
    if not pinnable:
        return None
    return _as_pins(min(pinnable, key=cost))
