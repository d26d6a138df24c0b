"""Runs as tables for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table as Grid
from rich.text import Text

from harness.model.result import CellResult, Run
from harness.model.text import plain
from harness.render.pivot import CaseView, Table, view_run

STYLES = {
    "pass": "green",
    "fail": "red",
    "flaky": "magenta",
    "error": "yellow",
    "unbuildable": "yellow",
    "skipped": "dim",
}
_WIDE = 40


def style_of(cell: CellResult | None) -> str:
    return STYLES[cell.verdict] + " bold reverse" * cell.surprise if cell else ""


def _grid(view: CaseView, table: Table, width: int) -> Iterator[RenderableType]:
    """Reasons stand beside their rows where there is room, and else below the table, by number."""
    reasons = [table.reasons(row) for row in table.rows]
    names = [": ".join(filter(None, [row.block, row.label])) for row in table.rows]
    taken = sum(
        max(len(column), *(len(view.text(row.cells[at])) for row in table.rows)) + 3
        for at, column in enumerate(table.columns)
    )
    taken += table.has_peaks * (3 + max(len(row.peak) for row in table.rows))
    longest = max((len(reason) for found in reasons for reason in found), default=0)
    beside = width - taken - max(map(len, names)) - 5 >= min(longest, _WIDE)
    numbers = {
        reason: n
        for n, reason in enumerate(
            dict.fromkeys(reason for found in reasons for reason in found), 1
        )
    }
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    if table.heading or any(names):
        grid.add_column(Text(table.heading), overflow="fold")
    for column in table.columns:
        grid.add_column(Text(plain(column)), no_wrap=len(column) < 25, overflow="fold")
    if table.has_peaks:
        grid.add_column("peak", no_wrap=True)
    if numbers:
        grid.add_column("why", overflow="fold")
    for row, name, found in zip(table.rows, names, reasons, strict=True):
        texts = [Text(plain(name))] if table.heading or any(names) else []
        texts += [Text(view.text(cell), style_of(cell)) for cell in row.cells]
        texts += [Text(row.peak, "dim")] * table.has_peaks
        said = "\n".join(found) if beside else " ".join(f"[{numbers[reason]}]" for reason in found)
        grid.add_row(*texts, *([Text(plain(said))] if numbers else []))
    yield grid
    for reason, number in () if beside else numbers.items():
        yield Text(plain(f"[{number}] {reason}"))


def run_tables(run: Run, width: int) -> Iterator[RenderableType]:
    for view in view_run(run):
        yield Text.assemble(
            (plain(view.name), "bold"), ": ", plain(" ".join(view.summary.title.split()))
        )
        yield Text(plain(view.fixed), "dim")
        for table in view.tables:
            yield Text()
            yield from _grid(view, table, width)
        yield Text()
        yield from (Text(plain(note), "dim") for note in view.notes)
        yield Text(view.headline, "bold")
        yield Text()
