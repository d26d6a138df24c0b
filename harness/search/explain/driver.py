"""`repro explain`: what a failure depends on. Each fix is confirmed by changing it alone."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from packaging.version import Version

from harness.engine.runs.selection import Pairs, one_cell
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.errors import NoAnswer, OutOfRuns
from harness.model.answer.results import instead_of_right
from harness.model.case.axis import Axis
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import expand
from harness.model.case.package_spec import as_version
from harness.model.results.run import Culprit
from harness.model.results.searches import Explanation, Factor, Workaround
from harness.record import replace
from harness.search.baseline import first_failure, passing_cells
from harness.search.blame import blame, mix
from harness.search.explain.clues import Clues
from harness.search.explain.strategy import Exploration, Moves
from harness.search.explain.suspects import (
    Suspect,
    own_labels,
    suspected_axes,
    suspects_of,
    unimported_suspects,
)
from harness.search.workarounds import try_workaround

_ALL_DIGITS_SHARED = 9
_MOST_PRIME_SUSPECTS = 5
_MOST_PINS_TRIED = 3


def explain(
    trials: Trials,
    case: Case,
    pairs: Pairs,
    command: str,
    good: Pairs = (),
    *,
    everything: bool = False,
) -> Explanation:
    """Moves each suspect away from the failing cell, to see what fixes the bug.

    `good` are the axes of a cell that passes. With `everything`, no packages are moved as a group.
    """
    world = trials.engine.world
    cell = one_cell(case, world, pairs)
    good_cell = None
    if good:
        kept = [(name, text) for name, text in pairs if name not in dict(good)]
        good_cell = one_cell(case, world, [*kept, *good])

    failing = first_failure(trials, cell)
    clues = None if everything or failing.failed_to_install else Clues(trials.engine, failing)
    prime = trials.start(partial(_prime_suspects, failing, clues))  # beside the calibration
    failing = trials.calibrate(failing)
    found = _Explain(trials, failing, clues, prime.future.result()).run(good_cell, command)
    return replace(found, bug_id=case.bug_id)


def _prime_suspects(failing: Trial, clues: Clues | None) -> list[str]:
    """What the failure points at, and then the cell's own packages."""
    everyone = [axis.label for axis in suspected_axes(failing)]
    if not clues or len(everyone) <= _MOST_PRIME_SUSPECTS:
        return everyone
    labels = [*clues.to_the_bug(), *own_labels(failing.cell)]
    return list(dict.fromkeys(labels))[:_MOST_PRIME_SUSPECTS]


