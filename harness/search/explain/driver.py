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
from harness.model.case.axis import Axis
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import expand
from harness.model.case.package_spec import as_version
from harness.model.results.searches import Explanation, Factor
from harness.record import replace
from harness.search.baseline import first_failure, passing_cells
from harness.search.blame import blame
from harness.search.explain.clues import Clues
from harness.search.explain.strategy import Exploration, Moves
from harness.search.explain.suspects import (
    Suspect,
    own_labels,
    suspected_axes,
    suspects_of,
    unimported_suspects,
)

_ALL_DIGITS_SHARED = 9
_MOST_PRIME_SUSPECTS = 5


def explain(
    trials: Trials,
    case: Case,
    pairs: Pairs,
    command: str,
    good: Pairs = (),
    *,
    everything: bool = False,
) -> Explanation:
    """With `everything`, no packages are moved as a group."""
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
                factors.append(
                    Factor(
                        suspect.axis.key, suspect.failing, fixes[0], together_with, suspect.builds
                    )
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
        """The changes that fix the bug, even if only together, found from a cell that passes."""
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
            elif not any(trial.evidence for trial in suspect.trials.values()):
                undecided[key] = _why_undecided(suspect)
            elif suspect.is_in_doubt:
                together.append(key)
            else:
                cleared.append(key)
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
            together=tuple(together),
        )


def _why_undecided(suspect: Suspect) -> str:
    if suspect.is_in_doubt:
        return "its other releases seem to break the script, or to conflict. --all tries them alone"
    return next((trial.reason for trial in suspect.trials.values()), suspect.why_none)


def _as_pins(factor: Factor) -> str | None:
    """A fix as requirements, if it is made of releases alone."""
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
