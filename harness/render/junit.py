"""A run as JUnit XML, in which only surprises fail."""

from __future__ import annotations

from collections.abc import Callable

from junitparser import Failure, JUnitXml, Skipped, TestCase, TestSuite

from harness.model.result import CellResult, Run
from harness.model.text import plain
from harness.render import words

LOG_BYTES = 20_000


def _test(run: Run, cell: CellResult, log: Callable[[str | None], bytes]) -> TestCase:
    marks = [cell.role, "Wine" if cell.runner == "wine" else None]
    name = words.settings(cell.axes) + "".join(f" [{mark}]" for mark in marks if mark)
    test = TestCase(
        plain(name), plain(cell.case), sum(attempt.seconds for attempt in cell.attempts)
    )
    said = plain(": ".join(filter(None, [cell.verdict, words.why(cell)])))
    differs = (
        run.cases[cell.case].differs_from_report
        if cell.case in run.cases and cell.verdict == "pass"
        else ()
    )
    lines = [said, *cell.notes, *(f"differs from the report: {text}" for text in differs)]
    if cell.surprise:
        failure = Failure(said, cell.verdict)
        failure.text = words.replay_command(run.id, cell)
        test.result = [failure]
        lines.append(
            log(cell.attempts[0].log if cell.attempts else cell.log)[-LOG_BYTES:].decode(
                "utf-8", "replace"
            )
        )
    elif cell.verdict == "skipped":
        test.result = [Skipped(said)]
    test.system_out = plain("\n".join(lines))
    return test


def junit(run: Run, log: Callable[[str | None], bytes]) -> str:
    tests: dict[str, list[TestCase]] = {}
    for cell in run.cells:
        tests.setdefault(cell.case, []).append(_test(run, cell, log))
    document = JUnitXml(f"repro {run.id}")
    for name, cases in tests.items():
        suite = TestSuite(plain(name))
        suite.add_testcases(cases)
        document.add_testsuite(suite)
    document.update_statistics()
    text: str = document.tostring().decode()
    return text + "\n"
