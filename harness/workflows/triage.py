"""`repro triage`, once there is a case: its run and its searches, each in its share of the time."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.engine.core import Engine
from harness.engine.events import Note
from harness.engine.options import RunOptions
from harness.engine.runs.batch import run_here
from harness.engine.runs.replay import Plan
from harness.engine.runs.session import Session
from harness.engine.trials.runner import Trials, trying
from harness.errors import BadInput, HarnessError, Interrupted, OutOfTime
from harness.model.case.axis import Axis
from harness.model.case.definition import Case
from harness.model.case.expand import expand
from harness.model.results.run import CellResult
from harness.model.results.searches import Bisection
from harness.search.bisect.driver import bisect
from harness.search.explain.driver import explain
from harness.search.shrink.driver import shrink
from harness.system import cancellation
from harness.system.cancellation import Deadline
from harness.workspace.root import Workspace
from harness.workspace.stored.runs import Runs

# Of the time that is left when the step begins.
_SHARE_FOR_THE_RUN = 0.5
_SHARE_FOR_A_BISECT = 0.6
_SHARE_FOR_SHRINKING = 0.5
_SHARE_FOR_EXPLAINING = 0.7


@contextmanager
def ending_at(deadline: float, engine: Engine, runs: Runs | None = None) -> Iterator[Trials]:
    with Deadline(deadline - time.monotonic()).enforced(), trying(engine, runs) as trials:
        yield trials


class Steps:
    """`command_of` gives the command that repeats a search, from its verb and its axes."""

    def __init__(
        self,
        engine: Engine,
        workspace: Workspace,
        case: Case,
        deadline: float,
        command_of: Callable[..., str],
    ) -> None:
        self._engine = engine
        self._workspace = workspace
        self._case = case
        self._deadline = deadline
        self._command_of = command_of
        self._bisections: dict[str, Bisection] = {}  # by range
        self._number = 1  # the import was the first step
        self.is_reproduced = False
        self.unfinished: list[str] = []

    def take_all(self) -> None:
        """What a reply needs most comes first."""
        base = self._run()
        self.is_reproduced = base is not None
        if base is None:
            return
        self._bisect("which releases broke it and fixed it", f"{self._case.subject_key}=..")
        if not self._has_edge("broke") and (days := self._days_of_dependencies(base)):
            self._bisect("whether a dependency broke it", days)
        self._shrink()
        if not self._has_edge("broke") and not self._has_edge("fixed"):
            for key in self._explain()[:1]:
                self._bisect(f"which releases of {Axis.parse(key).label} matter", f"{key}=..")
        for axes, found in list(self._bisections.items()):
            if any("=git+.@" in edge.next_command for edge in found.edges):
                self._bisect("the guilty commit", axes, commits=True)

    def _has_edge(self, change: str) -> bool:
        edges = [edge for found in self._bisections.values() for edge in found.edges]
        return any(edge.change == change for edge in edges)

    def _days_of_dependencies(self, base: CellResult) -> str | None:
        """From the subject's own day, when it presumably worked, to the report's."""
        subject = self._case.subject or ""
        if not base.as_of or set(base.imported) <= {subject}:
            return None
        return f"as_of=release..{base.as_of}"

    @contextmanager
    def _step(self, what: str, share: float) -> Iterator[Trials]:
        """A step that fails or is cut short leaves the others their time."""
        self._number += 1
        now = time.monotonic()
        left = max(0.0, self._deadline - now)
        self._engine.tell(Note(f"{self._number}. {what} ({left:.0f} s left)"))
        end = now + left * share
        try:
            with ending_at(end, self._engine, self._workspace.runs) as trials:
                yield trials
        except (OutOfTime, Interrupted):
            if time.monotonic() < end:  # the caller has cancelled
                raise
            self.unfinished.append(what)
        except HarnessError as error:
            is_moot = isinstance(error, BadInput)  # such as a range with one release
            self._engine.tell(Note(f"{'left out' if is_moot else 'no answer'}: {error}"))

    def _run(self) -> CellResult | None:
        """The base cell, if it fails."""
        what = "how each of the case's environments behaves"
        cells = expand(self._case, self._engine.world)
        with self._step(what, _SHARE_FOR_THE_RUN):
            session = Session(self._engine, self._workspace.runs, Plan(cells), RunOptions())
            _, run = session.run(run_here)
        if not run.finished:
            if cancellation.seconds_left():  # a run takes Ctrl-C in silence
                raise KeyboardInterrupt
            self.unfinished.append(what)
        failing = [one for one in run.cells if one.verdict in ("fail", "flaky")]
        return next((one for one in failing if one.id == cells[0].id), None)

    def _bisect(self, what: str, axes: str, *, commits: bool = False) -> None:
        """With `commits` it is asked again, and the probes that it remembers cost nothing."""
        if self._case.subject is None:
            return
        name, _, text = axes.partition("=")
        command = self._command_of("bisect", axes)
        with self._step(what, 1 if commits else _SHARE_FOR_A_BISECT) as trials:
            found = bisect(trials, self._case, [(name, text)], command, commits=commits)
            if found.is_cut_short:
                self.unfinished.append(what)
            earlier = self._bisections.get(axes)
            if not earlier or _culprits(found) >= _culprits(earlier):
                self._bisections[axes] = found
                self._workspace.searches.save(found)

    def _shrink(self) -> None:
        what = "how small the script can be"
        with self._step(what, _SHARE_FOR_SHRINKING) as trials:
            seconds = cancellation.seconds_left()
            found = shrink(trials, self._case, [], seconds, keep=lambda _: None)
            self._workspace.searches.save(found)
            if found.stopped == "interrupted":
                raise KeyboardInterrupt
            if found.stopped:
                self.unfinished.append(what)

    def _explain(self) -> list[str]:
        """The axes of the guilty packages, but for the subject."""
        what = "which package it depends on"
        keys = []
        with self._step(what, _SHARE_FOR_EXPLAINING) as trials:
            found = explain(trials, self._case, [], self._command_of("explain"))
            self._workspace.searches.save(found)
            keys = [factor.axis for factor in found.factors if not factor.builds]
            if found.untried:
                self.unfinished.append(what)
        subject = Axis.parse(self._case.subject_key or "").bare_key
        return [key for key in keys if Axis.parse(key).is_installable and key != subject]


def _culprits(found: Bisection) -> int:
    return sum(len(edge.culprits) for edge in found.edges)
