"""`repro shrink`: the least script and packages that still show the symptom, and still pass where they did."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

import libcst
from msgspec.structs import replace as with_fields

from harness.engine.planning import one_cell
from harness.envs.request import Request
from harness.errors import BadInput
from harness.model.axes import PACKAGES, package_name, packages_of
from harness.model.case import Case, Cell
from harness.model.findings import Shrunk
from harness.model.lock import Resolution
from harness.triage.cutting import Source
from harness.triage.minimise import minimise
from harness.triage.starting import Pairs, failing_cell, passing_cells
from harness.triage.trials import OutOfRuns, Trial, Trials
from harness.workspace.text import decode


def count_lines(text: str) -> int:
    return sum(bool(line.strip()) for line in text.splitlines())


def _script_of(cell: Cell) -> tuple[str, str]:
    """The name and text of the script, or of the one Python file that the command names."""
    case = cell.case
    names = case.command_paths if case.command and "script" not in cell.axes else [cell.script]
    name = next((name for name in names if name.endswith(".py") and name in case.contents), None)
    if name is None:
        raise BadInput(
            f"{case.name} runs no Python file of its own folder, so there is nothing to shrink."
        )
    try:
        libcst.parse_module(text := decode(case.contents[name]))
    except (ValueError, libcst.ParserSyntaxError) as error:
        raise BadInput(f"{case.folder / name}: cannot be read as Python: {error}") from None
    return name, text


class _Shrink:
    def __init__(
        self, trials: Trials, cell: Cell, budget: float, keep: Callable[[str], None]
    ) -> None:
        self._trials = trials
        self._deadline = time.monotonic() + budget
        self._keep = keep
        self.name, self.best = _script_of(cell)
        self.failing = failing_cell(trials, cell)
        self.passing = next(passing_cells(trials, self.failing), None)
        self.dropped: tuple[str, ...] = ()
        # The lines of the script that the failure came through. A candidate without the innermost is not worth a run.
        stack = next(
            (
                attempt.stack or ""
                for attempt in self.failing.result.attempts
                if attempt.outcome == "fail"
            ),
            "",
        )
        numbers = re.findall(
            rf'File "(?:[^"]*[/\\]work[/\\])?{re.escape(self.name)}", line (\d+)', stack
        )
        lines = [
            self.best.splitlines()[int(n) - 1]
            for n in numbers
            if 0 < int(n) <= len(self.best.splitlines())
        ]
        self._through = [line.partition("  #")[0].strip() for line in lines]

    def _with(self, trial: Trial, text: str) -> Cell:
        case = trial.cell.case
        slowest = max(attempt.seconds for attempt in trial.result.attempts)
        hangs = any(symptom.hang for symptom in case.symptoms)
        timeout = (
            case.timeout if hangs else min(case.timeout, 10 + 3 * slowest)
        )  # a cut can make an endless loop
        return replace(
            trial.cell,
            case=replace(
                case, contents={**case.contents, self.name: text.encode()}, timeout=timeout
            ),
        )

    def _holds(
        self, text: str, how: Callable[[Trial], Resolution | Callable[[Request], Resolution] | None]
    ) -> bool:
        for trial in filter(None, (self.failing, self.passing)):
            if time.monotonic() > self._deadline:
                raise OutOfRuns("out of time")
            if (
                self._trials.attempt(self._with(trial, text), how(trial), remember=False).verdict
                != trial.verdict
            ):
                return False
        return True

    def _accepts(self, text: str | None) -> bool:
        if text is None or not all(line in text for line in self._through[:1]):
            return False
        return text == self.best or self._holds(text, lambda trial: trial.resolution)

    def _adopt(self, text: str | None) -> None:
        if text is not None and text != self.best:
            self.best = text
            self._keep(text)
            self._trials.note(f"down to {count_lines(text)} lines")

    def _reduce(self, items: Sequence[int], render: Callable[[set[int]], str | None]) -> None:
        """`render` gets the items to do without."""

        def first(candidates: Sequence[tuple[int, ...]]) -> tuple[int, ...] | None:
            texts = {kept: render(set(items) - set(kept)) for kept in candidates}
            worthy = [
                kept
                for kept, text in texts.items()
                if text and all(line in text for line in self._through[:1])
            ]

            def holds(kept: tuple[int, ...]) -> bool:
                return self._accepts(texts[kept])

            found = next((kept for kept in worthy if texts[kept] == self.best), None)
            if found is None:
                found = self._trials.first(holds)(worthy)
            self._adopt(None if found is None else texts[found])
            return found

        minimise(items, first, may_be_empty=True)

    def _cut_script(self) -> None:
        source = Source(self.best)
        slices = [
            source.needed_by(self._through, with_effects=wide)
            for wide in (False, True)
            if self._through
        ]
        guesses = [*(source.cut(set(source.numbers) - kept) for kept in slices), source.cut()]
        self._adopt(next((text for text in guesses if self._accepts(text)), None))
        before = None
        while self.best != before:
            before, source = self.best, Source(self.best)
            self._reduce(source.numbers, source.cut)
            source = Source(self.best)
            self._reduce(source.blocks, lambda blocks, whole=source: whole.cut((), blocks))  # type: ignore[misc]

    def _cut_packages(self) -> None:
        names = list(packages_of(self.failing.cell.axes))

        def holds(kept: tuple[str, ...]) -> bool:
            gone = set(names) - set(kept)

            def how(trial: Trial) -> Callable[[Request], Resolution]:
                def resolve(request: Request) -> Resolution:
                    assert trial.resolution
                    wants = {
                        name: value for name, value in request.wants.items() if name not in gone
                    }
                    local = tuple(file for file in request.local if file.name not in gone)
                    day = trial.resolution.as_of
                    return self._trials.engine.resolver.resolve(
                        with_fields(request, wants=wants, local=local, as_of=day)
                    )

                return resolve

            return self._holds(self.best, how)

        def first(candidates: Sequence[tuple[str, ...]]) -> tuple[str, ...] | None:
            found = self._trials.first(holds)(candidates)
            self.dropped = (
                self.dropped
                if found is None
                else tuple(name for name in names if name not in found)
            )
            return found

        minimise(names, first, may_be_empty=True)

    def run(self) -> str | None:
        """Why it stopped early, if it did."""
        self._keep(self.best)
        with ExitStack() as held:
            for trial in filter(None, (self.failing, self.passing)):
                assert trial.resolution
                held.enter_context(
                    self._trials.engine.environment(trial.cell, trial.resolution.lock)
                )
            try:
                self._cut_script()
                self._cut_packages()
            except OutOfRuns:
                return "budget"
            except KeyboardInterrupt:
                return "interrupted"
        return None


def shrink(
    trials: Trials, case: Case, pairs: Pairs, budget: float, keep: Callable[[str], None]
) -> Shrunk:
    """`keep` is given each better script as soon as it is known."""
    cell = one_cell(case, pairs)
    search = _Shrink(trials, cell, budget, keep)
    before = count_lines(search.best)
    stopped = search.run()
    kept = {
        axis: value
        for axis, value in cell.shown.items()
        if axis.startswith(PACKAGES) and package_name(axis) not in search.dropped
    }
    return Shrunk(
        case=case.name,
        script=search.best,
        lines_before=before,
        lines_after=count_lines(search.best),
        packages={axis.removeprefix(PACKAGES): value for axis, value in kept.items()},
        dropped=search.dropped,
        passes_in=search.passing.cell.shown if search.passing else None,
        runs=trials.runs,
        stopped=stopped,
    )
