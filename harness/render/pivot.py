"""A case's cells as tables: grouped by block, with one axis across and only what varies down the side."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.model.result import CaseSummary, CellResult, Run
from harness.render import words

MOST_COLUMNS = 6
NOTABLE_MB = 300


@dataclass(frozen=True)
class Row:
    block: str
    label: str
    cells: tuple[CellResult | None, ...]

    @property
    def present(self) -> list[CellResult]:
        return [cell for cell in self.cells if cell]

    @property
    def peak(self) -> str:
        """The most memory that each cell took."""
        peaks = [
            max((attempt.peak_memory_mb for attempt in cell.attempts), default=0)
            for cell in self.present
        ]
        return f"{' / '.join(str(peak or '-') for peak in peaks)} MB" if any(peaks) else ""

    @property
    def is_plain_pass(self) -> bool:
        return all(cell.verdict == "pass" and not cell.surprise for cell in self.present)


@dataclass(frozen=True)
class Table:
    """A table with no axis across has the one column `verdict`."""

    role: str | None
    columns: tuple[str, ...]
    rows: tuple[Row, ...]

    @property
    def heading(self) -> str:
        return {"control": "Controls (never a reproduction)", "workaround": "Workarounds"}.get(
            self.role or "", ""
        )

    @cached_property
    def has_blocks(self) -> bool:
        return any(row.block for row in self.rows)

    @cached_property
    def has_labels(self) -> bool:
        return any(row.label for row in self.rows)

    @cached_property
    def has_peaks(self) -> bool:
        """Memory is worth a column only for a framework's sizes."""
        cells = (cell for row in self.rows for cell in row.present)
        return any(
            attempt.peak_memory_mb >= NOTABLE_MB for cell in cells for attempt in cell.attempts
        )

    def reasons(self, row: Row) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for column, cell in zip(self.columns, row.cells, strict=True):
            if cell and (reason := words.why(cell)):
                by_reason.setdefault(reason, []).append(column)
        return [
            reason if len(by_reason) == 1 else f"{', '.join(where)}: {reason}"
            for reason, where in by_reason.items()
        ]


@dataclass(frozen=True)
class CaseView:
    """`fixed` is what all rows have, unless they say otherwise."""

    name: str
    summary: CaseSummary
    cells: tuple[CellResult, ...]
    fixed: str
    tables: tuple[Table, ...]

    def text(self, cell: CellResult | None) -> str:
        return (
            words.verdict_text(cell, differs=bool(self.summary.differs_from_report)) if cell else ""
        )

    @property
    def headline(self) -> str:
        return f"{words.state(self.cells)}: {words.tally(self.cells)}"

    @property
    def notes(self) -> list[str]:
        differs = (
            self.summary.differs_from_report
            if any(cell.verdict == "pass" for cell in self.cells)
            else ()
        )
        notes = [f"* differs from the report: {text}" for text in differs]
        notes += dict.fromkeys(f"note: {note}" for cell in self.cells for note in cell.notes)
        return notes + ["note: run with no sandbox"] * any(
            cell.sandboxed is False for cell in self.cells
        )


def _varying(cells: Sequence[CellResult]) -> list[str]:
    axes = dict.fromkeys(axis for cell in cells for axis in cell.axes)
    return [axis for axis in axes if len({cell.axes.get(axis) for cell in cells}) > 1]


def _across(cells: Sequence[CellResult], common: Collection[str]) -> str | None:
    """The axis to pivot on: one that fills its grid, and leaves something for the rows or is `common` to blocks."""
    varying = _varying(cells)
    sizes = {axis: len({cell.axes.get(axis) for cell in cells}) for axis in varying}

    def is_dense(axis: str) -> bool:
        rows = {tuple(cell.axes.get(other) for other in varying if other != axis) for cell in cells}
        return len(cells) > 0.6 * len(rows) * sizes[axis]

    useful = [axis for axis in varying if len(varying) > 1 or axis in common]
    fitting = [axis for axis in useful if sizes[axis] <= MOST_COLUMNS and is_dense(axis)]
    return min(fitting, key=lambda axis: (sizes[axis], axis != "platform"), default=None)


def _table(
    cells: Sequence[CellResult], reference: dict[str, str], common: Collection[str]
) -> Table:
    across, varying = _across(cells, common), _varying(cells)
    values = list(dict.fromkeys(cell.axes.get(across or "") for cell in cells))
    grid: dict[object, dict[str | None, CellResult]] = {}
    for cell in cells:
        grid.setdefault(tuple(cell.axes.get(axis) for axis in varying if axis != across), {})[
            cell.axes.get(across or "")
        ] = cell
    rows = []
    for found in grid.values():
        first = next(iter(found.values()))
        shown = {
            axis: {words.resolved(cell, axis) for cell in found.values()}
            for axis in first.axes | reference
        }
        label = [
            words.setting(axis, next(iter(seen)) if len(seen) == 1 else first.axes.get(axis))
            for axis, seen in shown.items()
            if axis != across
            and (
                axis in varying
                or first.axes.get(axis) != reference.get(axis)
                or (axis == "python" and "up from" in str(seen))
            )
        ]
        rows.append(Row(first.block, ", ".join(label), tuple(found.get(value) for value in values)))
    columns = tuple(words.setting(across, value) for value in values) if across else ("verdict",)
    return Table(cells[0].role, columns, tuple(rows))


def view_case(name: str, summary: CaseSummary, cells: Sequence[CellResult]) -> CaseView:
    blocks: dict[tuple[str | None, str], list[CellResult]] = {}
    for cell in sorted(cells, key=lambda cell: cell.role or ""):
        blocks.setdefault((cell.role, cell.block), []).append(cell)
    first = next(iter(blocks.values()))
    reference = first[0].axes
    spreads = Counter(
        (axis, frozenset(cell.axes.get(axis) for cell in block))
        for block in blocks.values()
        for axis in _varying(block)
    )
    common = {axis for (axis, _), blocks_with_it in spreads.items() if blocks_with_it > 1}
    tables = [_table(block, reference, common) for block in blocks.values()]
    joined = [
        Table(role, columns, tuple(row for table in same for row in table.rows))
        for (role, columns), same in itertools.groupby(
            tables, lambda table: (table.role, table.columns)
        )
    ]
    always_shown = set.intersection(*(set(_varying(block)) for block in blocks.values()))
    values = {
        axis: {
            words.resolved(cell, axis) for cell in cells if cell.axes.get(axis) == reference[axis]
        }
        for axis in reference
    }
    fixed = {
        a: (values[a].pop() if len(values[a]) == 1 else None) or v
        for a, v in reference.items()
        if a not in always_shown
    }
    return CaseView(name, summary, tuple(cells), words.settings(fixed), tuple(joined))


def view_run(run: Run) -> Iterator[CaseView]:
    by_case: dict[str, list[CellResult]] = {}
    for cell in run.cells:
        by_case.setdefault(cell.case, []).append(cell)
    for name, cells in by_case.items():
        yield view_case(name, run.cases.get(name) or CaseSummary(name), cells)
