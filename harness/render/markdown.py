"""A run as Markdown that fits an issue comment.

A run that is too long is written again with ever fewer rows. Throughout, `most_rows` is the limit
for each case and for the changes, and None means that nothing is left out.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from harness.model.results.run import CellResult, Run
from harness.model.text.display import plain
from harness.render import findings, words
from harness.render.pivot import view_run
from harness.render.tables import CaseView, Row, Table

COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters

_SHORT_ROW_BYTES = 40  # for a first guess at how many rows fit
_TITLE_LENGTH = 300
_DIFFERENCES_LENGTH = 600
_CUT_NOTICE = "\n\nThe rest is cut to fit; the HTML report has it all.\n"

# The punctuation in: # a *b* _c_ [d] `e` | f, but not in snake_case
_MARKUP = re.compile(
    r"""
      [\\`*\[\]|~$]     # markup wherever it stands
    | (?<![^\W_]) _     # an underscore that could open emphasis,
    | _ (?![^\W_])      # or close it
    | ^ [#+-]           # the start of a heading or a list
    """,
    re.VERBOSE,
)
# What GitHub would turn into a link, a mention, a reference or an emoji.
_LIVE = re.compile(
    r"""
      @ (?= \w )                                    # @someone, and someone@example.org
    | : (?= // ) | \b www (?= \. )                   # an address
    | (?<! & ) \# (?= \d ) | \b GH (?= -\d )         # a reference to an issue
    | (?<! \d ) : (?= [\w+-]+ : )                    # :smile:
    """,
    re.VERBOSE | re.IGNORECASE,
)
# It does none of that where this invisible character breaks the text up.
_WORD_JOINER = "&#8288;"
# An address with no character that could end a Markdown link.
_SAFE_URL = re.compile(r"https?://[\w./#?=&%+:~-]+")


def markdown(run: Run, limit: int = COMMENT_BYTES) -> str:
    """A run in at most `limit` bytes."""
    views = list(view_run(run))
    text = _document(run, views, most_rows=None)
    if _fits(text, limit):
        return text

    # The end may have to go, so the cases with surprises come first.
    views.sort(key=lambda view: not view.has_surprise)
    most_rows = min(len(run.cells), limit // _SHORT_ROW_BYTES)
    while True:
        text = _document(run, views, most_rows)
        if _fits(text, limit):
            return text
        if most_rows == 0:
            return _drop_last_cases(text, limit)
        most_rows = most_rows * 2 // 3


def escape(text: str) -> str:
    """Text that stays text: it makes no markup, table cell or link, and mentions nobody."""
    text = " ".join(plain(text).split())
    text = html.escape(text, quote=False)
    text = _MARKUP.sub(r"\\\g<0>", text)
    return _LIVE.sub(rf"\g<0>{_WORD_JOINER}", text)


def code_block(text: str, language: str = "", *, exact: bool = False) -> str:
    """A fenced block of Markdown.

    Its fence is longer than any that the text holds. Unless `exact`, the end is trimmed.
    """
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    body = plain(text).removesuffix("\n") if exact else plain(text).rstrip()
    return f"{fence}{language}\n{body}\n{fence}"


def inline_code(text: str) -> str:
    """Text on one line, in which nothing has any meaning."""
    text = " ".join(plain(text).split())
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def case_tables(view: CaseView, most_rows: int | None) -> str:
    return "\n".join(_case_body(view, most_rows))


def _fits(text: str, limit: int) -> bool:
    return len(text.encode()) <= limit


def _drop_last_cases(text: str, limit: int) -> str:
    room = limit - len(_CUT_NOTICE)
    start = text.encode()[:room].decode("utf-8", "ignore")
    whole_sections, _, _ = start.rpartition("\n\n###")
    return whole_sections + _CUT_NOTICE


def _document(run: Run, views: Iterable[CaseView], most_rows: int | None) -> str:
    lines = list(_header(run))
    lines += _changes(run, most_rows)
    for view in views:
        lines += _case(view, most_rows)
    return "\n".join(lines) + "\n"


def _header(run: Run) -> Iterator[str]:
    yield f"## {escape(words.tally(run.cells))}"
    yield from _paragraph(escape(f"Run {run.id} on {run.machine}."))
    if not run.finished:
        yield "The run is unfinished."
    if run.missing_shards:
        shards = ", ".join(map(str, run.missing_shards))
        yield f"Shards are missing: {shards}."


def _changes(run: Run, most_rows: int | None) -> Iterator[str]:
    if not run.changes:
        return
    yield from _paragraph("### What changed")
    yield from table_head(["case", "cell", "change", "under it", "blame"])

    shown = run.changes[:most_rows]
    for change in shown:
        differences = ", ".join(findings.under(change))
        texts = [
            change.case,
            words.settings(change.axes),
            findings.change_text(change),
            differences[:_DIFFERENCES_LENGTH],
            findings.blame_text(change),
        ]
        yield table_line(map(escape, texts))

    if left_out := len(run.changes) - len(shown):
        yield from _paragraph(f"Cut to fit: {left_out:,} more changes.")


def _case(view: CaseView, most_rows: int | None) -> Iterator[str]:
    title = view.summary.title[:_TITLE_LENGTH]
    yield from _paragraph(f"### {escape(view.name)}: {escape(title)}")
    yield from _paragraph(f"**{escape(words.tally(view.cells))}**")
    source = view.summary.source
    if source and _SAFE_URL.fullmatch(source):
        yield f"([report]({source}))"

    is_folded = most_rows is not None and not view.has_surprise
    if is_folded:
        yield from _paragraph("<details><summary>cells</summary>")
    yield from _case_body(view, most_rows)
    if is_folded:
        yield from _paragraph("</details>")


def _case_body(view: CaseView, most_rows: int | None) -> Iterator[str]:
    if view.fixed:
        yield from _paragraph(escape(f"Unless a row says otherwise: {view.fixed}."))

    kept = _rows_to_keep(view, most_rows)
    for table in view.tables:
        if rows := [row for row in table.rows if row in kept]:
            yield from _table(view, table, rows)

    for output in view.outputs[:most_rows]:
        yield from _paragraph(escape(output.heading))
        yield from _paragraph(code_block("\n".join(output.lines)))

    notes = view.notes[:most_rows]
    if cut := [row for row in view.rows if row not in kept]:
        passing = sum(row.is_plain_pass for row in cut)
        others = len(cut) - passing
        notes.append(f"cut to fit: {passing:,} passing rows and {others:,} others")
    if notes:
        yield ""
        for note in notes:
            yield f"- {escape(note)}"


def _rows_to_keep(view: CaseView, most_rows: int | None) -> set[Row]:
    """Under a limit, plain passes go first and surprises go last."""
    if most_rows is None:
        return set(view.rows)
    rows = [row for row in view.rows if not row.is_plain_pass]
    rows.sort(key=lambda row: not row.has_surprise)
    return set(rows[:most_rows])


def _table(view: CaseView, table: Table, rows: Sequence[Row]) -> Iterator[str]:
    has_reasons = any(table.reasons(row) for row in rows)

    headings = []
    if table.has_blocks:
        headings.append("block")
    if table.has_labels:
        headings.append("differs in")
    headings += table.columns
    if table.has_peaks:
        headings.append("peak")
    if has_reasons:
        headings.append("why")

    if table.heading:
        yield from _paragraph(f"**{table.heading}**")
    yield from table_head(headings)

    for row in rows:
        texts = []
        if table.has_blocks:
            texts.append(escape(row.block))
        if table.has_labels:
            texts.append(escape(row.label))
        for cell in row.cells:
            texts.append(_verdict(view, cell))
        if table.has_peaks:
            texts.append(row.peak)
        if has_reasons:
            texts.append("<br>".join(map(escape, table.reasons(row))))
        yield table_line(texts)


def _verdict(view: CaseView, cell: CellResult | None) -> str:
    text = escape(view.text(cell))
    if cell and (cell.surprise or cell.fails):
        return f"**{text}**"
    return text


def _paragraph(text: str) -> Iterator[str]:
    yield ""
    yield text


def table_head(headings: Sequence[str]) -> Iterator[str]:
    yield ""
    yield table_line(map(escape, headings))
    yield table_line(["---"] * len(headings))


def table_line(texts: Iterable[str]) -> str:
    return f"| {' | '.join(texts)} |"
