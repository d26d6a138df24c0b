"""Trying cells for a search: each attempt once, remembered, and repeated for a flaky bug."""

from __future__ import annotations

import copy
import itertools
import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Generic, TypeVar

from harness.engine.core import FAULTS, Engine, Finished
from harness.engine.events import Doing, Done, Note
from harness.engine.runs.history import RECENT_RUNS
from harness.engine.trials.trial import FAILING, USUAL, Inconclusive, Trial
from harness.envs.backend import AS_TYPED, Variation
from harness.errors import OutOfRuns
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import name_axes
from harness.model.case.symptom import SAME_OUTPUT, Symptom, learn
from harness.model.results.flakiness import Rate
from harness.model.results.lock import Resolution, digest
from harness.model.results.run import Attempt, CellResult
from harness.model.results.verdict import TOLERATED_ERRORS, reason_for, verdict_of
from harness.record import Record, replace
from harness.system import cancellation
from harness.system.once import Once
from harness.workspace.stored.runs import Runs

T = TypeVar("T")
R = TypeVar("R")
RunCell = Callable[[Cell, Resolution], Finished]

_OF_OUTPUTS = {"fail": "same output", "pass": "other output"}
_RATE_ATTEMPTS = 20
_MOST_ERRORS_IN_A_ROW = 3


def why_stopped(search: Callable[[], None]) -> str | None:
    """Runs a search. None if it came to its end."""
    try:
        search()
    except OutOfRuns:
        return "budget"
    except KeyboardInterrupt:
        return "interrupted"
    return None


class Started(Record, Generic[R], frozen=True):
    """Work in the background."""

    future: Future[R]
    cancel: Callable[[], None]


def _is_reusable(result: CellResult) -> bool:
    """False where the machine, the runner or the network had a part in it."""
    has_problem = any(attempt.problem for attempt in result.attempts)
    return bool(result.key) and not result.transient and not has_problem


def _recent_results(runs: Runs | None) -> dict[str, CellResult]:
    """The newest result for each result key, but for those that a night could not confirm."""
    results: dict[str, CellResult] = {}
    if not runs:
        return results
    for _, run in itertools.islice(runs.newest_first(), RECENT_RUNS):
        flukes = run.flukes
        for result in run.cells:
            if result.key and _is_reusable(result) and result.id not in flukes:
                results.setdefault(result.key, result)
    return results


def _symptom_of(failure: Attempt) -> Symptom:
    """The closest symptom that this very attempt shows."""
    symptom = learn(failure)
    if failure.exception and failure.exception.origin and symptom.exception:
        # An exception in a thread or a child need not be what made the script fail. Alone, it
        # would also match a run that prints the same traceback and succeeds.
        symptom = replace(symptom, exit_code=failure.exit_code)
    if symptom.matches(failure, seen=()):
        return symptom
    return replace(symptom, message=None)


def _without_repeated_details(attempts: Iterable[Attempt]) -> tuple[Attempt, ...]:
    """The first attempt of each outcome stands for the others. A search keeps no logs."""
    kept: list[Attempt] = []
    for attempt in attempts:
        if any(earlier.outcome == attempt.outcome for earlier in kept):
            kept.append(
                Attempt(attempt.exit_code, seconds=attempt.seconds, outcome=attempt.outcome)
            )
        else:
            kept.append(replace(attempt, log=None, memory=()))
    return tuple(kept)


class _OneOff(Exception):
    """Carries a result past `Once`, which would keep it."""

    def __init__(self, result: CellResult) -> None:
        self.result = result


