"""A sweep's table as text. An issue's title is a stranger's, and stays text in each form."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Mapping

from harness.model.results.sweep import Status, Sweep, SweptIssue
from harness.model.text.display import count, one_line, plain, short_value
from harness.render.markdown import escape, table_head, table_line

_LONGEST_TITLE = 60  # in a terminal
_MOST_CHANGES = 30
_MOST_DUPLICATES = 5
_CSV_COLUMNS = (
    *("number", "title", "status", "fails_in", "fixed_in", "is_exact", "commit", "newest"),
    *("needs", "duplicates", "shows", "case", "test", "url"),
)
# A spreadsheet takes a field that starts with one of these for a formula.
_STARTS_A_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def status_words(status: Status | None) -> str:
    return (status or "new").replace("_", " ")


def fix_words(issue: SweptIssue) -> str:
    """Such as `1.3, commit 0a1b2c3d4e`; or `1.3 or earlier`, if the release before is not known."""
    if not issue.fixed_in:
        return ""
    text = issue.fixed_in if issue.is_exact else f"{issue.fixed_in} or earlier"
    return f"{text}, commit {short_value(issue.commit)}" if issue.commit else text


def tally_words(sweep: Sweep) -> str:
    parts = [f"{number:,} {status_words(status)}" for status, number in sweep.tally.items()]
    return ": ".join(filter(None, [count(len(sweep.issues), "issue"), ", ".join(parts)])) + "."


def remarks(sweep: Sweep) -> Iterator[str]:
    """What changed since the last sweep, and what is left for the next."""
    labels = labels_of(sweep)
    if sweep.changes == ():
        yield "Nothing has changed since the last sweep."
    elif sweep.changes:
        fixes = {one.id: f" in {fix_words(one)}" for one in sweep.issues if one.fixed_in}
        moves = [
            f"{labels[one.id]} {status_words(one.before)} → {status_words(one.after)}"
            + fixes.get(one.id, "")
            for one in sweep.changes[:_MOST_CHANGES]
        ]
        if others := len(sweep.changes) - len(moves):
            moves.append(f"and {others:,} more")
        yield f"Since the last sweep: {'; '.join(moves)}."
    if sweep.unsettled:
        why = {"budget": "The budget ran out. ", "interrupted": "It was interrupted. "}
        left = f"The same command goes on with {count(sweep.unsettled, 'issue')}."
        yield why.get(sweep.stopped or "", "") + left


def labels_of(sweep: Sweep) -> dict[str, str]:
    return {issue.id: issue.label for issue in sweep.issues}


def duplicate_words(issue: SweptIssue, labels: Mapping[str, str]) -> str:
    named = [labels[one] for one in issue.duplicates[:_MOST_DUPLICATES]]
    return ", ".join(named + ["..."] * (len(issue.duplicates) > len(named)))


def _columns(sweep: Sweep) -> dict[str, list[str]]:
    """By heading. One that is empty throughout is left out."""
    issues, labels = sweep.issues, labels_of(sweep)
    columns = {
        "issue": [one.label for one in issues],
        "status": [status_words(one.status) for one in issues],
        "fails in": [one.fails_in or "" for one in issues],
        "fixed in": [fix_words(one) for one in issues],
        "needs": [one.needs or "" for one in issues],
        "likely the same as": [duplicate_words(one, labels) for one in issues],
        "title": [one.title for one in issues],
    }
    return {heading: texts for heading, texts in columns.items() if any(texts)}


def sweep_lines(sweep: Sweep) -> Iterator[str]:
    """For a terminal, where the last lines are the ones that are seen."""
    columns = [
        [one_line(plain(text), _LONGEST_TITLE) for text in (heading, *texts)]
        for heading, texts in _columns(sweep).items()
    ]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    yield from ("", tally_words(sweep), *remarks(sweep))
    for issue in sweep.issues:
        if issue.status == "no_answer" and not issue.needs:
            yield f"No answer for {issue.label}: {issue.shows}"


def sweep_markdown(sweep: Sweep) -> str:
    """No number in it is a reference, which would leave a trace in each issue once posted."""
    lines = [f"## The sweep of {escape(sweep.name)} on {sweep.day}"]
    for sentence in (tally_words(sweep), *remarks(sweep)):
        lines += ["", escape(sentence)]
    if columns := _columns(sweep):
        lines += table_head(list(columns))
        lines += [table_line(map(escape, row)) for row in zip(*columns.values(), strict=True)]
    return "\n".join(lines) + "\n"


def sweep_csv(sweep: Sweep) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_CSV_COLUMNS)
    for issue in sweep.issues:
        writer.writerow(_as_field(getattr(issue, column)) for column in _CSV_COLUMNS)
    return text.getvalue()


def _as_field(value: object) -> str:
    if isinstance(value, tuple):
        value = " ".join(value)
    text = "" if value is None else " ".join(plain(str(value)).split())
    return f"'{text}" if text.startswith(_STARTS_A_FORMULA) else text
