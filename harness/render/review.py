"""A comparison for the terminal, for a pull request's review, and as JUnit XML."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import get_args

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from harness.model.results.review import OwnTest, Pair, PairOutcome, Review
from harness.model.results.runner import traits_of
from harness.model.text.display import count, one_line, plain
from harness.record import Record
from harness.render import words
from harness.render.markdown import COMMENT_BYTES, escape, table_head, table_line

Row = tuple[str, ...]

_PAIR_HEADINGS: Row = ("case", "environment", "before", "after", "outcome")
_TEST_HEADINGS: Row = ("test", "environment", "before", "after", "which means")
_OF_A_TEST: dict[PairOutcome, str] = {
    "fixed": "it tests the change",
    "unchanged": "it passes without the change, so it proves nothing",
    "still_fails": "it fails even with the change",
    "regressed": "the change makes it fail",
    "no_evidence": "no evidence",
}
_WORST_FIRST = get_args(PairOutcome)
_MOST_NAMES = 5
_LONGEST_ENDING = 160


def headline(review: Review) -> tuple[str, str]:
    """The answer in a word or two, and its sentences."""
    regressed = _cases(review, "regressed")
    unfixed = [case for case in review.named if not review.fixes(case)]
    fixed = [case for case in _cases(review, "fixed") if review.fixes(case)]
    failing_tests = [test for test in review.tests or () if test.after == "failed"]
    outcomes = {pair.outcome for pair in review.pairs} | {one.outcome for one in review.tests or ()}

    if regressed:
        answer = "Regression"
    elif any(_is_left(review, case) for case in unfixed):
        answer = "Not fixed"
    elif failing_tests:
        answer = "Tests fail"
    elif unfixed or outcomes <= {"no_evidence"}:
        answer = "No evidence of a fix" if unfixed else "No evidence"
    else:
        answer = "Fixed" if fixed else "No regression found"

    change = f"{review.subject} {review.after.label}, against {review.before.label}"
    return answer, " ".join([f"{change}.", *_of_cases(review, unfixed), *_of_tests(review)])


def _cases(review: Review, outcome: PairOutcome) -> list[str]:
    return list(dict.fromkeys(pair.case for pair in review.pairs if pair.outcome == outcome))


def _is_left(review: Review, case: str) -> bool:
    return case in _cases(review, "still_fails") + _cases(review, "changed")


def _names(cases: Sequence[str]) -> str:
    more = f" and {len(cases) - _MOST_NAMES} more" if len(cases) > _MOST_NAMES else ""
    return ", ".join(cases[:_MOST_NAMES]) + more


def _of_cases(review: Review, unfixed: Sequence[str]) -> Iterator[str]:
    fixed = _cases(review, "fixed")
    groups = {
        "It breaks {}.": _cases(review, "regressed"),
        "It fixes {}.": list(filter(review.fixes, fixed)),
        "It fixes {} in only some environments.": [one for one in fixed if not review.fixes(one)],
        "Still failing: {}.": _cases(review, "still_fails"),
        "The symptom is gone, but the result is not known to be right: {}.": _cases(
            review, "changed"
        ),
        "Passing without the change too: {}.": [
            case for case in _cases(review, "unchanged") if case in unfixed and case not in fixed
        ],
    }
    yield from (text.format(_names(cases)) for text, cases in groups.items() if cases)
    if unknown := review.count("no_evidence"):
        yield f"No evidence from {unknown} of {count(len(review.pairs), 'pair')}."
    if (known := len(review.pairs) - unknown) and not review.count("regressed"):
        yield f"No regression in {count(known, 'pair')}."


def _of_tests(review: Review) -> Iterator[str]:
    if review.tests is None:
        return
    if not review.tests:
        yield "It adds or edits no test."
        return
    groups = {
        "failing before and passing after": sum(one.outcome == "fixed" for one in review.tests),
        "failing after": sum(one.after == "failed" for one in review.tests),
        "passing without the change, which proves nothing": sum(
            one.outcome == "unchanged" for one in review.tests
        ),
        "with no evidence": sum(
            one.outcome == "no_evidence" and one.after != "failed" for one in review.tests
        ),
    }
    counts = [f"{number} {text}" for text, number in groups.items() if number]
    yield f"Its tests: {'; '.join(counts)}."


def _environment(axes: dict[str, str], everywhere: dict[str, str]) -> str:
    return words.settings({key: one for key, one in axes.items() if key not in everywhere})


def _common(rows: Sequence[Pair | OwnTest]) -> dict[str, str]:
    """The axes that all rows share."""
    return {
        key: one
        for key, one in rows[0].axes.items()
        if all(row.axes.get(key) == one for row in rows)
    }


def _outcome(pair: Pair) -> str:
    mark = f" ({traits_of(pair.stand_in).label})" if pair.stand_in else ""
    return pair.outcome.replace("_", " ") + mark


def _details(pair: Pair) -> Iterator[str]:
    for side, verdict, shows in zip(
        ("before", "after"), (pair.before, pair.after), pair.shows, strict=True
    ):
        if verdict != "pass" or pair.outcome == "changed":
            yield f"{side}: {one_line(shows, _LONGEST_ENDING)}"
        elif pair.attempts:
            yield f"{side}: it passed in {pair.attempts} of {count(pair.attempts, 'attempt')}"
    if pair.differences:
        yield f"these differ too: {', '.join(map(words.move, pair.differences))}"
    yield from pair.notes


def _test_details(test: OwnTest) -> Iterator[str]:
    for side, shows in zip(("before", "after"), test.shows, strict=True):
        if shows:
            yield f"{side}: {one_line(shows, _LONGEST_ENDING)}"


class _Table(Record, frozen=True):
    """The pairs, or the tests, as text."""

    setting: str  # what all rows share
    headings: Row
    rows: list[tuple[Row, list[str]]]  # each with its details, the worst first


def worst_first(rows: Sequence[Pair | OwnTest]) -> list[Pair | OwnTest]:
    return sorted(rows, key=lambda row: _WORST_FIRST.index(row.outcome))


def _tables(review: Review) -> Iterator[_Table]:
    for rows, headings in ((review.pairs, _PAIR_HEADINGS), (review.tests, _TEST_HEADINGS)):
        if rows:
            common = _common(rows)
            texts = [_row(row, common) for row in worst_first(rows)]
            if not any(row[1] for row, _ in texts):  # all have one environment
                headings = (headings[0], *headings[2:])
                texts = [((row[0], *row[2:]), details) for row, details in texts]
            yield _Table(words.settings(common), headings, texts)


def _row(row: Pair | OwnTest, common: dict[str, str]) -> tuple[Row, list[str]]:
    middle = (_environment(row.axes, common), row.before, row.after)
    if isinstance(row, Pair):
        return (row.case, *middle, _outcome(row)), list(_details(row))
    return (row.name, *middle, _OF_A_TEST[row.outcome]), list(_test_details(row))


def review_lines(review: Review) -> Iterator[str]:
    """For a terminal, where the last line is the one that is seen."""
    for table in _tables(review):
        rows = [table.headings, *(row for row, _ in table.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield table.setting
        for row, details in [(table.headings, []), *table.rows]:
            yield "  ".join(map(str.ljust, row, widths)).rstrip()
            yield from (f"    {detail}" for detail in details)
        yield ""
    worst = min(review.pairs, key=lambda pair: _WORST_FIRST.index(pair.outcome), default=None)
    if worst and worst.after != "pass":
        yield f"To see why: repro log --cell {worst.cells[1][:8]}"
    yield ": ".join(headline(review))


def review_markdown(review: Review) -> str:
    """It fits one comment."""
    answer, sentences = headline(review)
    lines = [f"**{answer}**: {escape(sentences)}"]
    for table in _tables(review):
        lines += ["", f"On {escape(table.setting)}:"] if table.setting else []
        lines += table_head([*table.headings, "details"])
        room = COMMENT_BYTES // 3
        for number, (row, details) in enumerate(table.rows):
            line = table_line(map(escape, [*row, "; ".join(details)]))
            room -= len(line.encode())
            if room < 0:
                lines += ["", f"And {count(len(table.rows) - number, 'more row')}."]
                break
            lines.append(line)
    return "\n".join(lines) + "\n"


def review_junit(review: Review) -> str:
    """It has a failure or an error exactly if the exit code is not 0."""
    document = JUnitXml(plain(": ".join(headline(review))))
    suite = TestSuite(plain(f"{review.subject} {review.after.label}"))
    rows: list[Pair | OwnTest] = [*review.pairs, *(review.tests or ())]
    has_evidence = any(row.outcome != "no_evidence" for row in rows)
    for row in rows:
        (name, environment, _, _, outcome), details = _row(row, {})
        test = TestCase(plain(environment), plain(name))
        message = plain("; ".join([outcome, *details]))
        if _is_refused(review, row):
            test.result = [Failure(message, row.outcome)]
        elif row.outcome == "no_evidence":
            test.result = [Skipped(message) if has_evidence else Error(message, row.outcome)]
        test.system_out = message
        suite.add_testcase(test)
    document.add_testsuite(suite)
    document.update_statistics()
    text: str = document.tostring().decode()
    return text + "\n"


def _is_refused(review: Review, row: Pair | OwnTest) -> bool:
    if isinstance(row, OwnTest):
        return row.after == "failed"
    is_unfixed = row.case in review.named and not review.fixes(row.case)
    is_to_blame = row.outcome in ("still_fails", "changed") or row.case not in _cases(
        review, "fixed"
    )
    return row.outcome == "regressed" or (is_unfixed and is_to_blame)
