"""Arranging a case's cells as tables.

Each block of the matrix gets a table, with at most one axis across and only what varies down the
side. What does not vary is said once, above the tables:

    linux, pandas 1.1.4

                   Python 3.8   Python 3.9
    numpy 1.19.3   pass         pass
    numpy 1.19.4   pass         fail
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from harness.model.case.axis import Axes, Axis, conda_of
from harness.model.results.run import CaseSummary, CellResult, Output, Run
from harness.render import words
from harness.render.outputs import view_outputs
from harness.render.tables import CaseView, Row, Table

MOST_COLUMNS = 6
_LEAST_FILLED = 0.6  # the share of a grid that must hold cells, not gaps


def cells_by_case(run: Run) -> dict[str, list[CellResult]]:
    grouped = defaultdict(list)
    for cell in run.cells:
        grouped[cell.case].append(cell)
    return grouped


def view_run(run: Run) -> Iterator[CaseView]:
    for name, cells in cells_by_case(run).items():
        summary = run.cases.get(name) or CaseSummary(name)
        outputs = [output for output in run.outputs if output.case == name]
        yield view_case(name, summary, cells, outputs)


def view_case(
    name: str, summary: CaseSummary, cells: Sequence[CellResult], outputs: Sequence[Output]
) -> CaseView:
    blocks = _split_into_blocks(cells)
    # A row names only what varies in its block, or differs from this first cell.
    reference = blocks[0].cells[0].axes
    shared = _axes_varied_alike(blocks)
    tables = [block.table(reference, shared) for block in blocks]

    fixed = {}
    for axis, typed in reference.items():
        if not all(axis in block.varying for block in blocks):
            fixed[axis] = _fixed_value(cells, axis, typed)

    return CaseView(
        name=name,
        summary=summary,
        cells=tuple(cells),
        fixed=words.settings(fixed),
        tables=tuple(_join_tables(tables)),
        outputs=tuple(view_outputs(outputs)),
    )


class _Block:
    """The cells that come from one block of a matrix."""

    def __init__(self, cells: Sequence[CellResult]) -> None:
        self.cells = cells
        # The axes that have several values here, with those values. None stands for unset.
        self.varying: dict[str, list[str | None]] = {}
        all_axes = itertools.chain.from_iterable(cell.axes for cell in cells)
        for axis in dict.fromkeys(all_axes):
            values = list(dict.fromkeys(cell.axes.get(axis) for cell in cells))
            if len(values) > 1:
                self.varying[axis] = values

    def table(self, reference: Axes, shared: Collection[str]) -> Table:
        across = self._choose_axis_across(shared)
        if across is None:
            values: list[str | None] = [None]
            columns = ["verdict"]
        else:
            values = self.varying[across]
            columns = [words.setting(across, value) for value in values]

        rows = []
        for by_value in self._grid(across):
            cells = list(by_value.values())
            row = Row(
                block=cells[0].block,
                label=self._row_label(cells, across, reference),
                cells=tuple(map(by_value.get, values)),
            )
            rows.append(row)
        return Table(self.cells[0].role, tuple(columns), tuple(rows))

    def _choose_axis_across(self, shared: Collection[str]) -> str | None:
        """The suitable axis with the fewest values, and the platform if there is a tie."""
        suitable = []
        for axis in self.varying:
            # The only axis that varies reads better down the side, unless other blocks vary it
            # too: then each block becomes one row of a joint table.
            is_useful = len(self.varying) > 1 or axis in shared
            if is_useful and self._makes_a_compact_grid(axis):
                suitable.append(axis)

        def preference(axis: str) -> tuple[int, bool]:
            return len(self.varying[axis]), axis != "platform"

        return min(suitable, key=preference, default=None)

    def _makes_a_compact_grid(self, across: str) -> bool:
        columns = len(self.varying[across])
        if columns > MOST_COLUMNS:
            return False
        rows = len(self._grid(across))
        return len(self.cells) > _LEAST_FILLED * rows * columns

    def _grid(self, across: str | None) -> list[dict[str | None, CellResult]]:
        """For each row, its cells by their value of the axis across."""
        down = [axis for axis in self.varying if axis != across]
        rows: dict[tuple[str | None, ...], dict[str | None, CellResult]] = defaultdict(dict)
        for cell in self.cells:
            row = tuple(map(cell.axes.get, down))
            column = cell.axes.get(across) if across else None
            rows[row][column] = cell
        return list(rows.values())

    def _row_label(self, cells: Sequence[CellResult], across: str | None, reference: Axes) -> str:
        own = cells[0].axes
        lacks_conda = len(conda_of(reference)) > 1 and not conda_of(own)
        parts = ["no conda packages"] if lacks_conda else []
        for axis in {**own, **reference}:
            if axis == across or (lacks_conda and Axis.parse(axis).is_conda):
                continue
            typed = own.get(axis)
            python_rose = axis == "python" and any(map(words.raised_python, cells))
            if axis in self.varying or typed != reference.get(axis) or python_rose:
                parts.append(words.setting(axis, _agreed_value(cells, axis, typed)))
        return ", ".join(parts)


def _split_into_blocks(cells: Iterable[CellResult]) -> list[_Block]:
    """The case's own blocks come first, then its controls, then its workarounds."""
    grouped = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: cell.role or ""):
        grouped[cell.role, cell.block].append(cell)
    return [_Block(group) for group in grouped.values()]


def _axes_varied_alike(blocks: Iterable[_Block]) -> set[str]:
    """The axes that two or more blocks vary over the same values."""
    seen = set()
    shared = set()
    for block in blocks:
        for axis, values in block.varying.items():
            variation = (axis, frozenset(values))
            if variation in seen:
                shared.add(axis)
            seen.add(variation)
    return shared


def _join_tables(tables: Iterable[Table]) -> Iterator[Table]:
    """Makes one table of neighbours that have the same role and columns."""
    groups = itertools.groupby(tables, key=lambda table: (table.role, table.columns))
    for (role, columns), group in groups:
        rows: list[Row] = []
        for table in group:
            rows += table.rows
        yield Table(role, columns, tuple(rows))


def _fixed_value(cells: Iterable[CellResult], axis: str, typed: str) -> str:
    alike = [cell for cell in cells if cell.axes.get(axis) == typed]
    return _agreed_value(alike, axis, typed) or typed


def _agreed_value(cells: Iterable[CellResult], axis: str, typed: str | None) -> str | None:
    """What an axis resolved to if the cells agree on that, and else its value as typed."""
    values = {words.resolved(cell, axis) for cell in cells}
    if len(values) == 1:
        return values.pop()
    return typed
