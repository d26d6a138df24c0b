"""`repro bisect`: where the verdict changes along one axis, and which package is to blame."""

from __future__ import annotations

import bisect as ordered
from concurrent.futures import Future
from dataclasses import replace

from msgspec.structs import replace as with_fields

from harness.engine.core import FAULTS
from harness.engine.holding import resolve_varied
from harness.engine.planning import one_cell
from harness.envs.request import Request
from harness.errors import BadInput
from harness.model.axes import PACKAGES, bare, package_name
from harness.model.case import Case, Cell
from harness.model.expand import name_axes
from harness.model.findings import Bisection, Edge
from harness.model.lock import Resolution
from harness.model.result import Culprit
from harness.triage import search
from harness.triage.blame import blame
from harness.triage.flakiness import Rate
from harness.triage.links import links, upload_days
from harness.triage.scales import Scale, is_range, scale_of
from harness.triage.starting import Pairs, command_line, first_look
from harness.triage.trials import Trial, Trials
from harness.workspace.arguments import axis_named


def _split(case: Case, pairs: Pairs) -> tuple[str, str, Pairs]:
    """The axis to search, its range, and the axes that stay fixed."""
    ranges = [(name, text) for name, text in pairs if is_range(name, text)]
    if len(ranges) > 1:
        raise BadInput(
            f"a bisect takes one range, and got {len(ranges)}. Give the other axes one value each."
        )
    name, text = ranges[0] if ranges else ("subject", "..")
    try:
        named = name_axes(case, {axis_named(name, case.packages): ()})
    except ValueError as error:
        raise BadInput(f"argument {name}={text}: {error}") from None
    if not named:
        raise BadInput(
            f"{case.name} has no subject to search. Name a range, such as python=3.8..3.13."
        )
    return next(iter(named)), text, [pair for pair in pairs if pair not in ranges]


