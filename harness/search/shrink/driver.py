"""`repro shrink`: the least script and packages that still fail, and still pass where they did."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from functools import partial

import libcst

from harness.engine.runs.selection import Pairs, one_cell
from harness.engine.trials.runner import Trials, why_stopped
from harness.engine.trials.trial import Trial
from harness.envs.backend import Variation
from harness.errors import BadInput, OutOfTime
from harness.model.answer.results import instead_of_right
from harness.model.case.axis import Axis, installables_of
from harness.model.case.definition import Case, Cell
from harness.model.case.symptom import learn
from harness.model.results.lock import Resolution
from harness.model.results.run import CellResult
from harness.model.results.searches import Shrunk
from harness.model.text.display import count
from harness.model.text.tracebacks import calls_of
from harness.record import replace
from harness.search.baseline import failing_cell, other_releases, passing_cells
from harness.search.ddmin import ddmin
from harness.search.shrink.edits import Source
from harness.system.cancellation import Deadline
from harness.workspace.cases.scripts import files_to_run
from harness.workspace.text import runnable, source_text

# A cut can make an endless loop, so a candidate gets little more time than the original took.
_SPARE_SECONDS = 10
_SLOWDOWN = 3
_SHARE_FOR_A_PASS = 1 / 3  # of the budget, for the search for a passing release


def shrink(
    trials: Trials, case: Case, pairs: Pairs, budget: float, keep: Callable[[str], None]
) -> Shrunk:
    """Cuts a failing script, and then its packages, down to what the bug needs.

    `keep` is given each better script as soon as it is known.
    """
    cell = one_cell(case, trials.engine.world, pairs)
    deadline = Deadline(budget)
    search: _Shrink | _ShrinkInstall
    if case.tests_install and (failing := failing_cell(trials, cell)).failed_to_install:
        search = _ShrinkInstall(trials, failing, keep)
    else:
        search = _Shrink(trials, cell, deadline, keep)
    lines_before = count_lines(search.best)
    with deadline.enforced():
        stopped = why_stopped(search.run)
    packages = {}
    for key, value in cell.shown.items():
        axis = Axis.parse(key)
        is_dropped = Axis.parse(axis.bare_key).label in search.packages.dropped
        if axis.is_installable and not is_dropped:
            packages[axis.label] = value
    return Shrunk(
        case=case.name,
        script=search.best,
        lines_before=lines_before,
        lines_after=count_lines(search.best),
        packages=packages,
        dropped=search.packages.dropped,
        passes_in=search.passing.cell.shown if search.passing else None,
        runs=trials.runs,
        stopped=stopped,
        bug_id=case.bug_id,
        fails_in=search.failing.result,
    )


def count_lines(text: str) -> int:
    return sum(bool(line.strip()) for line in text.splitlines())


def _script_of(cell: Cell) -> tuple[str, str]:
    """The name and text of the script, or of the one Python file that the command names."""
    case = cell.case
    names = [cell.script]
    if case.command and "script" not in cell.axes:
        names = list(case.command_paths)
    scripts = [name for name in names if name.endswith(".py") and name in case.contents]
    if not scripts:
        problem = f"{case.name} runs no Python file of its own folder"
        raise BadInput(f"{problem}, so there is nothing to shrink.")
    name = scripts[0]
    try:
        text = source_text(runnable(files_to_run(cell)[name]))
        libcst.parse_module(text)
    except (ValueError, libcst.ParserSyntaxError) as error:
        raise BadInput(f"{case.folder / name}: cannot be read as Python: {error}") from None
    return name, text


def _lines_in_traceback(result: CellResult, name: str, text: str) -> list[str]:
    """The code of the script's lines that the failure came through, the outermost first."""
    lines = dict(enumerate(text.splitlines(), start=1))
    calls = [call for call in calls_of(result.first_failure) if call.is_in(name)]
    found = [lines[call.number] for call in reversed(calls) if call.number in lines]
    return [line.partition("  #")[0].strip() for line in found]


class _Packages:
    """A cell's own packages, and those of them that its bug is known not to need."""

    def __init__(self, cell: Cell) -> None:
        axes = [Axis.parse(axis.bare_key) for axis in installables_of(cell.axes)]
        self._keys = {axis.label: axis.key for axis in axes}
        self._names = list(self._keys)
        self.dropped: tuple[str, ...] = ()

    def cut(self, trials: Trials, holds_without: Callable[[frozenset[str]], bool]) -> None:
        def left_out(kept: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in self._names if name not in kept)

        def holds(kept: tuple[str, ...]) -> bool:
            return holds_without(frozenset(self._keys[name] for name in left_out(kept)))

        def first(candidates: Sequence[tuple[str, ...]]) -> tuple[str, ...] | None:
            found = trials.first(holds)(candidates)
            if found is not None:
                self.dropped = left_out(found)
            return found

        ddmin(self._names, first, may_be_empty=True)


class _ShrinkInstall:
    """A failed install needs no script, so only its packages are cut."""

    best = ""
    passing: Trial | None = None

    def __init__(self, trials: Trials, failing: Trial, keep: Callable[[str], None]) -> None:
        self._trials = trials
        self.failing = failing
        self._keep = keep
        self.packages = _Packages(failing.cell)

    def run(self) -> None:
        self._keep(self.best)
        self.packages.cut(self._trials, self._fails_without)

    def _fails_without(self, dropped: frozenset[str]) -> bool:
        variation = Variation(dropped=dropped, as_of=self.failing.result.as_of)
        return self._trials.attempt(self.failing.cell, variation).failed_to_install


