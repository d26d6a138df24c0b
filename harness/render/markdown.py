"""A run as Markdown that fits an issue comment."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator, Sequence

from harness.model.result import Run
from harness.model.text import plain
from harness.render import findings, words
from harness.render.pivot import CaseView, Row, Table, view_run

COMMENT_BYTES = 65_000


def escape(text: str) -> str:
    """Stays text: no markup, no table cell, no link that we did not write, and nobody is mentioned."""
    text = html.escape(" ".join(plain(text).split()), quote=False)
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+-]", r"\\\g<0>", text)
    return re.sub(r"(?<!\w)@(?=\w)", "@&#8288;", text)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(view: CaseView, table: Table, rows: Sequence[Row]) -> Iterator[str]:
    has_reasons = any(table.reasons(row) for row in rows)
    head = [*["block"] * table.has_blocks, *["differs in"] * table.has_labels, *table.columns]
    head += [*["peak"] * table.has_peaks, *["why"] * has_reasons]
    yield from ["", f"**{table.heading}**"] if table.heading else []
    yield from ("", _line([escape(name) for name in head]), _line(["---"] * len(head)))
    for row in rows:
        texts = [*[escape(row.block)] * table.has_blocks, *[escape(row.label)] * table.has_labels]
        for cell in row.cells:
            text = escape(view.text(cell))
            texts.append(
                f"**{text}**"
                if cell and (cell.surprise or cell.verdict in ("fail", "flaky"))
                else text
            )
        texts += [row.peak] * table.has_peaks
        yield _line([*texts, *["<br>".join(map(escape, table.reasons(row)))] * has_reasons])


def _case(view: CaseView, most: int | None) -> Iterator[str]:
    """With `most`, plain passes go, surprises come first among the rest, and a case without any is folded."""
    rows = [row for table in view.tables for row in table.rows]
    kept = rows if most is None else [row for row in rows if not row.is_plain_pass]
    kept = sorted(kept, key=lambda row: not any(cell.surprise for cell in row.present))[:most]
    chosen, folded = (
        set(map(id, kept)),
        most is not None and not any(cell.surprise for cell in view.cells),
    )
    yield from (
        "",
        f"### {escape(view.name)}: {escape(view.summary.title[:300])}",
        "",
        f"**{escape(view.headline)}**",
    )
    if view.summary.source and re.fullmatch(r"https?://[\w./#?=&%+:~-]+", view.summary.source):
        yield f"([report]({view.summary.source}))"
    yield from ("", "<details><summary>cells</summary>") if folded else ()
    yield from ("", escape(f"Unless a row says otherwise: {view.fixed}.")) if view.fixed else ()
    for table in view.tables:
        if shown := [row for row in table.rows if id(row) in chosen]:
            yield from _table(view, table, shown)
    cut = [row for row in rows if id(row) not in chosen]
    passing = sum(row.is_plain_pass for row in cut)
    notes = [
        *view.notes[:most],
        *[f"cut to fit: {passing:,} passing rows and {len(cut) - passing:,} others"] * bool(cut),
    ]
    yield from ["", *(f"- {escape(note)}" for note in notes)] if notes else []
    yield from ("", "</details>") if folded else ()


def _changes(run: Run, most: int | None) -> Iterator[str]:
    if run.changes:
        yield from (
            "",
            "### What changed",
            "",
            _line(["case", "cell", "change", "under it", "blame"]),
            _line(["---"] * 5),
        )
    for change in run.changes[:most]:
        what = f"{change.change} ({change.before} -> {change.after})"
        texts = [
            change.case,
            words.settings(change.axes),
            what,
            ", ".join(findings.under(change))[:600],
        ]
        yield _line([escape(text) for text in (*texts, findings.blame_text(change))])
    if most is not None and len(run.changes) > most:
        yield from ("", f"Cut to fit: {len(run.changes) - most:,} more changes.")


def markdown(run: Run, limit: int = COMMENT_BYTES) -> str:
    views = list(view_run(run))
    head = [f"## {escape(words.tally(run.cells))}", "", escape(f"Run {run.id} on {run.machine}.")]
    head += [] if run.finished else ["The run is unfinished."]
    head += (
        [f"Shards are missing: {', '.join(map(str, run.missing_shards))}."]
        if run.missing_shards
        else []
    )
    most: int | None = None
    while True:
        lines = [
            *head,
            *_changes(run, most),
            *(line for view in views for line in _case(view, most)),
        ]
        text = "\n".join(lines) + "\n"
        if len(text.encode()) <= limit:
            return text
        if most == 0:
            ending = "\n\nThe rest is cut to fit; the HTML report has it all.\n"
            return (
                text.encode()[: limit - len(ending)]
                .decode("utf-8", "ignore")
                .rpartition("\n\n###")[0]
                + ending
            )
        most = min(len(run.cells), limit // 40) if most is None else most * 2 // 3
        views.sort(key=lambda view: not any(cell.surprise for cell in view.cells))
