"""Whether a run that shows the symptom shows the reporter's bug, or only the script's own doing."""

from __future__ import annotations

import ast
import re

from harness.engine.trial import Trial
from harness.intake.names import names
from harness.intake.proposing.experiment import Experiment
from harness.intake.proposing.honesty import BY_ITSELF
from harness.intake.reading import Reading
from harness.model.case import DEFAULT_SCRIPT
from harness.model.result import Raised
from harness.model.source import parse
from harness.model.stacks import Call, calls_of

_INCOMPLETE = "it shows the symptom only because it is incomplete"
_SIGNS_OF_A_GAP = ("NameError", "SyntaxError", "IndentationError", "FileNotFoundError")
MISSING_MODULE = re.compile(r"No module named '(?P<module>[\w.]+)'")
_WAITS = re.compile(r"\b(?:sleep|input|show|wait|acquire)\(|^\s*(?:while (?:True|1)|pass|continue)")


def why_it_does_not_count(experiment: Experiment, trial: Trial, reading: Reading) -> str | None:
    symptom = experiment.symptom
    assert symptom
    attempt = trial.result.first_failure
    calls = calls_of(attempt)
    if experiment.script is None:
        if symptom.exception and calls and any(map(calls[0].is_in, experiment.files)):
            return "the tool's input raises it, and not the tool"
        return None
    if symptom.hang and calls and calls[0].is_in(DEFAULT_SCRIPT):
        lines = dict(enumerate(experiment.code.split("\n"), start=1))
        if _WAITS.search(lines.get(calls[0].number, "")):
            return BY_ITSELF
    raised = symptom.raised_in(attempt) if symptom.exception else None
    if raised and (why := _of_exception(experiment, raised, calls, trial, reading)):
        return why
    packages = [name for name in experiment.packages if name not in experiment.command]
    knows_its_imports = not (attempt.crash or attempt.timed_out)
    if packages and knows_its_imports and not trial.result.imported:
        return f"it shows the symptom without using {packages[0]}"
    return None


def _of_exception(
    experiment: Experiment, raised: Raised, calls: list[Call], trial: Trial, reading: Reading
) -> str | None:
    if (
        calls
        and calls[0].is_in(DEFAULT_SCRIPT)
        and _always_raises(experiment.code, calls[0].number)
    ):
        return BY_ITSELF
    own_calls = [place for place, call in enumerate(calls) if call.is_in(DEFAULT_SCRIPT)]
    below_script = calls[: own_calls[-1]] if own_calls else calls  # a test runner stands above it
    if any(call.is_in_package for call in below_script):
        return None
    if raised.type in _SIGNS_OF_A_GAP:
        return _INCOMPLETE
    if missing := MISSING_MODULE.search(raised.message):
        installed = trial.result.installed
        if names().provider(missing["module"], installed) not in installed:
            return _INCOMPLETE
    ends_in_package = reading.frames and reading.frames[-1].installed
    is_vague = not (experiment.symptom and experiment.symptom.message)
    if (ends_in_package or is_vague) and raised.type != "AssertionError" and own_calls:
        return "the script's own code raises it, and no package does"
    return None


def _always_raises(code: str, number: int) -> bool:
    """Whether a line is a `raise`, or an `assert False`, that no check stands before."""
    tree = parse(code)
    enclosing = [node for node in ast.walk(tree) if _holds(node, number)] if tree else []
    for node in enclosing:
        is_check = isinstance(node, ast.If) and "__name__" not in ast.unparse(node.test)
        if is_check or isinstance(node, ast.Try):
            return False
    if any(isinstance(one, ast.Assert) and isinstance(one.test, ast.Constant) for one in enclosing):
        return True
    return any(isinstance(node, ast.Raise) for node in enclosing)


def _holds(node: ast.AST, number: int) -> bool:
    return isinstance(node, ast.stmt) and node.lineno <= number <= (node.end_lineno or 0)