class _Explain:
    """One search, from a calibrated failure."""

    def __init__(
        self, trials: Trials, failing: Trial, clues: Clues | None, prime: Sequence[str]
    ) -> None:
        self._trials = trials
        self._failing = failing
        self._suspects = suspects_of(trials, failing)
        self._moves = Moves(trials, failing)
        self._exploration = Exploration(trials, self._moves, clues, prime)

    def run(self, good: Cell | None, command: str) -> Explanation:
        if factors := self._between_two_lists(good):
            self._suspects = []
            return self._findings(factors, command)
        factors = self._explore(self._suspects)
        if not factors:
            with suppress(OutOfRuns):
                factors = self._joint_factors(good)
        is_cut_short = any(suspect.next_step() for suspect in self._suspects)
        if not factors and not is_cut_short and not self._failing.failed_to_install:
            # A package can act without an import: through its data, a library or a program.
            unimported = unimported_suspects(self._trials, self._failing)
            self._suspects += unimported
            factors = self._explore(unimported)
        return self._findings(factors, command)

    def _explore(self, suspects: Sequence[Suspect]) -> list[Factor]:
        """Where attempts are slow, a thorough sweep is made only if there is no answer without."""
        self._exploration.explore(suspects, thorough=self._failing.is_quick)
        doubtful = [suspect for suspect in suspects if suspect.is_in_doubt]
        if doubtful and not self._single_factors():
            for suspect in doubtful:
                suspect.forget_doubts()
            self._exploration.explore(doubtful, thorough=True)
        return self._single_factors()

    def _single_factors(self) -> list[Factor]:
        factors = []
        for suspect in self._suspects:
            if fixes := suspect.fixes():
                moved = self._moves.moved_along(suspect.axis, suspect.trials[fixes[0]])
                together_with = tuple(change for change in moved if change.after)
                itself = Culprit(suspect.axis.key, suspect.failing, fixes[0], suspect.builds)
                factors.append(self._factor(itself, together_with, suspect.trials[fixes[0]]))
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
        """The changes that fix the bug, even if only together, found from a cell that passes."""
        passing = self._passing_trial(good)
        if passing is None:
            return []
        found = blame(self._trials, self._failing, passing)
        if self._failing.resolution and passing.resolution:
            with suppress(OutOfRuns):  # the cell that has these changes, and no others
                passing = mix(
                    self._trials, self._failing, passing, found.culprits + found.companions
                )
        factors = []
        for culprit in found.culprits:
            others = tuple(one for one in found.culprits + found.companions if one != culprit)
            factors.append(self._factor(culprit, others, passing))
        return factors

    def _factor(self, change: Culprit, others: tuple[Culprit, ...], passing: Trial) -> Factor:
        moved = {one.axis: one.after for one in (change, *others)}
        cell = self._trials.to_store(passing, moved)
        instead = instead_of_right(self._failing.cell.case, cell, self._failing.result)
        return Factor(
            change.axis, change.before, change.after, others, change.builds, cell, instead
        )

    def _was_moved_alone(self, suspect: Suspect) -> bool:
        """Whether each value with which it still fails was tried with no other package moved."""
        if not suspect.axis.is_installable:
            return True
        failing = [trial for trial in suspect.trials.values() if trial.shows_bug]
        moved = [one for trial in failing for one in self._moves.moved_along(suspect.axis, trial)]
        return not any(change.after for change in moved)

    def _best_pin(self, factors: Sequence[Factor]) -> tuple[str | None, Workaround | None]:
        """The least change that is right when it is installed today, as requirements."""
        pinnable = [factor for factor in factors if _pins_of(factor) and not factor.instead]
        with suppress(OutOfRuns):
            for factor in sorted(pinnable, key=_cost)[:_MOST_PINS_TRIED]:
                pins = _pins_of(factor)
                if workaround := try_workaround(self._trials, self._failing, pins):
                    return " ".join(workaround.requirements[: len(pins)]), workaround
        return None, None

    def _passing_trial(self, good: Cell | None) -> Trial | None:
        if good is None:
            of_the_matrix = next(passing_cells(self._trials, self._failing), None)
            return of_the_matrix or next(iter(self._moves.passing_groups), None)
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
        together = []
        undecided = {}
        for suspect in self._suspects:
            key = suspect.axis.key
            if suspect.trials:
                tried[key] = {value or "null": one.verdict for value, one in suspect.trials.items()}
            if steps := list(suspect.next_steps()):
                untried[key] = tuple(step.value or "null" for step in steps)
            elif key in guilty:
                continue
            elif not any(trial.shows_bug for trial in suspect.trials.values()):
                undecided[key] = _why_undecided(suspect)
            elif suspect.is_in_doubt or not self._was_moved_alone(suspect):
                together.append(key)
            else:
                cleared.append(key)
        learnt = self._trials.learnt
        pin, workaround = self._best_pin(factors)
        return Explanation(
            factors=tuple(factors),
            cleared=tuple(cleared),
            case=self._failing.cell.case.name,
            tried=tried,
            undecided=undecided,
            untried=untried,
            pin=pin,
            workaround=workaround,
            fails_in=self._trials.to_store(self._failing),
            runs=self._trials.runs,
            runner=self._failing.result.runner,
            learnt_symptom=str(learnt) if learnt else None,
            command=command,
            together=tuple(together),
        )


def _why_undecided(suspect: Suspect) -> str:
    if suspect.is_in_doubt:
        return "its other releases seem to break the script, or to conflict. --all tries them alone"
    return next((trial.reason for trial in suspect.trials.values()), suspect.why_none)


def _pins_of(factor: Factor) -> dict[str, str]:
    """A fix as package values by axis. Empty unless it is made of releases alone."""
    if factor.builds or any(change.builds for change in factor.together_with):
        return {}  # pip keeps what is installed away from a build
    moves = {factor.axis: factor.passing} | {one.axis: one.after for one in factor.together_with}
    pins = {}
    for key, value in moves.items():
        if not (Axis.parse(key).is_package and value and as_version(value)):
            return {}
        # `==2.0` would be content with the failing 2.0+local (PEP 440, "Version matching").
        is_ambiguous = key == factor.axis and (factor.failing or "").startswith(f"{value}+")
        pins[key] = f"==={value}" if is_ambiguous else value
    return pins


def _leading_digits_shared(old: Version, new: Version) -> int:
    for place, (one, other) in enumerate(zip(old.release, new.release, strict=False)):
        if one != other:
            return place
    return _ALL_DIGITS_SHARED


def _cost(factor: Factor) -> tuple[int, int, bool]:
    """The fewest moves; then a patch release before a larger step; then an upgrade."""
    old = as_version(factor.failing or "") or Version("0")
    new = Version(factor.passing or "0")
    return len(factor.together_with), -_leading_digits_shared(old, new), new < old
