"""A case as a regression test for the project's own suite. It tests whatever is installed there.

Each way to write it is tried, the plainest first, until one fails with the bug and passes without.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from harness.engine.trials.runner import Trials
from harness.engine.trials.trial import Trial
from harness.errors import BadInput, NoAnswer
from harness.export.pytest.plain import plain_tests
from harness.export.pytest.wrapper import marks_of, wrapper_test
from harness.export.script import source_of
from harness.export.shared import Export, as_comment
from harness.model.answer.definition import Behaviour
from harness.model.answer.record import CaseRecord
from harness.model.answer.results import Results, behaviour_of
from harness.model.case.axis import variables_of
from harness.model.case.definition import Case, Cell
from harness.model.case.symptom import Symptom
from harness.model.results.run import CellResult
from harness.record import replace
from harness.render.words import settings
from harness.search.baseline import first_look, passing_cells
from harness.system.files import INSIDE_FOLDER

_CALLER = "call_test.py"
_MODULE = "test_exported.py"
_MOST_RIGHT_CELLS_TRIED = 3
_SECONDS_TO_START = 30  # beyond the timeout, after which the wrapper itself ends a hang
_FAILED_CHECKS = (Symptom(exception="AssertionError"), Symptom(exception="TimeoutExpired"))


def regression_test(export: Export, cell: Cell, trials: Trials, record: CaseRecord | None) -> str:
    """`cell` is the export's, with its secrets. Raises NoAnswer if no test holds up."""
    case = export.case
    if any(sign.slower or sign.memory_over or sign.install for sign in case.signs):
        problem = "a test cannot tell a slowdown, a use of memory or a failed install"
        raise BadInput(f"{case.name} cannot be a test: {problem}. Run it with `repro nightly`.")

    name = "test_" + re.sub(r"\W", "_", case.name.removesuffix(".py"), flags=re.ASCII)
    texts = list(dict.fromkeys(_ways_to_write(export, name)))
    comments = "".join(f"# {as_comment(one)}\n" for one in (case.title, case.source) if one)

    results = Results(record) if record and record.case.bug_id == cell.case.bug_id else None
    failing = _failing(trials, cell, results)
    if failing is None:
        trials.note("the test is not checked: no cell is known to show the bug here")
        return comments + texts[-1]  # the wrapper runs the script as it is, so it needs no check

    right = next(_right_cells(trials, failing, results), None)
    for text in texts:
        fails = _run(trials, failing, text, name).shows_bug
        if fails and (right is None or _run(trials, right, text, name).passes):
            passes = (
                f"passes with {settings(right.cell.shown)}" if right else "no right cell is known"
            )
            trials.note(f"the test fails with {settings(failing.cell.shown)}, and {passes}")
            return comments + text
    problem = f"no test that was made of {case.name} fails with the bug and passes without it"
    raise NoAnswer(f"{problem}. Write one by hand from --format script.")


def _ways_to_write(export: Export, name: str) -> Iterator[str]:
    case = export.case
    if not variables_of(export.cell.axes):  # which may have to be set before Python starts
        yield from plain_tests(
            source_of(export), case.symptoms, case.healthy, name, marks_of(export)
        )
    yield wrapper_test(export, name)


def _failing(trials: Trials, cell: Cell, results: Results | None) -> Trial | None:
    cells = [cell]
    if results and results.failing:
        cells.append(_again(cell.case, results.failing))
    tried = (first_look(trials, one) for one in cells)
    return next((trials.calibrate(trial) for trial in tried if trial.shows_bug), None)


def _right_cells(trials: Trials, failing: Trial, results: Results | None) -> Iterator[Trial]:
    """Those that are stored, and then those of the case's matrix."""
    case = failing.cell.case
    stored: Sequence[CellResult] = []
    if results:
        stored = [one for one in results.own_script if results.behaviour(one) is Behaviour.RIGHT]

    def tried() -> Iterator[Trial]:
        yield from (trials.attempt(_again(case, one)) for one in stored[:_MOST_RIGHT_CELLS_TRIED])
        yield from passing_cells(trials, failing)

    for trial in tried():
        if behaviour_of(case, trial.result, failing.result) is Behaviour.RIGHT:
            yield trial


def _again(case: Case, result: CellResult) -> Cell:
    return Cell(case, dict(result.axes), python_may_rise="latest" in result.axes.values())


def _run(trials: Trials, trial: Trial, text: str, name: str) -> Trial:
    """Runs a test in a trial's environment. It must fail by the symptom, or by its assertion."""
    case = trial.cell.case
    raised = [
        Symptom(exception=one.exception, message=one.message)
        for one in case.symptoms
        if one.is_raised and not one.warning
    ]
    test = replace(
        case,
        contents={_MODULE: text.encode(), _CALLER: (INSIDE_FOLDER / _CALLER).read_bytes()},
        command=("python", _CALLER, _MODULE, name),
        symptoms=(*raised, *_FAILED_CHECKS),
        healthy=(),
        timeout=case.timeout + _SECONDS_TO_START,
    )
    axes = {key: value for key, value in trial.cell.axes.items() if key != "script"}
    return trials.attempt(replace(trial.cell, case=test, axes=axes), trial.resolved)
