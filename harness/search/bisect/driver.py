"""`repro bisect`: where the verdict changes along one axis, and which package is to blame."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from harness.engine.runs.selection import Pairs, one_cell
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.errors import BadInput, OutOfTime
from harness.model.case.axis import SUBJECT, Axis
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import name_axes
from harness.model.results.outputs import variants
from harness.model.results.run import Commit
from harness.model.results.searches import Bisection, Edge
from harness.record import replace
from harness.search.baseline import with_output_as_symptom
from harness.search.bisect import algorithm
from harness.search.bisect.bisector import Bisector
from harness.search.bisect.commits import Onward, guilty_commit
from harness.search.bisect.edges import Sides
from harness.search.bisect.ranges import Range, between, is_range, read_range
from harness.workspace.arguments import axis_named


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
    trials.engine.capabilities.require(base)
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
        fix = "Give the other axes one value each."
        raise BadInput(f"a bisect takes one range, and got {len(ranges)}. {fix}")
    name, text = ranges[0] if ranges else (SUBJECT, "..")
    try:
        keys = list(name_axes(case, {axis_named(name, case.packages): ()}))
    except ValueError as error:
        raise BadInput(f"argument {name}={text}: {error}") from None
    if not keys:
        fix = "Name a range, such as python=3.8..3.13."
        raise BadInput(f"{case.name} has no subject to search. {fix}")
    return Axis.parse(keys[0]), text, fixed


def _output(trial: Trial) -> str:
    return trial.result.attempts[0].printed or ""


class _Bisect:
    """One search, and what it makes of each edge."""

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
        self._case = base.case
        self._follows_commits = commits
        self._trials = trials
        self._bisector = Bisector(trials, base, values, everything=everything)
        self._tried = self._bisector.tried
        self._off_the_line: dict[str, Trial] = {}  # by commit
        self._is_cut_short = False
        self.notes_on_merges: list[str] = []

    @property
    def _range(self) -> Range:
        return self._bisector.range

    def run(self) -> Bisection:
        return self._after(self._bisector.from_the_base)

    def between_ends(self) -> Bisection:
        return self._after(self._bisector.between_ends)

    def _after(self, probe: Callable[[], None]) -> Bisection:
        try:
            probe()
        except OutOfTime:
            self._is_cut_short = True
        return self._findings()

    def _evidence_at(self, commit: str) -> bool | None:
        """For a commit that may lie off the main line."""
        if commit not in self._tried and commit not in self._off_the_line:
            self._off_the_line[commit] = self._trials.show(self._bisector.probe(commit))
        return (self._tried | self._off_the_line)[commit].evidence

    def _edge(self, gap: algorithm.Gap, notes: list[str]) -> Edge:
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
            if self._case.keeps_stdout:
                edge = replace(edge, outputs=(_output(sides.before), _output(sides.after)))
            if onward := sides.onward(edge):
                edge = replace(edge, next_command=self._onward_command(onward))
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
        return replace(edge, before=found.before, after=found.after, days=days), found.commit

    def _onward_command(self, onward: Onward) -> str:
        _, _, name, *words = shlex.split(self._command)
        flags = [word for word in words if word.startswith(("--symptom=", "--no-sandbox"))]
        return onward.command(name, flags)

    def _with_commit(self, edge: Edge, onward: Onward, notes: list[str]) -> Edge:
        """Goes on to the commits between the culprit's two tags."""
        self._trials.note(f"on to the commits between {edge.before} and {edge.after}")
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
            culprits = (replace(culprit, commit=commits[0]),)
            return replace(edge, culprits=culprits, next_command="")
        if not found.is_cut_short:
            why = next(iter(found.reasons.values()), "their verdicts differ from the releases'")
            notes.append(f"no single commit between the two tags can be named: {why}")
        return edge

    def _findings(self) -> Bisection:
        known = self._bisector.known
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

        gaps = algorithm.gaps(known)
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
            case=self._case.name,
            verdicts=verdicts,
            reasons=reasons,
            values=len(self._range.labels),
            runner=self._trials.engine.capabilities.runner(self._bisector.base).traits.name,
            learnt_symptom=str(learnt) if learnt else None,
            failure_rate=failure_rate,
            repeats=rate.repeats,
            confidence=confidence,
            notes=tuple(dict.fromkeys(notes)),
            on_output=self._case.keeps_stdout,
            command=self._command,
            bug_id=self._case.bug_id,
            is_cut_short=self._is_cut_short,
        )
