"""Trying cells for a search: each distinct attempt once, remembered across searches, and repeated for a flaky bug."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from msgspec.structs import replace as with_fields

from harness.engine.core import FAULTS, Engine
from harness.engine.events import Doing, Done, Note
from harness.envs.request import Request
from harness.errors import HarnessError
from harness.model.case import Case, Cell
from harness.model.lock import Resolution, digest
from harness.model.result import CellResult, Verdict
from harness.model.symptom import Symptom, learn
from harness.system import stopping
from harness.system.once import Once
from harness.triage.flakiness import Rate
from harness.workspace.runs import Runs

T = TypeVar("T")
R = TypeVar("R")
How = Callable[[Request], Resolution]
QUICK_SECONDS = 5
QUICK_ATTEMPTS = 6
RATE_ATTEMPTS = 20


class OutOfRuns(HarnessError):
    """The search has used all the runs that it was allowed."""


@dataclass(frozen=True)
class Trial:
    """A cell as it was tried. With no `resolution` it could not be resolved."""

    cell: Cell
    resolution: Resolution | None
    result: CellResult

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.result.verdict == "flaky" else self.result.verdict

    @property
    def evidence(self) -> bool | None:
        return {"fail": True, "pass": False}.get(self.verdict)

    @property
    def is_quick(self) -> bool:
        return all(attempt.seconds < QUICK_SECONDS for attempt in self.result.attempts)

    @property
    def worth_repeating(self) -> int:
        """How many attempts to spend on seeing whether its verdict is steady."""
        return QUICK_ATTEMPTS if self.is_quick else 2


class Trials:
    """`runs` counts the distinct cells that this search has had to run, rather than remember."""

    def __init__(
        self, engine: Engine, pool: ThreadPoolExecutor, runs: Runs | None, most_runs: int | None
    ) -> None:
        self.engine = engine
        self.pool = pool
        self.rate = Rate(1, 1)
        self.learnt: Symptom | None = None
        self.runs = 0
        self._most_runs = most_runs
        self._samples: Once[CellResult] = Once()
        self._counting = threading.Lock()
        recent = itertools.islice(runs.newest_first(), 5) if runs else ()
        self._stored = {
            result.key: result for _, run in recent for result in run.cells if result.key
        }

    def note(self, text: str) -> None:
        self.engine.tell(Note(text))

    def with_symptom(self, case: Case) -> Case:
        return replace(case, symptoms=(self.learnt,)) if self.learnt and not case.symptoms else case

    def _sample(
        self, cell: Cell, resolution: Resolution, number: int, *, remember: bool = True
    ) -> CellResult:
        engine = self.engine
        key = engine.key(cell, resolution.lock)
        name = digest(key, number)

        def run() -> CellResult:
            known = engine.store.recall("results", name, CellResult) or (
                self._stored.get(key) if not number else None
            )
            if known and remember:
                return known
            with self._counting:
                if not number and self._most_runs is not None and self.runs >= self._most_runs:
                    raise OutOfRuns("out of runs")
                self.runs += not number
            result = engine.run(cell, resolution).result
            if result.key and remember:
                engine.store.remember("results", name, result)
            return result

        return self._samples.get(name, run)

    def attempt(
        self,
        cell: Cell,
        how: How | Resolution | None = None,
        *,
        least: int = 1,
        remember: bool = True,
    ) -> Trial:
        """One failure is enough. A pass takes as many clean attempts as the rate asks, and at least `least`."""
        cell, resolution = replace(cell, case=self.with_symptom(cell.case)), None
        try:
            self.engine.admit(cell)
            resolution = how if isinstance(how, Resolution) else self.engine.resolve(cell, how)
            needed, clean = max(least, self.rate.repeats), 0
            for number in range(2 * needed):
                result = self._sample(cell, resolution, number, remember=remember)
                clean += sum(attempt.outcome == "pass" for attempt in result.attempts)
                if (
                    result.verdict in ("fail", "flaky")
                    or clean >= needed
                    or (not clean and number >= min(needed - 1, 2))
                ):
                    break
            if result.verdict == "pass" and clean < self.rate.repeats:
                result = with_fields(
                    result, verdict="error", reason=f"only {clean} clean attempts among errors"
                )
        except FAULTS as error:
            result = self.engine.failed(cell, error, resolution).result
        finally:
            self.engine.tell(Doing(cell, ""))
        return Trial(cell, resolution, result)

    def show(self, trial: Trial) -> Trial:
        self.engine.tell(Done(with_fields(trial.result, axes=trial.cell.shown)))
        return trial

    def calibrate(self, failing: Trial) -> Trial:
        """Learns the symptom if the case has none, and measures how often the failing cell fails."""
        if not failing.cell.case.symptoms:
            self.learnt = learn(
                next(attempt for attempt in failing.result.attempts if attempt.outcome == "fail")
            )
            self.note(
                f"the case has no symptom, so this one is learnt from the failing cell: {self.learnt}"
            )
        cell, resolution = (
            replace(failing.cell, case=self.with_symptom(failing.cell.case)),
            failing.resolution,
        )
        assert resolution

        def measure(attempts: int) -> Rate:
            samples = range(-(-attempts // self.engine.repeats(cell)))
            results = self.each(samples, lambda number: self._sample(cell, resolution, number))
            outcomes = [
                attempt.outcome
                for result in results
                for attempt in result.attempts
                if attempt.outcome != "error"
            ]
            return Rate(
                max(1, outcomes.count("fail")), max(1, len(outcomes) + ("fail" not in outcomes))
            )

        self.rate = measure(RATE_ATTEMPTS if self.rate.is_flaky else failing.worth_repeating)
        if self.rate.is_flaky:
            self.rate = rate = measure(RATE_ATTEMPTS)
            self.note(
                f"the bug is flaky: {rate.failures} of {rate.attempts} attempts fail, "
                f"so a pass takes {rate.repeats} clean ones"
            )
        self.engine.tell(Doing(cell, ""))
        return replace(failing, cell=cell)

    def each(self, items: Iterable[T], work: Callable[[T], R]) -> list[R]:
        return list(self.pool.map(work, items))

    def first(self, holds: Callable[[T], bool]) -> Callable[[Sequence[T]], T | None]:
        """For the minimiser: tries as many candidates at once as there are cores."""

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
    engine: Engine, runs: Runs | None = None, most_runs: int | None = None
) -> Iterator[Trials]:
    with stopping.threads(engine.jobs + 1) as pool:
        yield Trials(engine, pool, runs, most_runs)
        stopping.flag.set()  # a probe that was started ahead is no longer needed
        try:
            pool.shutdown(cancel_futures=True)
        finally:
            stopping.flag.clear()
