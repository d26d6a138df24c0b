"""`repro explain`: what a failure depends on. Each cure is confirmed by changing it alone."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace
from packaging.version import Version

from harness.engine.planning import Pairs, one_cell
from harness.engine.trial import Trial
from harness.engine.trials import OutOfRuns, Trials
from harness.errors import NoAnswer
from harness.model.axis import Axis
from harness.model.case import Case, Cell
from harness.model.expand import expand
from harness.model.findings import Explanation, Factor
from harness.model.wants import as_version
from harness.triage.blame import blame
from harness.triage.clues import Clues
from harness.triage.exploring import Exploration
from harness.triage.leads import Lead, leads_of, own_labels, suspects, unimported_leads
from harness.triage.moves import Moves
from harness.triage.starting import first_failure, passing_cells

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
    prime = trials.pool.submit(_prime_suspects, failing, clues)  # beside the calibration
    failing = trials.calibrate(failing)
    found = _Explain(trials, failing, clues, prime.result()).run(good_cell, command)
    return replace(found, question=case.question)


def _prime_suspects(failing: Trial, clues: Clues | None) -> list[str]:
    """What the failure points at, and then the cell's own packages."""
    everyone = [axis.label for axis in suspects(failing)]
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
        self._leads = leads_of(trials, failing)
        self._moves = Moves(trials, failing)
        self._exploration = Exploration(trials, self._moves, clues, prime)

    def run(self, good: Cell | None, command: str) -> Explanation:
        if factors := self._between_two_lists(good):
            self._leads = []
            return self._findings(factors, command)
        factors = self._explore(self._leads)
        if not factors:
            with suppress(OutOfRuns):
                factors = self._joint_factors(good)
        is_cut_short = any(lead.next_step() for lead in self._leads)
        if not factors and not is_cut_short and not self._failing.failed_to_install:
            # A package can act without an import: through its data, a library or a program.
            unimported = unimported_leads(self._trials, self._failing)
            self._leads += unimported
            factors = self._explore(unimported)
        return self._findings(factors, command)

    def _explore(self, leads: Sequence[Lead]) -> list[Factor]:
        """Where attempts are slow, a thorough sweep is made only if there is no answer without."""
        self._exploration.explore(leads, thorough=self._failing.is_quick)
        doubtful = [lead for lead in leads if lead.is_in_doubt]
        if doubtful and not self._single_factors():
            for lead in doubtful:
                lead.forget_doubts()
            self._exploration.explore(doubtful, thorough=True)
        return self._single_factors()

    def _single_factors(self) -> list[Factor]:
        factors = []
        for lead in self._leads:
            if cures := lead.cures():
                moved = self._moves.moved_along(lead.axis, lead.trials[cures[0]])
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
        for lead in self._leads:
            key = lead.axis.key
            if lead.trials:
                tried[key] = {value or "null": one.verdict for value, one in lead.trials.items()}
            if steps := list(lead.next_steps()):
                untried[key] = tuple(step.value or "null" for step in steps)
            elif key in guilty:
                continue
            elif not any(trial.evidence for trial in lead.trials.values()):
                undecided[key] = _why_undecided(lead)
            elif lead.is_in_doubt:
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


def _why_undecided(lead: Lead) -> str:
    if lead.is_in_doubt:
        return "its other releases seem to break the script, or to conflict. --all tries them alone"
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