class _Shrink:
    """One search for a smaller script."""

    def __init__(
        self, trials: Trials, cell: Cell, deadline: Deadline, keep: Callable[[str], None]
    ) -> None:
        self._trials = trials
        self._keep = keep
        self._name, self.best = _script_of(cell)
        self.failing = failing_cell(trials, cell)
        self.passing = self._find_passing(deadline.share(_SHARE_FOR_A_PASS))
        # With no right cell to tell, `cart.price("tea")` would raise just as well, and rightly so,
        # without the `cart.add("tea")` before it. A crash is never right.
        failure = self.failing.result
        has_right_cell = self.passing and not instead_of_right(
            cell.case, self.passing.result, failure
        )
        self._is_careful = not has_right_cell and not failure.first_failure.crash
        self.packages = _Packages(cell)
        # Every candidate must give each of these its verdict.
        self._references = list(filter(None, (self.failing, self.passing)))
        self._in_traceback = _lines_in_traceback(self.failing.result, self._name, self.best)

    def _find_passing(self, deadline: Deadline) -> Trial | None:
        """A cell of the case's matrix, or else another release of one of the packages."""
        trials, failing = self._trials, self.failing
        with suppress(OutOfTime), deadline.enforced():
            others = itertools.chain(
                passing_cells(trials, failing), other_releases(trials, failing)
            )
            return next((trial for trial in others if trial.passes), None)
        return None

    def run(self) -> None:
        self._keep(self.best)
        with ExitStack() as leases:
            for trial in self._references:
                leases.enter_context(self._trials.engine.install(trial.cell, trial.resolved.lock))
            self._cut_script()
            self._cut_packages()

    def _cell_with(self, text: str, reference: Trial) -> Cell:
        case = reference.cell.case
        timeout = case.timeout
        if not any(symptom.hang for symptom in case.symptoms):
            slowest = max(attempt.seconds for attempt in reference.result.attempts)
            timeout = min(timeout, _SPARE_SECONDS + _SLOWDOWN * slowest)
        contents = {**case.contents, self._name: text.encode()}
        return replace(reference.cell, case=replace(case, contents=contents, timeout=timeout))

    def _keeps_verdicts(self, text: str, dropped: frozenset[str] = frozenset()) -> bool:
        for reference in self._references:
            packages: Resolution | Variation = reference.resolved
            if dropped:
                packages = Variation(dropped=dropped, as_of=reference.resolved.as_of)
            trial = self._trials.attempt(self._cell_with(text, reference), packages, remember=False)
            if trial.verdict != reference.verdict:
                return False
            if not self.passing and not self._fails_alike(trial):
                return False
        return True

    def _fails_alike(self, trial: Trial) -> bool:
        """A symptom such as `exception: ValueError` also fits the misuse that a cut can make."""
        original = learn(self.failing.result.first_failure)
        return not original.exception or original.matches(trial.result.first_failure, seen=())

    def _cut(self, source: Source, dropped: Collection[int]) -> str | None:
        return source.cut_carefully(dropped) if self._is_careful else source.cut(dropped)

    def _is_worth_a_run(self, text: str) -> bool:
        """Not without the script's line that failed."""
        return not self._in_traceback or self._in_traceback[-1] in text

    def _adopt(self, text: str) -> None:
        if text != self.best:
            self.best = text
            self._keep(text)
            self._trials.note(f"down to {count(count_lines(text), 'line')}")

    def _cut_script(self) -> None:
        self._try_guesses()
        before = None
        while self.best != before:
            before = self.best
            source = Source(self.best)
            self._reduce(source.numbers, partial(self._cut, source))
            source = Source(self.best)
            blocks = source.unconditional_blocks if self._is_careful else source.blocks
            self._reduce(blocks, partial(source.cut, ()))

    def _try_guesses(self) -> None:
        """What the failing lines need, with and without side effects; else all but the comments."""
        source = Source(self.best)
        guesses = []
        if self._in_traceback:
            for with_effects in (False, True):
                needed = source.needed_by(self._in_traceback, with_effects=with_effects)
                guesses.append(self._cut(source, set(source.numbers) - needed))
        guesses.append(source.cut())
        for text in guesses:
            if text is None or not self._is_worth_a_run(text):
                continue
            if text == self.best or self._keeps_verdicts(text):
                self._adopt(text)
                return

    def _reduce(self, items: Sequence[int], without: Callable[[set[int]], str | None]) -> None:
        def first(candidates: Sequence[tuple[int, ...]]) -> tuple[int, ...] | None:
            texts = {}
            for kept in candidates:
                text = without(set(items) - set(kept))
                if text == self.best:
                    return kept
                if text and self._is_worth_a_run(text):
                    texts[kept] = text

            def holds(kept: tuple[int, ...]) -> bool:
                return self._keeps_verdicts(texts[kept])

            found = self._trials.first(holds)(list(texts))
            if found is not None:
                self._adopt(texts[found])
            return found

        ddmin(items, first, may_be_empty=True)

    def _cut_packages(self) -> None:
        holds = partial(self._keeps_verdicts, self.best)
        self.packages.cut(self._trials, holds)
