"""Reading a case's cells: which of them show the bug, which are right, and how they differ."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from packaging.version import Version

from harness.model.answer.definition import Behaviour, Claim, ClaimKind, Side
from harness.model.answer.record import CaseRecord
from harness.model.case.axis import LEFT_OUT, Axis
from harness.model.case.definition import Case
from harness.model.case.expand import lay_over
from harness.model.case.pythons import minor_of
from harness.model.case.symptom import generalise
from harness.model.results.flakiness import MOST_REPEATS
from harness.model.results.run import Attempt, CellResult, Raised
from harness.model.results.runner import traits_of
from harness.model.results.verdict import describe_raised
from harness.model.text.display import count

# A flaky bug's pass counts if luck would give it no more often than this.
_MOST_LUCK = 0.05
_LONGEST_OUTPUT = 200


def behaviour_of(case: Case, cell: CellResult, failing: CellResult | None) -> Behaviour:
    """What one cell shows, beside a cell that fails."""
    if cell.fails:
        return Behaviour.FAILS
    if cell.verdict == "pass":
        is_right = case.healthy or not (
            _is_about_text(case, failing) or _new_warning(cell, failing)
        )
        return Behaviour.RIGHT if is_right else Behaviour.CHANGED
    if cell.verdict == "error" and cell.attempts and all(map(_ran_the_script, cell.attempts)):
        return Behaviour.UNKNOWN if _lacks_another_package(cell) else Behaviour.CHANGED
    return Behaviour.UNKNOWN


def _ran_the_script(attempt: Attempt) -> bool:
    """Whether an error is the script's own ending, and neither ours nor a lucky pass's."""
    return attempt.outcome == "error" and not (attempt.problem or attempt.is_install)


def _lacks_another_package(cell: CellResult) -> bool:
    """As with an old release that does not declare what it needs. That is no change of its own."""
    raised = cell.attempts[0].disrupting_exception
    module = raised.missing_module if raised else None
    return module is not None and module.partition(".")[0] not in cell.subject_modules


def _is_about_text(case: Case, failing: CellResult | None) -> bool:
    """Whether the bug is printed text, whose absence does not make the output right."""
    if not any(symptom.is_text for symptom in case.symptoms):
        return False
    if failing is None or not failing.attempts:
        return True
    return not any(not one.is_text for one in case.shown_in(failing.first_failure))


def _new_warning(cell: CellResult, failing: CellResult | None) -> Raised | None:
    """A warning that the failing cell does not give. Only a case about one records any."""
    old = failing.first_failure.warnings if failing and failing.attempts else ()
    known = {(warning.type, generalise(warning.message)) for warning in old}
    for attempt in cell.attempts:
        for warning in attempt.warnings:
            if (warning.type, generalise(warning.message)) not in known:
                return warning
    return None


def ending_of(cell: CellResult, failing: CellResult | None = None) -> str:
    """How a cell ended, in one line."""
    attempt = next((one for one in cell.attempts if one.outcome == cell.verdict), None)
    ended_normally = attempt and attempt.exit_code == 0 and not attempt.disrupting_exception
    if cell.fails or cell.timing or not attempt or not ended_normally or attempt.problem:
        return cell.reason or ("no symptom" if cell.verdict == "pass" else cell.verdict)
    if attempt.is_install:
        return cell.reason or "it installs"
    if failing and (warning := _new_warning(cell, failing)):
        return f"warns {describe_raised(warning)}"
    output = " ".join((attempt.tail if attempt.printed is None else attempt.printed).split())
    if len(output) > _LONGEST_OUTPUT:
        output = "..." + output[-_LONGEST_OUTPUT:]
    return f'prints "{output}"' if output else cell.reason or "exit code 0"


def instead_of_right(case: Case, passing: CellResult, failing: CellResult) -> str | None:
    """What a passing cell shows, unless it is known to be right."""
    is_right = behaviour_of(case, passing, failing) is Behaviour.RIGHT
    return None if is_right else ending_of(passing, failing)


def _environment(cell: CellResult) -> object:
    """Two results with the same one can differ only by chance."""
    if cell.lock is None:
        return cell.id
    at_run_time = [(key, one) for key, one in cell.axes.items() if _is_set_at_run_time(key)]
    return cell.lock, cell.commit, frozenset(at_run_time)


def _is_set_at_run_time(key: str) -> bool:
    return key in ("script", "cuda", "image") or Axis.parse(key).is_variable


class Results:
    """All of a case's cells, from runs and searches alike, each read in the light of the others."""

    def __init__(self, record: CaseRecord) -> None:
        self.record = record
        self.case = record.case
        self.subject = Axis.parse(key) if (key := record.case.subject_key) else None
        self.cells = [*record.cells, *record.search_cells]
        self._base_axes = lay_over(self.case, {}, record.defaults).shown
        self._conditions: dict[object, dict[str, str]] = {}
        self._failing_environments = {_environment(cell) for cell in self.cells if cell.fails}
        # The failing cell that is most like the case's base. A control is never a reproduction.
        self.failing = self.nearest(cell for cell in self.cells if cell.fails and not cell.role)

    def nearest(self, cells: Iterable[CellResult]) -> CellResult | None:
        """The cell that is most like the case's base; of several, the one with most attempts."""

        def distance(cell: CellResult) -> tuple[int, int, int]:
            conditions = self.conditions(cell, self.subject.key if self.subject else None)
            differing = self._base_axes.items() ^ cell.axes.items()
            return len(conditions), len(differing), -len(cell.attempts)

        return min(cells, key=distance, default=None)

    @cached_property
    def base(self) -> CellResult | None:
        """The result of the case's base: a failure, if it ever had one."""
        own = [cell for cell in self.cells if cell.axes == self._base_axes and cell.says_something]
        return self.best_of(own) if own else None

    @cached_property
    def own_script(self) -> list[CellResult]:
        """The cells that run the failing cell's script, and are not offered as a workaround."""
        script = self.failing.axes.get("script") if self.failing else None
        cells = [cell for cell in self.cells if cell.role != "workaround"]
        return [cell for cell in cells if cell.axes.get("script") == script]

    def behaviour(self, cell: CellResult) -> Behaviour:
        """As `behaviour_of`, but a pass that may have been luck shows nothing."""
        if not cell.fails and _environment(cell) in self._failing_environments:
            return Behaviour.UNKNOWN
        if cell.verdict == "pass" and cell.attempts and cell.clean_attempts < self._least_attempts:
            return Behaviour.UNKNOWN
        return behaviour_of(self.case, cell, self.failing)

    @cached_property
    def _least_attempts(self) -> int:
        """How many clean attempts make a pass, at the best-measured rate of failure."""
        flaky = [cell for cell in self.cells if cell.verdict == "flaky"]
        if not flaky:
            return 1
        cell = max(flaky, key=lambda cell: len(cell.attempts))
        failures = sum(attempt.outcome == "fail" for attempt in cell.attempts)
        lucky = cell.clean_attempts / (cell.clean_attempts + failures)
        return min(math.ceil(math.log(_MOST_LUCK) / math.log(lucky)), MOST_REPEATS)

    def best_of(self, cells: Sequence[CellResult]) -> CellResult:
        """The cell that speaks for several. One failure outweighs any number of passes."""
        order = list(Behaviour)
        return min(cells, key=lambda one: (order.index(self.behaviour(one)), -len(one.attempts)))

    def side(self, cell: CellResult) -> Side:
        behaviour = self.behaviour(cell)
        shows = ending_of(cell, self.failing)
        if cell.verdict == "pass" and behaviour is Behaviour.UNKNOWN:
            shows = f"no symptom in {count(cell.clean_attempts, 'attempt')}, which may be luck"
        return Side(cell, behaviour, shows, cell.release_of(self.subject) if self.subject else None)

    def conditions(self, cell: CellResult, axis: str | None) -> dict[str, str]:
        """The axes in which a cell differs from the case's base, other than this one."""
        key = (id(cell), axis)  # `cells` keeps each alive
        if key not in self._conditions:
            self._conditions[key] = self._find_conditions(cell, axis)
        return self._conditions[key]

    def _find_conditions(self, cell: CellResult, axis: str | None) -> dict[str, str]:
        bare_key = Axis.parse(axis).bare_key if axis else None
        along = {key: one for key, one in cell.axes.items() if Axis.parse(key).bare_key == bare_key}
        # `latest` frees the other packages and the day, which is no condition of its own.
        latest = {key: one for key, one in cell.axes.items() if one == "latest"}
        usual = lay_over(self.case, latest | along, self.record.defaults).shown
        found = {key: one for key, one in latest.items() if key not in along}
        for key in usual | cell.axes:
            if usual.get(key) != cell.axes.get(key):
                found[key] = cell.axes.get(key, LEFT_OUT)
        if minor_of(cell.python or "") == self._base_python:  # a search names what a day chose
            found.pop("python", None)
        return found

    @cached_property
    def _base_python(self) -> str | None:
        pythons = (cell.python for cell in self.cells if cell.axes == self._base_axes)
        python = next(filter(None, pythons), None)
        return minor_of(python) if python and "python" not in self.case.base else None

    @cached_property
    def comparable(self) -> list[CellResult]:
        """The cells that differ from the failing one, or else the base, only in the subject."""
        if self.subject is None:
            return []
        key = self.subject.key
        wanted = self.conditions(self.failing, key) if self.failing else {}
        return [cell for cell in self.own_script if self.conditions(cell, key) == wanted]

    @cached_property
    def newest(self) -> CellResult | None:
        """The subject's newest release; by preference, as it installs today."""
        subject = self.subject
        if subject is None:
            return None
        latest = [cell for cell in self.comparable if cell.axes.get(subject.key) == "latest"]
        history = self.record.history_of(subject.bare_key)
        versions = [cell.release_of(subject) for cell in latest]
        finals = [one for one in versions if one and not Version(one).is_prerelease]
        if history and history.newest:
            finals = [history.newest, *(one for one in finals if one not in history.yanked)]
        version = max(finals, key=Version, default=None)
        cells = [
            cell for cell in self.comparable if version and cell.release_of(subject) == version
        ]

        def rank(cell: CellResult) -> tuple[bool, bool, str, int]:
            says_something = self.behaviour(cell) is not Behaviour.UNKNOWN
            return says_something, cell in latest, cell.as_of or "", len(cell.attempts)

        unresolved = [cell for cell in latest if not cell.lock]
        return max(cells or unresolved, key=rank, default=None)

    def claim(
        self, kind: ClaimKind, axis: str, before: str | None, after: str | None, *cells: CellResult
    ) -> Claim:
        """A claim that rests on these cells, and has the conditions of the first."""
        runners = [traits_of(cell.runner) for cell in cells]
        passes = [cell.clean_attempts for cell in cells if not cell.fails and not cell.timing]
        return Claim(
            kind,
            axis,
            before,
            after,
            conditions=self.conditions(cells[0], axis),
            cells=tuple(cell.id for cell in cells),
            outputs=tuple(ending_of(cell, self.failing) for cell in cells),
            attempts=min(passes, default=0),
            stand_in=next((runner.name for runner in runners if runner.stands_in_for), None),
        )
