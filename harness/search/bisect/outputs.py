"""`repro bisect --on-output`: each change in what a script prints and saves, with its size.

An ordinary bisect finds where the base cell's output ends. Each value beyond such an edge then
becomes the base of another, over the rest of the range.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness.engine.runs.selection import Pairs
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.errors import HarnessError, NoAnswer
from harness.model.case.definition import Case, Cell
from harness.model.case.symptom import SAME_OUTPUT
from harness.model.outputs.compare import Produced, produced_by
from harness.model.results.outputs import recording_output
from harness.model.results.run import CellResult, Tolerance
from harness.model.results.searches import Bisection, Edge
from harness.record import replace
from harness.search.bisect.bisector import Bisector
from harness.search.bisect.driver import Bisect, base_and_range
from harness.search.bisect.ranges import Range
from harness.search.command import Command

_UNSTABLE = "two runs differ in what is steady elsewhere"
_NOISE = "two runs differ, and that noise is left out of the comparison"


def bisect_outputs(
    trials: Trials,
    case: Case,
    pairs: Pairs,
    command: Command,
    tolerance: Tolerance | None,
    *,
    everything: bool,
    commits: bool,
) -> Bisection:
    recording = replace(recording_output(case), symptoms=(SAME_OUTPUT,), healthy=())
    base, values = base_and_range(trials, recording, pairs, everything=everything)
    flags = ["--on-output"]
    if tolerance:
        flags += [f"--rtol={tolerance.rtol:g}", f"--atol={tolerance.atol:g}"]
    command = replace(command, flags=tuple(flags))
    search = _Search(trials, command, tolerance, everything, commits)
    first, *others = search.each_stretch(search.start(base, values), values)

    labels = values.admitting(values.yanked).labels
    edges = {(edge.before, edge.after): edge for one in (*others, first) for edge in one.edges}
    reasons = {label: why for one in (first, *others) for label, why in one.reasons.items()}
    cells = {label: cell for one in (*others, first) for label, cell in one.cells.items()}
    return replace(
        first,
        edges=tuple(sorted(edges.values(), key=lambda edge: _place(edge, labels))),
        probes=sum(bool(cell.attempts) for cell in cells.values()),
        untested=tuple(reasons),
        reasons=reasons,
        cells=cells,
        notes=tuple(dict.fromkeys([*first.notes, *search.notes])),
        command=command.line("bisect", pairs, *["--all"] * everything),
        on_output=True,
        bug_id=case.bug_id,
    )


def _place(edge: Edge, labels: list[str]) -> tuple[str, int]:
    """A commit inside a merge is not among the labels."""
    if edge.after in labels:
        return "", labels.index(edge.after)
    return edge.days.get(edge.after, ""), 0


class _Search:
    """The bisects of one range, which share what they have run."""

    def __init__(
        self,
        trials: Trials,
        command: Command,
        tolerance: Tolerance | None,
        everything: bool,
        commits: bool,
    ) -> None:
        self._trials = trials
        self._command = command
        self._tolerance = tolerance
        self._everything = everything
        self._commits = commits
        self.notes: list[str] = []

    def start(self, base: Cell, values: Range) -> Trial:
        """The base cell; or an end of the range, if the base lies outside it or does not run."""
        own = [base] if values.axis.key in base.axes or not values.axis.is_installable else []
        ends = [values.cell(base, label) for label in (values.labels[0], values.labels[-1])]
        for cell in (*own, *ends):
            trial = self._trials.attempt(cell)
            if trial.passes and (cell in ends or values.label_of(trial.result) in values.labels):
                break
        else:
            raise HarnessError(f"the script does not run to its end: {trial.reason}")
        produced = self._reference(trial)
        if not (produced.text or trial.result.saved_files):
            raise NoAnswer("the base cell prints nothing, and saves nothing. Print the result.")
        if produced.noise:
            noisy = "is unstable" if produced.is_unstable else "holds timings"
            self.notes.append(f"the base cell's output {noisy}: {_NOISE}")
            self._trials.note(self.notes[-1])
        return trial

    def each_stretch(self, base: Trial, values: Range) -> Iterator[Bisection]:
        pending = [(base, values)]
        seen = set()
        while pending:
            base, values = pending.pop(0)
            reference = self._reference(base)
            trials = self._trials.judging(partial(self._judged, reference=reference))
            bisector = Bisector(trials, base.cell, values, everything=self._everything)
            search = Bisect(trials, bisector, self._command, command_line="")
            found = search.find_edges()
            if self._commits and search.can_reach_commits:
                found = search.find_commits()
            self.notes += [
                f"the output at {label} is unstable: {_UNSTABLE}"
                for label, why in found.reasons.items()
                if why == _UNSTABLE
            ]
            yield replace(found, edges=tuple(self._with_size(edge, search) for edge in found.edges))
            for label, rest in bisector.beyond_the_edges():
                if (label, rest.labels[-1]) not in seen:
                    seen.add((label, rest.labels[-1]))
                    pending.append((bisector.tried[label], rest))

    def _reference(self, trial: Trial) -> Produced:
        """From more attempts than a probe has, so that little noise is taken for a result."""
        samples = self._trials.samples_of(trial, trial.worth_repeating)
        produced = produced_by(samples, self._trials.kept.get, self._tolerance)
        assert produced
        return produced

    def _judged(self, result: CellResult, reference: Produced) -> CellResult:
        """The symptom is to give the reference's output."""
        produced = produced_by([result], self._trials.kept.get, self._tolerance)
        if result.verdict != "pass" or not produced or reference.differences(produced):
            return result
        if produced.is_unstable and not reference.is_unstable:
            attempts = tuple(replace(one, outcome="error") for one in result.attempts)
            return replace(result, verdict="error", reason=_UNSTABLE, attempts=attempts)
        attempts = tuple(replace(one, outcome="fail") for one in result.attempts)
        return replace(result, verdict="fail", attempts=attempts)

    def _with_size(self, edge: Edge, search: Bisect) -> Edge:
        before, after = (self._reference(search.trial_at(one)) for one in (edge.before, edge.after))
        differences = before.differences(after)
        if not differences:
            ends = f"{edge.before} and {edge.after}"
            self.notes.append(f"small steps pass the tolerance only together, between {ends}")
        return replace(edge, outputs=(before.text, after.text), differences=differences)
