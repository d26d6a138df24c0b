"""A case's results as tables, in no format yet. `pivot` builds them, and each view draws them."""

from __future__ import annotations

import itertools
from collections import defaultdict
from functools import cached_property

from harness.model.results.run import CaseSummary, CellResult
from harness.record import Record
from harness.render import words
from harness.render.outputs import OutputView

# Memory is worth a column only at the sizes that a framework takes.
NOTABLE_MB = 300

_ROLE_HEADINGS: dict[str | None, str] = {
    "control": "Controls (never a reproduction)",
    "workaround": "Workarounds",
}


class Row(Record, frozen=True, eq=False):  # compared by identity, so that a set can hold rows
    """Cells that differ only in the axis that runs across their table."""

    block: str  # the name of the matrix block that they come from
    label: str  # the settings that tell this row from the others
    cells: tuple[CellResult | None, ...]  # one for each column; None where the matrix has a gap

    @property
    def present(self) -> list[CellResult]:
        return [cell for cell in self.cells if cell]

    @property
    def peaks_mb(self) -> list[int]:
        """The most memory that each cell took, or 0 where none was measured."""
        return [_peak_mb(cell) for cell in self.present]

    @property
    def peak(self) -> str:
        """The text of the memory column, such as `410 / - / 395 MB`."""
        peaks = self.peaks_mb
        if not any(peaks):
            return ""
        return " / ".join(str(peak or "-") for peak in peaks) + " MB"

    @property
    def has_surprise(self) -> bool:
        return any(cell.surprise for cell in self.present)

    @property
    def is_plain_pass(self) -> bool:
        return not self.has_surprise and all(cell.verdict == "pass" for cell in self.present)


class Table(Record, frozen=True, dict=True):
    """Rows that have the same role and the same columns."""

    role: str | None
    columns: tuple[str, ...]  # the values of the axis across, or just "verdict" if there is none
    rows: tuple[Row, ...]

    @property
    def heading(self) -> str:
        return _ROLE_HEADINGS.get(self.role, "")

    @cached_property
    def has_blocks(self) -> bool:
        return any(row.block for row in self.rows)

    @cached_property
    def has_labels(self) -> bool:
        return any(row.label for row in self.rows)

    @cached_property
    def has_peaks(self) -> bool:
        return any(max(row.peaks_mb) >= NOTABLE_MB for row in self.rows)

    def reasons(self, row: Row) -> list[str]:
        """The reasons for a row's verdicts. If there are several, each names its columns."""
        columns_by_reason = defaultdict(list)
        for column, cell in zip(self.columns, row.cells, strict=True):
            if cell and (reason := words.why(cell)):
                columns_by_reason[reason].append(column)
        if len(columns_by_reason) == 1:
            return list(columns_by_reason)

        reasons = []
        for reason, columns in columns_by_reason.items():
            reasons.append(f"{', '.join(columns)}: {reason}")
        return reasons


class CaseView(Record, frozen=True):
    """All that a view shows of one case in one run."""

    name: str
    summary: CaseSummary
    cells: tuple[CellResult, ...]
    fixed: str  # the settings that all rows have, unless they say otherwise
    tables: tuple[Table, ...]
    outputs: tuple[OutputView, ...] = ()

    def text(self, cell: CellResult | None) -> str:
        """What stands in a table for a cell, or for a gap."""
        if cell is None:
            return ""
        return words.verdict_text(cell, differs=bool(self.summary.differs_from_report))

    @property
    def rows(self) -> list[Row]:
        return list(itertools.chain.from_iterable(table.rows for table in self.tables))

    @property
    def has_surprise(self) -> bool:
        return any(cell.surprise for cell in self.cells)

    @property
    def notes(self) -> list[str]:
        """The footnotes below the tables."""
        notes = []
        if any(cell.verdict == "pass" for cell in self.cells):
            for difference in self.summary.differs_from_report:
                notes.append(f"* differs from the report: {difference}")

        cell_notes: list[str] = []
        for cell in self.cells:
            cell_notes += cell.notes
        for note in dict.fromkeys(cell_notes):
            notes.append(f"note: {note}")

        if any(cell.sandboxed is False for cell in self.cells):
            notes.append("note: run with no sandbox")
        return notes


def _peak_mb(cell: CellResult) -> int:
    return max((attempt.peak_memory_mb for attempt in cell.attempts), default=0)
