"""One run, from its cells to its folder under `reports/runs/`."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed

from msgspec.structs import replace

from harness.engine import history
from harness.engine.batch import Executor, Work, run_here
from harness.engine.core import Engine, Finished
from harness.engine.events import Done, Note, Planned
from harness.engine.history import Earlier
from harness.engine.planning import shard
from harness.errors import BadInput, Interrupted
from harness.model.case import Cell
from harness.model.lock import Resolution, digest
from harness.model.result import CellResult, Run
from harness.model.verdict import is_surprise
from harness.system import machine
from harness.workspace.runs import Runs, StoredRun

RECENT_RUNS = 5
SEARCHED_RUNS = 100


@dataclass(frozen=True)
class Terms:
    """How to run. `budget` is in seconds. `held` and `commits` come from `replay`."""

    strict: bool = False
    resume: bool = False
    changed: bool = False
    nightly: bool = False
    shard: tuple[int, int] | None = None
    budget: float | None = None
    held: Mapping[str, Resolution] = field(default_factory=dict)
    commits: Mapping[str, str] = field(default_factory=dict)


def replay(stored: StoredRun, terms: Terms) -> tuple[list[Cell], Terms]:
    """The cells of a stored run, with its own copies of their cases, and terms that hold them at their locks."""
    run = stored.read()
    cases = {name: stored.case(name) for name in dict.fromkeys(result.case for result in run.cells)}
    for result in run.cells:
        if len(result.attempts) > cases[result.case].repeat:
            cases[result.case] = changed(cases[result.case], repeat=len(result.attempts))
    locks = {name: stored.lock(name) for name in {result.lock for result in run.cells} if name}
    held = {
        r.id: Resolution(locks[r.lock], r.as_of or "", r.notes, r.forced)
        for r in run.cells
        if r.lock
    }
    commits = {result.id: result.commit for result in run.cells if result.commit}
    cells = [
        Cell(cases[result.case], result.axes, result.block, result.role) for result in run.cells
    ]
    return cells, changed(terms, held=held, commits=commits)


class Session:
    def __init__(self, engine: Engine, runs: Runs, cells: Sequence[Cell], terms: Terms) -> None:
        self._engine = engine
        self._runs = runs
        self._terms = terms
        self._plan = digest(sorted(cell.id for cell in cells))
        self._numbers = {cell.id: number for number, cell in enumerate(cells)}
        self._cells = shard(cells, *terms.shard) if terms.shard else list(cells)
        self._results: dict[str, CellResult] = {}
        self._earlier: dict[str, Earlier] = {}

    def _open(self) -> tuple[StoredRun, Run]:
        for stored, run in self._runs.newest_first() if self._terms.resume else ():
            if (
                not run.finished
                and (run.plan, run.shard) == (self._plan, self._terms.shard)
                and stored.claim()
            ):
                run = stored.read()
                self._results = {result.id: result for result in run.cells}
                self._engine.tell(
                    Note(
                        f"resuming {run.id}: {len(run.cells)} of {len(self._cells)} cells are done"
                    )
                )
                return stored, run
        return self._runs.create()

    def _in_order(self) -> list[Cell]:
        """Under a budget, new and least recently run cells first; else the longest first."""
        for earlier in self._earlier.values():
            self._engine.slots.expect(
                earlier.result.case,
                max((a.peak_memory_mb for a in earlier.result.attempts), default=0),
            )
        known = self._earlier
        if self._terms.budget is not None:
            return sorted(
                self._cells, key=lambda cell: known[cell.id].measured_in if cell.id in known else ""
            )
        return sorted(
            self._cells,
            key=lambda cell: -round(known[cell.id].seconds) if cell.id in known else -1e9,
        )

    def _judged(self, cell: Cell, result: CellResult) -> CellResult:
        expected = cell.case.expected(result)
        surprise = is_surprise(result.verdict, expected, strict=self._terms.strict)
        place = {"role": cell.role, "block": cell.block, "number": self._numbers[cell.id]}
        return replace(result, expected=expected, surprise=surprise, **place)

    def _deliver(self, cell: Cell, finished: Finished) -> None:
        result = self._stored.add(self._judged(cell, finished.result), finished.lock, finished.logs)
        self._results[cell.id] = result
        self._engine.tell(Done(result))

    def _reuse(self, cell: Cell, key: str) -> bool:
        if (kept := self._results.get(cell.id)) and kept.key == key:
            self._results[cell.id] = self._judged(cell, kept)
            self._engine.tell(Done(self._results[cell.id]))
            return True
        earlier = self._earlier.get(cell.id)
        if not (self._terms.changed and earlier and earlier.result.key == key):
            return False
        try:
            finished = earlier.finished()
        except BadInput:  # its lock file is gone
            return False
        self._deliver(
            cell,
            changed(finished, result=replace(finished.result, carried_from=earlier.measured_in)),
        )
        return True

    def _keys(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for result in (
            *self._results.values(),
            *(one.result for one in self._earlier.values() if self._terms.changed),
        ):
            if result.key:
                keys.setdefault(result.id, []).append(result.key)
        return keys

    def run(self, execute: Executor = run_here) -> tuple[StoredRun, Run]:
        """Ctrl-C gives the unfinished run, with every cell that was done."""
        terms, cases = self._terms, {cell.case.name: cell.case for cell in self._cells}
        deadline = None if terms.budget is None else time.monotonic() + terms.budget
        depth = SEARCHED_RUNS if terms.changed or deadline else RECENT_RUNS
        self._earlier = history.recall(self._runs, {cell.id for cell in self._cells}, depth)
        self._engine.store.open()  # an unusable store stops the run before anything is written
        self._stored, run = self._open()
        summaries = {name: case.summary for name, case in cases.items()}
        run = replace(
            run,
            plan=self._plan,
            machine=machine.kind(),
            cases=summaries,
            shard=terms.shard,
            nightly=terms.nightly,
        )
        finished = False
        try:
            self._stored.begin(run, cases.values())
            self._engine.tell(Planned(tuple(self._cells)))
            work = Work(
                self._in_order(),
                self._deliver,
                self._reuse,
                self._keys(),
                terms.held,
                terms.commits,
                deadline,
            )
            execute(self._engine, work)
            finished = True
        except (KeyboardInterrupt, Interrupted):
            pass
        finally:
            results = tuple(
                self._results[cell.id] for cell in self._cells if cell.id in self._results
            )
            run = replace(run, finished=finished, cells=results)
            self._stored.end(run)
        return self._stored, run
