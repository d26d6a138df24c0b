"""Runs as tables for a terminal."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

import rich.table
from rich import box
from rich.console import RenderableType
from rich.text import Text

from harness.model.results.run import CellResult, Run
from harness.model.text.display import plain
from harness.render import words
from harness.render.pivot import view_run
from harness.render.tables import CaseView, Row, Table

STYLES = {
    "pass": "green",
    "fail": "red",
    "flaky": "magenta",
    "error": "yellow",
    "unbuildable": "yellow",
    "skipped": "dim",
}
_SURPRISE_STYLE = "bold reverse"

# Widths, in characters.
_COLUMN_GAP = 3
_MARGIN = 5
_ENOUGH_FOR_REASONS = 40  # a longer reason is still readable when it wraps at this width
_WRAPPED_HEADING = 25  # a heading as long as this may wrap


def style_of(cell: CellResult | None) -> str:
    if cell is None:
        return ""
    style = STYLES[cell.verdict]
    if cell.surprise:
        return f"{style} {_SURPRISE_STYLE}"
    return style


def run_tables(run: Run, width: int, flags: Sequence[str] = ()) -> Iterator[RenderableType]:
    """What to print for a run, on a terminal that is `width` characters wide.

    `flags` end each command that it suggests.
    """
    for view in view_run(run):
        title = " ".join(view.summary.title.split())
        after_name = "" if title == view.name else f": {title}"  # a bare script may have none
        yield Text.assemble((plain(view.name), "bold"), plain(after_name))
        yield Text(plain(view.fixed), "dim")
        for table in view.tables:
            yield Text()
            yield from _table(view, table, width)
        for output in view.outputs:
            yield Text()
            yield Text(plain(output.heading), "bold")
            for line in output.lines:
                yield Text(plain(f"  {line}"))
        yield Text()
        for note in view.notes:
            yield Text(plain(note), "dim")
        yield Text(words.tally(view.cells), "bold")
        if command := words.log_command(view.cells):
            yield Text(plain(f"next: {shlex.join([*command, *flags])}"))
        yield Text()


def _table(view: CaseView, table: Table, width: int) -> Iterator[RenderableType]:
    """One table. Its reasons stand beside their rows if there is room, and else in footnotes."""
    footnotes = _number_reasons(table)
    longest_reason = max(map(len, footnotes), default=0)
    room = width - _width_without_reasons(view, table)
    reasons_fit = room >= min(longest_reason, _ENOUGH_FOR_REASONS)
    has_names = bool(table.heading) or table.has_blocks or table.has_labels

    grid = _empty_grid(table, has_names=has_names, has_reasons=bool(footnotes))
    for row in table.rows:
        texts = []
        if has_names:
            texts.append(Text(plain(_row_name(row))))
        for cell in row.cells:
            texts.append(Text(view.text(cell), style_of(cell)))
        if table.has_peaks:
            texts.append(Text(row.peak, "dim"))
        if footnotes:
            reasons = table.reasons(row)
            if reasons_fit:
                why = "\n".join(reasons)
            else:
                why = " ".join(footnotes[reason] for reason in reasons)
            texts.append(Text(plain(why)))
        grid.add_row(*texts)
    yield grid

    if not reasons_fit:
        for reason, mark in footnotes.items():
            yield Text(plain(f"{mark} {reason}"))


def _empty_grid(table: Table, *, has_names: bool, has_reasons: bool) -> rich.table.Table:
    # Headings are `Text`, because rich reads square brackets in a `str` as markup.
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    if has_names:
        grid.add_column(Text(table.heading), overflow="fold")
    for column in table.columns:
        is_short = len(column) < _WRAPPED_HEADING
        grid.add_column(Text(plain(column)), no_wrap=is_short, overflow="fold")
    if table.has_peaks:
        grid.add_column("peak", no_wrap=True)
    if has_reasons:
        grid.add_column("why", overflow="fold")
    return grid


def _number_reasons(table: Table) -> dict[str, str]:
    """Each distinct reason, with the mark of its footnote: `[1]`, `[2]` and so on."""
    marks: dict[str, str] = {}
    for row in table.rows:
        for reason in table.reasons(row):
            if reason not in marks:
                marks[reason] = f"[{len(marks) + 1}]"
    return marks


def _width_without_reasons(view: CaseView, table: Table) -> int:
    width = _MARGIN + max(len(_row_name(row)) for row in table.rows)
    for place, column in enumerate(table.columns):
        widest_verdict = max(len(view.text(row.cells[place])) for row in table.rows)
        width += _COLUMN_GAP + max(len(column), widest_verdict)
    if table.has_peaks:
        width += _COLUMN_GAP + max(len(row.peak) for row in table.rows)
    return width


def _row_name(row: Row) -> str:
    if row.block and row.label:
        return f"{row.block}: {row.label}"
    return row.block or row.label
