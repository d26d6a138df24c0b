"""`repro bisect`: where the verdict changes along one axis, and which package is to blame."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from packaging.version import Version

from harness.engine.runs.selection import Pairs, one_cell
from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.errors import BadInput, OutOfTime
from harness.model.answer.results import instead_of_right
from harness.model.case.axis import SUBJECT, Axis
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import name_axes
from harness.model.case.package_spec import THIS_REPOSITORY
from harness.model.results.run import CellResult, Commit
from harness.model.results.searches import Bisection, Edge
from harness.model.text.display import short_value
from harness.record import replace
from harness.search.bisect import algorithm
from harness.search.bisect.bisector import Bisector
from harness.search.bisect.commits import Onward, guilty_commit
from harness.search.bisect.edges import Sides
from harness.search.bisect.ranges import Range, between, is_range, read_range
from harness.search.command import Command
from harness.system import cancellation
from harness.workspace.arguments import axis_named

_MOST_REVERTS_TRIED = 6


def bisect(
    trials: Trials,
    case: Case,
    pairs: Pairs,
    command: Command,
    *,
    everything: bool = False,
    commits: bool = True,
) -> Bisection:
    """Searches the one range among `pairs`, with the other axes as they say.

    With `commits`, an edge between releases of the current project leads on to its commits.
    """
    search = Bisect.of(trials, case, pairs, command, everything=everything)
    found = search.find_edges()
    return search.find_commits() if commits and search.can_reach_commits else found


def base_and_range(
    trials: Trials, case: Case, pairs: Pairs, *, everything: bool
) -> tuple[Cell, Range]:
    """What a command line asks to search. Raises BadInput."""
    axis, text, fixed = _split(case, pairs)
    base = one_cell(case, trials.engine.world, fixed)
    trials.engine.capabilities.require(base)
    values = read_range(trials.engine, base, axis, text)
    return base, values.admitting(values.yanked) if everything else values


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


class Bisect:
    """One search. Each `find_` method takes it further, and gives all that is known by then.

    When the time runs out, a method gives what it has, and may be called again later.
    """

    def __init__(
        self, trials: Trials, bisector: Bisector, command: Command, command_line: str
    ) -> None:
        self._trials = trials
        self._bisector = bisector
        self._case = bisector.base.case
        self._values = bisector.values
        self._command = command
        self._command_line = command_line
        # Each by the two values of its edge, as the probes left them.
        self._edges: dict[tuple[str, str], Edge] = {}
        self._onward: dict[tuple[str, str], Onward] = {}
        self._commits: dict[str, Trial] = {}  # that lie off the range's own line
        self._notes: list[str] = []

    @classmethod
    def of(
        cls,
        trials: Trials,
        case: Case,
        pairs: Pairs,
        command: Command,
        *,
        everything: bool = False,
    ) -> Bisect:
        """The search that a command line asks for. Raises BadInput."""
        base, values = base_and_range(trials, case, pairs, everything=everything)
        bisector = Bisector(trials, base, values, everything=everything)
        return cls(
            trials, bisector, command, command.line("bisect", pairs, *["--all"] * everything)
        )

    @classmethod
    def over_commits(cls, trials: Trials, onward: Onward, command: Command) -> Bisect:
        values = read_range(trials.engine, onward.base, onward.axis, onward.text)
        bisector = Bisector(trials, onward.base, values, everything=False)
        return cls(trials, bisector, command, command.line("bisect", onward.axes))

    def find_edges(self) -> Bisection:
        """Looks in both directions from the base."""
        return self._after(self._bisector.from_the_base)

    def find_between_ends(self) -> Bisection:
        """Looks only between the range's ends, and only if they differ."""
        return self._after(self._bisector.between_ends)

    def find_more_edges(self, samples: int) -> Bisection:
        """Looks among the failing values too."""
        return self._after(partial(self._bisector.among_failures, samples))

    @property
    def can_reach_commits(self) -> bool:
        """Whether an edge lies between two tags of the current repository."""
        return any(onward.is_here for onward in self._onward.values())

    def find_commits(self) -> Bisection:
        def follow_each() -> None:
            for ends, onward in list(self._onward.items()):
                if onward.is_here:
                    self._edges[ends] = self._with_commit(self._edges[ends], onward)
                    del self._onward[ends]

        return self._after(follow_each)

    def _after(self, work: Callable[[], None]) -> Bisection:
        try:
            work()
            for ends, edge in self._plain_edges().items():
                if ends not in self._edges:
                    self._edges[ends] = self._with_culprits(edge)
        except OutOfTime:
            return replace(self._result(), is_cut_short=True)
        return self._result()

    def _plain_edges(self) -> dict[tuple[str, str], Edge]:
        """The changes of verdict along every line of history, in the order of their values."""
        edges = {}
        for line in self._bisector.lines[::-1]:
            for gap in algorithm.gaps(self._bisector.known_on(line)):
                spanned = line.labels[gap.before : gap.after + 1]
                before, *untested, after = spanned
                edges[before, after] = Edge(
                    "broke" if gap.broke else "fixed",
                    before,
                    after,
                    untested=tuple(untested),
                    days={
                        label: line.days[label] for label in (before, after) if label in line.days
                    },
                    yanked=tuple(label for label in spanned if label in line.yanked),
                    pre_releases=between(line.pre_releases, before, after),
                )
        if not self._values.is_of_releases:
            return edges
        return dict(sorted(edges.items(), key=lambda item: Version(item[1].after)))

    def trial_at(self, label: str) -> Trial:
        """It is tried now if it is a commit off the main line."""
        if label in self._bisector.tried:
            return self._bisector.tried[label]
        if label not in self._commits:
            self._commits[label] = self._trials.show(self._bisector.probe(label))
        return self._commits[label]

    def _with_culprits(self, edge: Edge) -> Edge:
        ends = edge.before, edge.after
        edge, commit = self._inside_merges(edge)
        before, after = self.trial_at(edge.before), self.trial_at(edge.after)
        sides = Sides(self._trials, self._values, before, after)
        edge = sides.with_culprits(edge, commit)
        self._notes += sides.notes(edge)
        if onward := sides.onward(edge):
            self._onward[ends] = onward
            edge = replace(edge, next_command=self._command.line("bisect", onward.axes))
        return edge

    def _inside_merges(self, edge: Edge) -> tuple[Edge, Commit | None]:
        url = self._values.repository
        if not url or edge.untested:
            return edge, None
        repositories = self._trials.engine.stage.repositories
        found = guilty_commit(
            repositories, url, edge.before, edge.after, lambda sha: self.trial_at(sha).shows_bug
        )
        self._notes += filter(None, [found.note])
        days = {sha: repositories.describe(url, sha).date for sha in (found.before, found.after)}
        is_foreign = self._values.prefix != f"git+{THIS_REPOSITORY}@"
        commit = found.commit and replace(found.commit, is_foreign=is_foreign)
        return replace(edge, before=found.before, after=found.after, days=days), commit

    def _with_commit(self, edge: Edge, onward: Onward) -> Edge:
        """Goes on to the commits between the culprit's two tags."""
        self._trials.note(f"on to the commits between {edge.before} and {edge.after}")
        try:
            inner, found = lasting_change(self._trials, onward, self._command)
        except BadInput as error:
            self._notes.append(f"the commits were not searched: {error}")
            return edge
        self._notes += inner._notes
        for last in [one for one in found.edges if one.change == edge.change][-1:]:
            if commit := next((one.commit for one in last.culprits if one.commit), None):
                around = (last.before, last.after)
                self._commits |= {sha: inner.trial_at(sha) for sha in around}
                culprits = (replace(edge.culprits[0], commit=commit),)
                return replace(edge, culprits=culprits, commits=around, next_command="")
        why = next(iter(found.reasons.values()), "their verdicts differ from the releases'")
        self._notes.append(f"no single commit between the two tags can be named: {why}")
        return edge

    def revert_of(self, edge: Edge) -> str | None:
        """A later commit that takes an edge's change back, and has the old verdict again."""
        url = self._values.repository
        if not url or edge.untested:
            return None
        repositories = self._trials.engine.stage.repositories
        old = self.trial_at(edge.before).shows_bug
        undoing = repositories.undoing(url, edge.after, self._values.labels[-1])[
            :_MOST_REVERTS_TRIED
        ]
        return next((sha for sha in undoing if self.trial_at(sha).shows_bug is old), None)

    def _result(self) -> Bisection:
        labels = self._values.admitting(self._values.yanked).labels
        tried = {one: self._bisector.tried[one] for one in labels if one in self._bisector.tried}
        cells = {
            one: self._trials.to_store(trial) for one, trial in (self._commits | tried).items()
        }
        edges = [self._edges.get(ends, edge) for ends, edge in self._plain_edges().items()]
        reasons = {label: one.reason for label, one in tried.items() if one.shows_bug is None}
        ran = {one.result.key or one.result.lock for one in tried.values() if one.result.attempts}
        rate, learnt = self._trials.rate, self._trials.learnt
        return Bisection(
            axis=self._values.axis.bare_key,
            probes=len(ran) + (len(self._commits) if self._values.repository else 0),
            untested=tuple(reasons),
            edges=tuple(self._with_passing_side(edge, cells) for edge in edges),
            case=self._case.name,
            verdicts={label: trial.verdict for label, trial in tried.items()},
            reasons=reasons,
            values=len({*self._values.labels, *tried}),
            runner=self._trials.engine.capabilities.runner(self._bisector.base).traits.name,
            learnt_symptom=str(learnt) if learnt else None,
            failure_rate=round(rate.failures / rate.attempts, 3) if rate.is_flaky else None,
            repeats=rate.repeats,
            confidence=round(rate.confidence(max(1, len(edges))), 4) if rate.is_flaky else None,
            notes=tuple(dict.fromkeys(self._notes)),
            command=self._command_line,
            bug_id=self._case.bug_id,
            cells=cells,
            history=self._values.history,
        )

    def _with_passing_side(self, edge: Edge, cells: Mapping[str, CellResult]) -> Edge:
        failing, passing = sorted(
            (cells[edge.before], cells[edge.after]), key=lambda one: not one.fails
        )
        return replace(edge, instead=instead_of_right(self._case, passing, failing))


def lasting_change(trials: Trials, onward: Onward, command: Command) -> tuple[Bisect, Bisection]:
    """Searches commits for the change that is still in the last one: none that was reverted."""
    while True:
        search = Bisect.over_commits(trials, onward, command)
        found = search.find_between_ends()
        cancellation.check()
        revert = search.revert_of(found.edges[-1]) if found.edges else None
        if revert is None:
            return search, found
        trials.note(f"{short_value(revert)} takes that change back; searching on from there")
        onward = replace(onward, first=revert)
