"""`repro bisect`: where the verdict changes along one axis, and which package is to blame."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import replace

from harness.engine.core import FAULTS
from harness.engine.flakiness import Rate
from harness.engine.planning import Pairs, one_cell
from harness.engine.trials import Inconclusive, Trial, Trials
from harness.envs.backend import Variation
from harness.errors import BadInput
from harness.model.axis import SUBJECT, Axis
from harness.model.case import Case, Cell
from harness.model.expand import name_axes
from harness.model.findings import Bisection, Edge
from harness.model.result import Culprit
from harness.triage import search
from harness.triage.blame import blame
from harness.triage.links import links, upload_days
from harness.triage.ranges import Range, is_range, read_range
from harness.triage.starting import command_line, first_look
from harness.workspace.arguments import axis_named


def bisect(trials: Trials, case: Case, pairs: Pairs, *, everything: bool = False) -> Bisection:
    axis, text, fixed = _split(case, pairs)
    base = one_cell(case, trials.engine.world, fixed)
    trials.engine.admission.admit(base)
    values = read_range(trials.engine, base, axis, text)
    flags = ["--all"] if everything else []
    command = command_line("bisect", case, pairs, *flags)
    return _Bisect(trials, base, values, everything=everything).run(command)


def _split(case: Case, pairs: Pairs) -> tuple[Axis, str, Pairs]:
    """The axis to search, its range, and the axes that stay fixed."""
    ranges = [pair for pair in pairs if is_range(*pair)]
    fixed = [pair for pair in pairs if pair not in ranges]
    if len(ranges) > 1:
        cure = "Give the other axes one value each."
        raise BadInput(f"a bisect takes one range, and got {len(ranges)}. {cure}")
    name, text = ranges[0] if ranges else (SUBJECT, "..")
    try:
        keys = list(name_axes(case, {axis_named(name, case.packages): ()}))
    except ValueError as error:
        raise BadInput(f"argument {name}={text}: {error}") from None
    if not keys:
        cure = "Name a range, such as python=3.8..3.13."
        raise BadInput(f"{case.name} has no subject to search. {cure}")
    return Axis.parse(keys[0]), text, fixed


def _outcome(trial: Trial) -> tuple[str | None, str, str]:
    return trial.result.lock, trial.verdict, trial.reason


class _Bisect:
    """A point is the index of a value in the range."""

    def __init__(self, trials: Trials, base: Cell, values: Range, *, everything: bool) -> None:
        self._trials = trials
        self._base = base
        self._range = values
        self._size = len(values.labels)
        self._everything = everything
        self._variation = Variation(changed=values.axis.key, may_force=())
        self._start: int | None = None
        self._is_calibrated = False
        self._probes: dict[int, Future[Trial]] = {}
        self._tried: dict[int, Trial] = {}

    def run(self, command: str) -> Bisection:
        self._begin()
        known = self._search()
        if not self._trials.rate.is_flaky and (lucky := self._lucky_pass(known)):
            self._trials.rate = Rate(1, 2)
            self._calibrate(lucky)
            known = self._search()
        return self._findings(known, command)

    def _begin(self) -> None:
        """Starts from the base cell, if that fails."""
        try:
            resolution = self._trials.engine.resolve(self._base)
        except FAULTS:
            return
        self._variation = replace(self._variation, may_force=resolution.forced)
        base = first_look(self._trials, self._base, resolution)
        if base.evidence:
            self._calibrate(base)
            self._start = self._range.place_of(base.result)

    def _calibrate(self, failing: Trial) -> None:
        """What was tried before the symptom and its rate were known counts for nothing."""
        self._trials.calibrate(failing)
        self._is_calibrated = True
        self._probes.clear()
        self._tried.clear()

    def _next(self, known: search.Known) -> int | None:
        return search.next_point(self._size, known, start=self._start, everything=self._everything)

    def _search(self) -> search.Known:
        known: dict[int, bool | None] = {}
        while (point := self._next(known)) is not None:
            trial = self._infer(point) or self._try(point, known)
            self._tried[point] = trial
            known[point] = trial.evidence
            if trial.evidence and not self._is_calibrated:
                self._calibrate(trial)
                self._start = point
                known = {}
            elif point in self._probes and not self._everything and self._next(known) is not None:
                self._trials.note(f"about {search.steps_left(self._size, known)} steps left")
        return known

    def _infer(self, point: int) -> Trial | None:
        """A day between two days of one lock has that lock too."""
        earlier = [other for other in self._tried if other <= point]
        later = [other for other in self._tried if other > point]
        if not (self._range.is_of_days and earlier and later):
            return None
        low = self._tried[max(earlier)]
        high = self._tried[min(later)]
        if _outcome(low) != _outcome(high):
            return None
        return replace(low, cell=self._range.cell(self._base, point))

    def _try(self, point: int, known: search.Known) -> Trial:
        """Idle cores go to the points that may come next."""
        self._start_probe(point)
        if self._is_calibrated:
            for evidence in (False, True):
                ahead = self._next({**known, point: evidence})
                busy = sum(not probe.done() for probe in self._probes.values())
                if ahead is not None and busy < self._trials.engine.jobs:
                    self._start_probe(ahead)
        return self._trials.show(self._probes[point].result())

    def _start_probe(self, point: int) -> None:
        if point not in self._probes:
            self._probes[point] = self._trials.pool.submit(self._probe, point)

    def _probe(self, point: int, least: int = 1) -> Trial:
        cell = self._range.cell(self._base, point)
        trial = self._trials.attempt(cell, self._variation, least=least)
        if self._range.is_of_days and trial.resolution:
            day = trial.resolution.as_of
            if day != cell.axes["as_of"]:
                too_early = Inconclusive(f"nothing fits before {day}", stored_as="unbuildable")
                return replace(trial, inconclusive=too_early)
        return trial

    def _lucky_pass(self, known: search.Known) -> Trial | None:
        """An edge's passing side that fails when it is tried again: the bug is flaky after all."""

        def try_again(gap: search.Gap) -> Trial:
            point = gap.before if gap.broke else gap.after
            return self._probe(point, self._tried[point].worth_repeating)

        trials = self._trials.each(search.gaps(known), try_again)
        return next((trial for trial in trials if trial.evidence), None)

    def _edge(self, gap: search.Gap) -> Edge:
        values = self._range
        engine = self._trials.engine
        after = self._tried[gap.after]
        found = blame(self._trials, self._tried[gap.before], after, values.axis.bare_key)
        labels = values.labels[gap.before], values.labels[gap.after]

        days = {label: values.days[label] for label in labels if label in values.days}
        culprits = []
        addresses = []
        for culprit in found.culprits:
            addresses += links(engine, after, culprit)
            if culprit.axis == values.axis.bare_key:
                culprits.append(Culprit(culprit.axis, *labels))
            else:
                culprits.append(culprit)
                days |= upload_days(engine, after, culprit)
        return Edge(
            "broke" if gap.broke else "fixed",
            *labels,
            untested=tuple(values.labels[gap.before + 1 : gap.after]),
            culprits=tuple(culprits),
            companions=found.companions,
            days=days,
            links=tuple(addresses),
        )

    def _findings(self, known: search.Known, command: str) -> Bisection:
        verdicts: dict[str, str] = {}
        reasons = {}
        distinct = set()
        for point in sorted(known):
            label = self._range.labels[point]
            trial = self._tried[point]
            verdicts[label] = trial.verdict
            if trial.evidence is None:
                reasons[label] = trial.reason
            if trial.result.attempts:
                distinct.add(trial.result.key or trial.result.lock)

        gaps = search.gaps(known)
        notes: list[str] = []
        for gap in gaps:
            notes += self._tried[gap.before].result.notes + self._tried[gap.after].result.notes

        rate = self._trials.rate
        failure_rate = confidence = None
        if rate.is_flaky:
            failure_rate = round(rate.failures / rate.attempts, 3)
            confidence = round(rate.confidence(max(1, len(gaps))), 4)
        learnt = self._trials.learnt
        return Bisection(
            axis=self._range.axis.bare_key,
            probes=len(distinct),
            untested=tuple(reasons),
            edges=tuple(map(self._edge, gaps)),
            case=self._base.case.name,
            verdicts=verdicts,
            reasons=reasons,
            values=self._size,
            runner=self._trials.engine.admission.runner(self._base).traits.name,
            learnt_symptom=str(learnt) if learnt else None,
            failure_rate=failure_rate,
            repeats=rate.repeats,
            confidence=confidence,
            notes=tuple(dict.fromkeys(notes)),
            command=command,
        )
