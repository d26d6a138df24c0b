"""All that is stored about one case."""

from __future__ import annotations

from harness.model.case.definition import Case
from harness.model.case.expand import Defaults
from harness.model.results.history import ReleaseHistory
from harness.model.results.run import CellResult
from harness.model.results.searches import (
    Bisection,
    Explanation,
    Finding,
    FollowUp,
    Intake,
    Proposal,
    Shrunk,
    Workaround,
)
from harness.record import Record, replace


class CaseRecord(Record, frozen=True, kw_only=True):
    """A case as it was last run, with the runs and searches of that very script and symptom."""

    case: Case
    defaults: Defaults
    last_run: str = ""  # its id
    cells: tuple[CellResult, ...] = ()  # of its runs, the newest first; one cell may have several
    bisections: tuple[Bisection, ...] = ()
    output_bisections: tuple[Bisection, ...] = ()  # whose verdicts are not about the symptom
    explanation: Explanation | None = None
    shrunk: Shrunk | None = None
    intake: Intake | None = None
    follow_up: FollowUp | None = None
    proposals: tuple[Proposal, ...] = ()
    left_out: tuple[str, ...] = ()  # for each stored search that cannot count, why not

    def including(self, found: Finding) -> CaseRecord:
        """The record with a new finding in the place of its earlier self."""
        match found:
            case Bisection(on_output=True):
                return replace(self, output_bisections=(*self.output_bisections, found))
            case Bisection():
                others = [one for one in self.bisections if one.command != found.command]
                return replace(self, bisections=(*others, found))
            case Explanation():
                return replace(self, explanation=found)
            case Shrunk():
                return replace(self, shrunk=found)
            case Intake():
                return replace(self, intake=found)
            case FollowUp():
                return replace(self, follow_up=found)
            case Proposal():
                return replace(self, proposals=(*self.proposals, found))

    @property
    def current_cells(self) -> list[CellResult]:
        """For a table: of each cell of its runs, the newest result that says something."""
        current: dict[str, CellResult] = {}
        for cell in self.cells:
            if cell.id not in current or not current[cell.id].says_something:
                current[cell.id] = cell
        return list(current.values())

    @property
    def workarounds(self) -> list[Workaround]:
        found = list(self.follow_up.workarounds) if self.follow_up else []
        if self.explanation and self.explanation.workaround:
            found.append(self.explanation.workaround)
        return found

    @property
    def search_cells(self) -> list[CellResult]:
        """The results that came from no run, and so have no log."""
        cells: list[CellResult | None] = [*self.follow_up.cells] if self.follow_up else []
        for bisection in self.bisections:
            cells += bisection.cells.values()
        if self.explanation:
            cells.append(self.explanation.fails_in)
            cells += [factor.cell for factor in self.explanation.factors]
        cells += [workaround.cell for workaround in self.workarounds]
        cells += [cell for one in self.proposals for pair in one.pairs for cell in pair]
        if self.intake:
            cells += [self.intake.cell, self.intake.right_cell]
        return [cell for cell in cells if cell]

    def history_of(self, axis: str) -> ReleaseHistory | None:
        """A package's releases, as the latest bisect over them saw the index."""
        histories = [one.history for one in self.bisections if one.axis == axis and one.history]
        return histories[-1] if histories else None