class _Bisect:
    def __init__(self, trials: Trials, base: Cell, scale: Scale, *, everything: bool) -> None:
        self._trials = trials
        self._base = base
        self._scale = scale
        self._everything = everything
        self._forced: tuple[str, ...] = ()
        self._start: int | None = None
        self._calibrated = False
        self._futures: dict[int, Future[Trial]] = {}
        self._tried: dict[int, Trial] = {}

    def _how(self, request: Request) -> Resolution:
        varied = [package_name(self._scale.axis)] if self._scale.axis.startswith(PACKAGES) else []
        return resolve_varied(self._trials.engine.resolver, request, varied, self._forced)

    def _probe(self, point: int, least: int = 1) -> Trial:
        cell = self._scale.cell(self._base, point)
        trial = self._trials.attempt(cell, self._how, least=least)
        if (
            self._scale.axis == "as_of"
            and trial.resolution
            and trial.resolution.as_of != cell.axes["as_of"]
        ):
            why = f"nothing fits before {trial.resolution.as_of}"
            return replace(
                trial, result=with_fields(trial.result, verdict="unbuildable", reason=why)
            )
        return trial

    def _between_equals(self, point: int) -> Trial | None:
        """A day between two days of one lock has that lock too."""
        points = sorted(self._tried)
        place = ordered.bisect(points, point)
        if self._scale.axis != "as_of" or not 0 < place < len(points):
            return None
        low, high = self._tried[points[place - 1]], self._tried[points[place]]
        same = (low.result.lock, low.verdict, low.result.reason) == (
            high.result.lock,
            high.verdict,
            high.result.reason,
        )
        return replace(low, cell=self._scale.cell(self._base, point)) if same else None

    def _next(self, known: search.Known) -> int | None:
        return search.next_point(
            len(self._scale.labels), known, start=self._start, everything=self._everything
        )

    def _try(self, point: int, known: search.Known) -> Trial:
        if inferred := self._between_equals(point):
            return inferred
        ahead = (
            [self._next({**known, point: outcome}) for outcome in (False, True)]
            if self._calibrated
            else []
        )
        for one in (point, *ahead):
            busy = sum(not future.done() for future in self._futures.values())
            if (
                one is not None
                and one not in self._futures
                and (one == point or busy < self._trials.engine.jobs)
            ):
                self._futures[one] = self._trials.pool.submit(self._probe, one)
        return self._trials.show(self._futures[point].result())

    def _calibrate(self, failing: Trial) -> None:
        self._trials.calibrate(failing)
        self._calibrated = True
        self._futures.clear()
        self._tried.clear()

    def _begin(self) -> None:
        """Starts from the base cell, if that fails."""
        try:
            resolution = self._trials.engine.resolve(self._base)
        except FAULTS:
            return
        self._forced = resolution.forced
        if (base := first_look(self._trials, self._base, resolution)).evidence:
            self._calibrate(base)
            self._start = self._scale.place_of(base)

    def _search(self) -> search.Known:
        known: dict[int, bool | None] = {}
        while (point := self._next(known)) is not None:
            trial = self._tried[point] = self._try(point, known)
            known[point] = trial.evidence
            if trial.evidence and not self._calibrated:
                self._calibrate(trial)
                self._start, known = point, {}
            elif point in self._futures and not self._everything and self._next(known) is not None:
                self._trials.note(
                    f"about {search.steps_left(len(self._scale.labels), known)} steps left"
                )
        return known

    def _lucky_pass(self, known: search.Known) -> Trial | None:
        """A passing side of an edge that fails when it is tried again: the bug is flaky after all."""
        passing = [gap.before if gap.broke else gap.after for gap in search.gaps(known)]
        again = self._trials.each(
            passing, lambda point: self._probe(point, self._tried[point].worth_repeating)
        )
        return next((trial for trial in again if trial.evidence), None)

    def _edge(self, gap: search.Gap) -> Edge:
        scale, engine = self._scale, self._trials.engine
        before, after = self._tried[gap.before], self._tried[gap.after]
        found = blame(self._trials, before, after, bare(scale.axis))
        labels = scale.labels[gap.before], scale.labels[gap.after]
        days = {label: scale.days[label] for label in labels if label in scale.days}
        others = [culprit for culprit in found.culprits if culprit.axis != bare(scale.axis)]
        return Edge(
            "broke" if gap.broke else "fixed",
            *labels,
            untested=tuple(scale.labels[gap.before + 1 : gap.after]),
            culprits=tuple(c if c in others else Culprit(c.axis, *labels) for c in found.culprits),
            companions=found.companions,
            days=days
            | {
                what: day for culprit in others for what, day in upload_days(engine, after, culprit)
            },
            links=tuple(
                link for culprit in found.culprits for link in links(engine, after, culprit)
            ),
        )

    def run(self) -> Bisection:
        trials, labels = self._trials, self._scale.labels
        self._begin()
        known = self._search()
        if not trials.rate.is_flaky and (lucky := self._lucky_pass(known)):
            trials.rate = Rate(1, 2)
            self._calibrate(lucky)
            known = self._search()
        tried = {labels[point]: self._tried[point] for point in sorted(known)}
        silent = {
            label: trial.result.reason for label, trial in tried.items() if trial.evidence is None
        }
        distinct = {
            trial.result.key or trial.result.lock
            for trial in tried.values()
            if trial.result.attempts
        }
        rate, edges = trials.rate, search.gaps(known)
        ends = [self._tried[point] for gap in edges for point in (gap.before, gap.after)]
        return Bisection(
            axis=bare(self._scale.axis),
            probes=len(distinct),
            untested=tuple(silent),
            edges=tuple(map(self._edge, edges)),
            case=self._base.case.name,
            verdicts={label: trial.verdict for label, trial in tried.items()},
            reasons=silent,
            values=len(labels),
            runner=trials.engine.runner(self._base).name,
            learnt_symptom=str(trials.learnt) if trials.learnt else None,
            failure_rate=round(rate.failures / rate.attempts, 3) if rate.is_flaky else None,
            repeats=rate.repeats,
            confidence=round(rate.confidence(max(1, len(edges))), 4) if rate.is_flaky else None,
            notes=tuple(dict.fromkeys(note for trial in ends for note in trial.result.notes)),
        )


def bisect(trials: Trials, case: Case, pairs: Pairs, *, everything: bool = False) -> Bisection:
    axis, text, fixed = _split(case, pairs)
    base = one_cell(case, fixed)
    trials.engine.admit(base)
    found = _Bisect(
        trials, base, scale_of(trials.engine, base, axis, text), everything=everything
    ).run()
    return with_fields(
        found, command=command_line("bisect", case, pairs, *(["--all"] if everything else []))
    )