class Trials:
    """Runs cells for a search, and remembers their results."""

    def __init__(
        self,
        engine: Engine,
        pool: ThreadPoolExecutor,
        runs: Runs | None,
        most_runs: int | None,
        run: RunCell | None = None,
    ) -> None:
        self.engine = engine
        self._run = run or engine.run
        self._pool = pool
        self.rate = Rate(1, 1)
        self.learnt: Symptom | None = None
        self.patience = USUAL  # with a pass that a claim will rest on
        self._keys_run: set[str] = set()
        self._most_runs = most_runs
        self._samples: Once[CellResult] = Once()
        self._by_key: dict[str, dict[int, CellResult]] = {}  # each cell's samples, by number
        self._counting = threading.Lock()
        self._recent = _recent_results(runs)
        self._judge: Callable[[CellResult], CellResult] = lambda result: result
        self.kept: dict[str, bytes] = {}  # the outputs of the cells that it ran, by their hashes

    def judging(self, judge: Callable[[CellResult], CellResult]) -> Trials:
        """Trials with the same memory, for a symptom that only a comparison of results shows."""
        other = copy.copy(self)
        other._judge, other._by_key, other.rate = judge, {}, Rate(1, 1)
        return other

    @property
    def runs(self) -> int:
        """The distinct cells that had to be run, rather than remembered."""
        return len(self._keys_run)

    def stored_passes(self, case: Case) -> list[CellResult]:
        """A case's passing cells in recent runs.

        From recent runs. The case may have changed since, so they are hints and no evidence.
        """
        results = self._recent.values()
        return [one for one in results if one.case == case.name and one.verdict == "pass"]

    def note(self, text: str) -> None:
        self.engine.tell(Note(text))

    def show(self, trial: Trial) -> Trial:
        result = replace(trial.result, axes=trial.cell.shown, surprise=False)
        no_evidence = trial.reason if trial.inconclusive else ""
        is_of_outputs = SAME_OUTPUT in trial.cell.case.symptoms
        word = _OF_OUTPUTS.get(trial.verdict, "") if is_of_outputs else ""
        self.engine.tell(Done(result, no_evidence, word))
        return trial

    def attempt(
        self,
        cell: Cell,
        packages: Variation | Resolution = AS_TYPED,
        *,
        least: int = 1,
        remember: bool = True,
    ) -> Trial:
        """Tries a cell, with its packages as typed, varied or locked.

        One failure is enough. A pass takes `least` clean attempts, or more for a flaky bug.
        """
        cell = replace(cell, case=self._with_symptom(cell.case))
        trial = self._attempt(cell, packages, least, remember)
        if trial.met_a_fault:  # it may be gone already, and would leave a hole in the answer
            trial = self._attempt(cell, packages, least, remember)
        return trial

    def attempt_with_log(self, cell: Cell) -> tuple[Trial, bytes]:
        """Runs a cell once, for what it prints. Nothing is remembered."""
        resolution = None
        try:
            resolution = self.engine.resolve(cell)
            finished = self._run(cell, resolution)
        except FAULTS as fault:
            finished = self.engine.failed(cell, fault, resolution)
        finally:
            self.engine.tell(Doing(cell, ""))
        return Trial(cell, resolution, finished.result), b"".join(finished.logs)

    def prepare(self, cell: Cell) -> None:
        """Builds a cell's environment, and runs nothing in it."""
        try:
            with self.engine.install(cell, self.engine.resolve(cell).lock):
                pass
        finally:
            self.engine.tell(Doing(cell, ""))

    def _attempt(
        self, cell: Cell, packages: Variation | Resolution, least: int, remember: bool
    ) -> Trial:
        cancellation.check()
        resolution = None
        try:
            self.engine.capabilities.require(cell)
            if isinstance(packages, Resolution):
                resolution = packages
            else:
                resolution = self.engine.resolve(cell, packages)
            return self._repeat(cell, resolution, max(least, self.rate.repeats), remember)
        except FAULTS as fault:
            return Trial(cell, resolution, self.engine.failed(cell, fault, resolution).result)
        finally:
            self.engine.tell(Doing(cell, ""))

    def _with_symptom(self, case: Case) -> Case:
        if self.learnt and not case.symptoms:
            return replace(case, symptoms=(self.learnt,))
        return case

    def _repeat(self, cell: Cell, resolution: Resolution, needed: int, remember: bool) -> Trial:
        outcomes: Counter[str] = Counter()
        for number in range(2 * needed):
            result = self._sample(cell, resolution, number, remember=remember)
            outcomes.update(attempt.outcome for attempt in result.attempts)
            clean = outcomes["pass"]
            is_hopeless = not clean and number + 1 >= min(needed, _MOST_ERRORS_IN_A_ROW)
            if result.verdict in FAILING or clean >= needed or is_hopeless:
                break
        # The last result speaks only of its own attempts, so all are weighed here.
        has_many_errors = outcomes["error"] > TOLERATED_ERRORS * outcomes.total()
        if result.verdict == "pass" and (has_many_errors or clean < needed):
            too_few = Inconclusive(f"only {clean} of {outcomes.total()} attempts were clean")
            return Trial(cell, resolution, result, too_few)
        return Trial(cell, resolution, result)

    def _sample(
        self, cell: Cell, resolution: Resolution, number: int, *, remember: bool = True
    ) -> CellResult:
        """One of a cell's numbered results. The first may come from a recent run."""
        store = self.engine.store
        key = self.engine.key(cell, resolution)
        name = digest(key, number)
        is_first = number == 0

        def recall_or_run() -> CellResult:
            known = store.recall("results", name, CellResult)
            if not known and is_first:
                known = self._recent.get(key)
            if known and remember and _is_reusable(known) and not known.kept_hashes:
                return known
            if is_first:
                self._count_a_run(key)
            finished = self._run(cell, resolution)
            result = finished.result
            self.kept |= finished.kept
            if not _is_reusable(result):
                raise _OneOff(result)
            if remember:  # under its own key, which its downloads or a worker may have changed
                store.remember("results", digest(result.key, number), result)
            return result

        try:
            result = self._judge(self._samples.get(name, recall_or_run))
        except _OneOff as one_off:
            return one_off.result
        self._by_key.setdefault(result.key or key, {})[number] = result
        return result

    def to_store(self, trial: Trial, moved: Mapping[str, str | None] | None = None) -> CellResult:
        """A trial's result with the attempts of all its repeats, for an answer to cite.

        `moved` are the axes that a search changed in the lock, and not in the cell.
        """
        cell, result = trial.cell, trial.result
        for key, (value,) in name_axes(
            cell.case, {k: (v,) for k, v in (moved or {}).items()}
        ).items():
            if value is not None or key in cell.axes:
                cell = cell.with_axis(key, value)
        result = replace(result, axes=cell.shown, role=cell.role, expected=None, surprise=False)
        if trial.resolution:  # a remembered result may be another day's, with the same lock
            result = replace(result, as_of=trial.resolution.as_of)
        if trial.inconclusive:
            return replace(result, verdict=trial.verdict, reason=trial.reason, attempts=())
        samples = dict(self._by_key.get(result.key or "", {})).values() or [result]
        attempts = [attempt for sample in samples for attempt in sample.attempts]
        if attempts and verdict_of(attempts) == "flaky":
            reason = reason_for(attempts, cell.case.symptoms)
            result = replace(result, verdict="flaky", reason=reason)
        return replace(result, attempts=_without_repeated_details(attempts))

    def _count_a_run(self, key: str) -> None:
        with self._counting:
            is_spent = self._most_runs is not None and self.runs >= self._most_runs
            if is_spent and key not in self._keys_run:
                raise OutOfRuns("out of runs")
            self._keys_run.add(key)

    def calibrate(self, failing: Trial) -> Trial:
        """Learns the symptom if the case has none, and measures how often this cell fails."""
        if failing.failed_to_install:
            return failing
        if not failing.cell.case.symptoms:
            self._learn_from(failing.result)
        cell = replace(failing.cell, case=self._with_symptom(failing.cell.case))
        failing = replace(failing, cell=cell)

        if not self.rate.is_flaky:
            self.rate = self._measure(failing, failing.worth_repeating)
        if self.rate.is_flaky:
            self.rate = rate = self._measure(failing, _RATE_ATTEMPTS)
        if self.rate.is_flaky:
            seen = f"{rate.failures} of {rate.attempts} attempts fail"
            self.note(f"the bug is flaky: {seen}, so a pass takes {rate.repeats} clean ones")
        self.engine.tell(Doing(cell, ""))
        return failing

    def repeat(self, failing: Trial) -> None:
        """Makes the attempts that `calibrate` will ask for, one after another."""
        if failing.resolution and not failing.failed_to_install:
            for number in range(
                math.ceil(failing.worth_repeating / self.engine.repeats(failing.cell))
            ):
                self._sample(failing.cell, failing.resolution, number)

    def suspect_flakiness(self) -> None:
        """Makes the next `calibrate` measure the rate in full."""
        if not self.rate.is_flaky:
            self.rate = Rate(1, 2)

    def confirm(self, passed: Trial) -> Trial:
        """Repeats a pass, on all cores, since one clean attempt may have been luck."""
        least = passed.repeats_within(self.patience)
        with suppress(*FAULTS):  # the attempt below meets the fault again, and reports it
            self.samples_of(passed, least)
        return self.attempt(passed.cell, passed.resolved, least=least)

    def _learn_from(self, result: CellResult) -> None:
        self.learnt = _symptom_of(result.first_failure)
        why = "the case has no symptom, so this one is learnt from the failing cell"
        self.note(f"{why}: {self.learnt}")

    def samples_of(self, trial: Trial, attempts: int) -> list[CellResult]:
        def sample(number: int) -> CellResult:
            return self._sample(trial.cell, trial.resolved, number)

        samples = math.ceil(attempts / self.engine.repeats(trial.cell))
        return self.each(range(samples), sample)

    def _measure(self, failing: Trial, attempts: int) -> Rate:
        outcomes: Counter[str] = Counter()
        for result in self.samples_of(failing, attempts):
            outcomes.update(attempt.outcome for attempt in result.attempts)
        failures = max(1, outcomes["fail"])  # the one that was seen before counts
        return Rate(failures, failures + outcomes["pass"])

    def start(self, work: Callable[[], R]) -> Started[R]:
        """Does some work in the background, under the calling thread's deadline."""
        flag = cancellation.child()

        def under_its_own_flag() -> R:
            with flag.applied():
                cancellation.check()
                return work()

        return Started(self._pool.submit(under_its_own_flag), flag.cancel)

    def each(self, items: Iterable[T], work: Callable[[T], R]) -> list[R]:
        """Does the work for all items, on all cores."""
        started = [self.start(partial(work, item)) for item in items]
        try:
            return [one.future.result() for one in started]
        finally:
            for one in started:
                one.cancel()

    def ahead(self, items: Iterable[T], work: Callable[[T], R], width: int) -> Iterator[R]:
        """The results in order, for a caller who may stop early. So many are under way at once."""
        started: deque[Started[R]] = deque()
        try:
            for item in items:
                started.append(self.start(partial(work, item)))
                if len(started) >= width:
                    yield started[0].future.result()
                    started.popleft()
            while started:
                yield started[0].future.result()
                started.popleft()
        finally:
            for one in started:
                one.cancel()

    def first(self, holds: Callable[[T], bool]) -> Callable[[Sequence[T]], T | None]:
        """A function for `ddmin`: it finds the first candidate that holds, on all cores."""

        def find(candidates: Sequence[T]) -> T | None:
            for start in range(0, len(candidates), self.engine.jobs):
                batch = candidates[start : start + self.engine.jobs]
                for candidate, held in zip(batch, self.each(batch, holds), strict=True):
                    if held:
                        return candidate
            return None

        return find


@contextmanager
def trying(
    engine: Engine,
    runs: Runs | None = None,
    most_runs: int | None = None,
    run: RunCell | None = None,
) -> Iterator[Trials]:
    """Trials for the block.

    Recent `runs` lend their results, `most_runs` limits new ones, and `run` runs them elsewhere.
    """
    probes = cancellation.child()
    with probes.applied(), probes.threads(engine.jobs + 1) as pool:
        yield Trials(engine, pool, runs, most_runs, run)
        probes.cancel()  # a probe that was started ahead is no longer needed
