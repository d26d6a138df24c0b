"""A run as JUnit XML, in which only surprises fail."""

from __future__ import annotations

from collections.abc import Callable

from junitparser import Failure, JUnitXml, Skipped, TestCase, TestSuite

from harness.model.results.run import CellResult, Run
from harness.model.results.runner import traits_of
from harness.model.text.display import plain
from harness.render import words
from harness.render.pivot import cells_by_case

LOG_BYTES = 20_000

# Gives the content of a stored log by its name.
ReadLog = Callable[[str | None], bytes]


def junit(run: Run, log: ReadLog) -> str:
    """A document with a suite for each case and a test for each cell."""
    document = JUnitXml(f"repro {run.id}")
    for name, cells in cells_by_case(run).items():
        suite = TestSuite(plain(name))
        suite.add_testcases([_test_case(run, cell, log) for cell in cells])
        document.add_testsuite(suite)
    document.update_statistics()
    text: str = document.tostring().decode()
    return text + "\n"


def _test_case(run: Run, cell: CellResult, log: ReadLog) -> TestCase:
    seconds = sum(attempt.seconds for attempt in cell.attempts)
    test = TestCase(_test_name(cell), plain(cell.case), seconds)
    message = _message(cell)

    output = [message, *cell.notes]
    if cell.verdict == "pass" and cell.case in run.cases:
        for difference in run.cases[cell.case].differs_from_report:
            output.append(f"differs from the report: {difference}")

    if cell.surprise:
        failure = Failure(message, cell.verdict)
        failure.text = words.replay_command(run.id, cell)
        test.result = [failure]
        output.append(_log_tail(cell, log))
    elif cell.verdict == "skipped":
        test.result = [Skipped(message)]

    test.system_out = plain("\n".join(output))
    return test


def _test_name(cell: CellResult) -> str:
    name = words.settings(cell.axes)
    if cell.role:
        name += f" [{cell.role}]"
    runner = traits_of(cell.runner)
    if runner.stands_in_for:
        name += f" [{runner.label}]"
    return plain(name)


def _message(cell: CellResult) -> str:
    if reason := words.why(cell):
        return plain(f"{cell.verdict}: {reason}")
    return cell.verdict


def _log_tail(cell: CellResult, log: ReadLog) -> str:
    """The end of the first attempt's log, or of the build's if there was no attempt."""
    name = cell.attempts[0].log if cell.attempts else cell.log
    return log(name)[-LOG_BYTES:].decode("utf-8", "replace")
