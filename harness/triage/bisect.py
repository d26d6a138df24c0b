"""`repro bisect`: where the verdict changes along one axis, and which package is to blame."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from msgspec.structs import replace as with_fields

from harness.engine.core import FAULTS
from harness.engine.flakiness import Rate
from harness.engine.planning import Pairs, one_cell
from harness.engine.trials import Inconclusive, OutOfTime, Trial, Trials
from harness.envs.backend import Variation
from harness.errors import BadInput
from harness.model.axis import SUBJECT, Axis
from harness.model.case import Case, Cell
from harness.model.expand import name_axes
from harness.model.findings import Bisection, Edge
from harness.model.outputs import variants
from harness.model.result import Commit
from harness.model.text import count
from harness.triage import search
from harness.triage.merges import guilty_commit
from harness.triage.ranges import Range, between, is_range, read_range
from harness.triage.sides import Sides
from harness.triage.starting import first_look, with_output_as_symptom
from harness.triage.to_commits import Onward
from harness.workspace.arguments import axis_named

# After so many faults the index is taken to be down, and is not asked about each remaining day.
_MOST_FAULTS = 8


def bisect(
    trials: Trials,
    case: Case,
    pairs: Pairs,
    command: str,
    *,
    everything: bool = False,
    on_output: bool = False,
    commits: bool = True,
) -> Bisection:
    """With `commits`, an edge between releases of the current project leads on to its commits."""
    axis, text, fixed = _split(case, pairs)
    base = one_cell(case, trials.engine.world, fixed)
    trials.engine.admission.admit(base)
    values = read_range(trials.engine, base, axis, text)
    if on_output:
        base = with_output_as_symptom(trials, base)
    if everything:
        values = values.admitting(values.yanked)
    return _Bisect(trials, base, values, command, everything=everything, commits=commits).run()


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


def _output(trial: Trial) -> str:
    return trial.result.attempts[0].printed or ""


class _Bisect:
    """A point is the index of a value in the range.

    Trials are kept by the value's label, since the points move when yanked releases join.
    """

    def __init__(
        self,
        trials: Trials,
        base: Cell,
        values: Range,
        command: str,
        *,
        everything: bool = False,
        commits: bool = False,
    ) -> None:
        self._command = command
        self._question = base.case.question
        self._follows_commits = commits
        self._trials = trials
        self._base = base
        self._range = values
        self._everything = everything
        self._variation = Variation(changed=values.axis.key, may_force=())
        self._start: str | None = None
        self._is_calibrated = False
        self._probes: dict[str, Future[Trial]] = {}
        self._tried: dict[str, Trial] = {}
        self._confirmed: set[str] = set()
        self._off_the_line: dict[str, Trial] = {}  # by commit
        self._is_cut_short = False
        self.notes_on_merges: list[str] = []

    @property
    def _size(self) -> int:
        return len(self._range.labels)

    @property
    def _is_on_output(self) -> bool:
        return self._base.case.keeps_stdout

    @property
    def _known(self) -> search.Known:
        points = {label: point for point, label in enumerate(self._range.labels)}
        return {points[label]: trial.evidence for label, trial in self._tried.items()}

    def _trial_at(self, point: int) -> Trial:
        return self._tried[self._range.labels[point]]

    def run(self) -> Bisection:
        return self._from(self._begin)

    def between_ends(self) -> Bisection:
        """For a range whose ends are believed to differ, after another search has calibrated."""
        self._is_calibrated = True
        return self._from(lambda: None)

    def _from(self, begin: Callable[[], None]) -> Bisection:
        try:
            begin()
            self._search()
            while self._admit_yanked() or self._doubt_passes():
                self._search()
        except OutOfTime:
            self._is_cut_short = True
        return self._findings()

    def _begin(self) -> None:
        """Starts from the base cell, if that fails."""
        try:
            resolution = self._trials.engine.resolve(self._base)
        except FAULTS:
            return
        self._variation = replace(self._variation, may_force=resolution.forced)
        if self._base.python_is_default:  # or each day would choose its own
            self._base = self._base.with_axis("python", resolution.lock.interpreter.minor)
        base = first_look(self._trials, self._base, resolution)
        if base.evidence:
            self._calibrate(base)
            self._start = self._range.label_of(base.result)

    def _calibrate(self, failing: Trial) -> None:
        """What was tried before the symptom and its rate were known counts for nothing."""
        self._trials.calibrate(failing)
        self._is_calibrated = True
        self._probes.clear()
        self._tried.clear()
        self._confirmed.clear()

    def _next(self, known: search.Known) -> int | None:
        labels = self._range.labels
        start = labels.index(self._start) if self._start in labels else None
        return search.next_point(self._size, known, start=start, everything=self._everything)

    def _search(self) -> None:
        while (point := self._next(self._known)) is not None:
            label = self._range.labels[point]
            trial = self._infer(label) or self._try(point)
            self._tried[label] = trial
            if trial.evidence and not self._is_calibrated:
                self._calibrate(trial)
                self._start = label
            elif label in self._probes and not self._everything:
                self._note_progress()

    def _note_progress(self) -> None:
        known = self._known
        if self._next(known) is not None:
            self._trials.note(f"about {count(search.steps_left(self._size, known), 'step')} left")

    def _infer(self, day: str) -> Trial | None:
        """A day between two days of one lock has that lock too."""
        earlier = [other for other in self._tried if other < day]
        later = [other for other in self._tried if other > day]
        if not (self._range.is_of_days and earlier and later):
            return None
        low = self._tried[max(earlier)]
        high = self._tried[min(later)]
        if _outcome(low) != _outcome(high):
            return None
        if low.met_a_fault:  # which says nothing of another day
            faults = sum(trial.met_a_fault for trial in self._tried.values())
            if faults < _MOST_FAULTS:
                return None
        return replace(low, cell=self._range.cell(self._base, day))

    def _try(self, point: int) -> Trial:
        """Idle cores go to the points that may come next."""
        probe = self._start_probe(point)
        if self._is_calibrated:
            for evidence in (False, True):
                ahead = self._next({**self._known, point: evidence})
                busy = sum(not other.done() for other in self._probes.values())
                if ahead is not None and busy < self._trials.engine.jobs:
                    self._start_probe(ahead)
        return self._trials.show(probe.result())

    def _start_probe(self, point: int) -> Future[Trial]:
        label = self._range.labels[point]
        if label not in self._probes:
            self._probes[label] = self._trials.pool.submit(self._probe, label)
        return self._probes[label]

    def _probe(self, label: str, least: int = 1) -> Trial:
        cell = self._range.cell(self._base, label)
        trial = self._trials.attempt(cell, self._variation, least=least)
        if self._range.is_of_days and trial.resolution:
            day = trial.resolution.as_of
            if day != cell.axes["as_of"]:
                too_early = Inconclusive(f"nothing fits before {day}", stored_as="unbuildable")
                return replace(trial, inconclusive=too_early)
        return trial

    def _admit_yanked(self) -> bool:
        """Takes in the yanked releases inside an edge, or all if there is no edge. False if none.

        A release is often yanked for the very bug that is being searched for.
        """
        labels = self._range.labels
        left_out = [version for version in self._range.yanked if version not in labels]
        gaps = search.gaps(self._known)
        wanted = [] if gaps else left_out
        for gap in gaps:
            wanted += between(left_out, labels[gap.before], labels[gap.after])
        self._range = self._range.admitting(wanted)
        return bool(wanted)

    def _doubt_passes(self) -> bool:
        """Tries each edge's passing side again. True if one turns out to be no pass."""
        if self._trials.rate.is_flaky:  # then every pass has been repeated
            return False
        sides = {gap.before if gap.broke else gap.after for gap in search.gaps(self._known)}
        labels = sorted({self._range.labels[point] for point in sides} - self._confirmed)
        self._confirmed.update(labels)

        def try_again(label: str) -> Trial:
            return self._probe(label, self._tried[label].worth_repeating)

        trials = self._trials.each(labels, try_again)
        if lucky := next((trial for trial in trials if trial.evidence), None):
            self._trials.rate = Rate(1, 2)  # the bug is flaky after all
            self._calibrate(lucky)
            return True
        for label, trial in zip(labels, trials, strict=True):
            if not trial.passes:
                self._withdraw(self._tried[label], self._trials.show(trial))
        return not all(trial.passes for trial in trials)

    def _withdraw(self, passed: Trial, again: Trial) -> None:
        """Takes back a pass, with those of the other days that have its lock."""
        for label, trial in self._tried.items():
            if _outcome(trial) == _outcome(passed):
                self._tried[label] = replace(again, cell=trial.cell)

    def _evidence_at(self, commit: str) -> bool | None:
        """For a commit that may lie off the main line."""
        if commit not in self._tried and commit not in self._off_the_line:
            self._off_the_line[commit] = self._trials.show(self._probe(commit))
        return (self._tried | self._off_the_line)[commit].evidence

    def _edge(self, gap: search.Gap, notes: list[str]) -> Edge:
        """If the time runs out, it has what was found by then."""
        values = self._range
        before, after = values.labels[gap.before], values.labels[gap.after]
        spanned = values.labels[gap.before : gap.after + 1]
        edge = Edge(
            "broke" if gap.broke else "fixed",
            before,
            after,
            untested=tuple(spanned[1:-1]),
            days={label: values.days[label] for label in (before, after) if label in values.days},
            yanked=tuple(label for label in spanned if label in values.yanked),
            pre_releases=between(values.pre_releases, before, after),
        )
        try:
            edge, commit = self._inside_merges(edge)
            tried = self._tried | self._off_the_line
            sides = Sides(self._trials, values, tried[edge.before], tried[edge.after])
            edge = sides.with_culprits(edge, commit)
            notes += sides.notes(edge)
            if self._is_on_output:
                edge = with_fields(edge, outputs=(_output(sides.before), _output(sides.after)))
            if onward := sides.onward(edge):
                edge = with_fields(edge, next_command=self._onward_command(onward))
                if onward.is_here and self._follows_commits:
                    edge = self._with_commit(edge, onward, notes)
        except OutOfTime:
            self._is_cut_short = True
        return edge

    def _inside_merges(self, edge: Edge) -> tuple[Edge, Commit | None]:
        url = self._range.repository
        if not url or edge.untested:
            return edge, None
        repositories = self._trials.engine.stage.repositories
        found = guilty_commit(repositories, url, edge.before, edge.after, self._evidence_at)
        self.notes_on_merges += filter(None, [found.note])
        days = {sha: repositories.describe(url, sha).date for sha in (found.before, found.after)}
        return with_fields(edge, before=found.before, after=found.after, days=days), found.commit

    def _onward_command(self, onward: Onward) -> str:
        _, _, name, *words = shlex.split(self._command)
        flags = [word for word in words if word.startswith(("--symptom=", "--no-sandbox"))]
        return onward.command(name, flags)

    def _with_commit(self, edge: Edge, onward: Onward, notes: list[str]) -> Edge:
        """Goes on to the commits between the culprit's two tags."""
        self._trials.note(
            f"{edge.change} between {edge.before} and {edge.after}; on to the commits"
        )
        try:
            values = read_range(self._trials.engine, onward.base, onward.axis, onward.text)
        except BadInput as error:
            notes.append(f"the commits were not searched: {error}")
            return edge
        inner = _Bisect(self._trials, onward.base, values, edge.next_command)
        found = inner.between_ends()
        self._is_cut_short |= found.is_cut_short
        edges = [one for one in found.edges if one.change == edge.change]
        commits = [culprit.commit for one in edges for culprit in one.culprits if culprit.commit]
        notes += inner.notes_on_merges
        if commits:
            (culprit,) = edge.culprits
            culprits = (with_fields(culprit, commit=commits[0]),)
            return with_fields(edge, culprits=culprits, next_command="")
        if not found.is_cut_short:
            why = next(iter(found.reasons.values()), "their verdicts differ from the releases'")
            notes.append(f"no single commit between the two tags can be named: {why}")
        return edge

    def _findings(self) -> Bisection:
        known = self._known
        verdicts: dict[str, str] = {}
        reasons = {}
        distinct = set()
        for point in sorted(known):
            label = self._range.labels[point]
            trial = self._tried[label]
            verdicts[label] = trial.verdict
            if trial.evidence is None:
                reasons[label] = trial.reason
            if trial.result.attempts:
                distinct.add(trial.result.key or trial.result.lock)

        gaps = search.gaps(known)
        notes: list[str] = []
        edges = tuple(self._edge(gap, notes) for gap in gaps)
        notes += self.notes_on_merges
        for label in verdicts:
            if len(variants(self._tried[label].result.attempts)) > 1:
                notes.append(f"the output at {label} is unstable: two runs differ")

        rate = self._trials.rate
        failure_rate = confidence = None
        if rate.is_flaky:
            failure_rate = round(rate.failures / rate.attempts, 3)
            confidence = round(rate.confidence(max(1, len(gaps))), 4)
        learnt = self._trials.learnt
        return Bisection(
            axis=self._range.axis.bare_key,
            probes=len(distinct) + len(self._off_the_line),
            untested=tuple(reasons),
            edges=edges,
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
            on_output=self._is_on_output,
            command=self._command,
            question=self._question,
            is_cut_short=self._is_cut_short,
        )
