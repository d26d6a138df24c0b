"""Whether a run that shows the symptom shows the reporter's bug, or only the script's own doing."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Iterator

from harness.engine.trials.trial import Trial
from harness.intake.extract.contents import Reading
from harness.intake.names import names
from harness.intake.scripts.experiment import Experiment
from harness.model.answer.script import ScriptSource, called_name, literal_text
from harness.model.case.definition import DEFAULT_SCRIPT
from harness.model.case.symptom import Symptom, search
from harness.model.results.run import Raised
from harness.model.text.source import nodes
from harness.model.text.tracebacks import Call, calls_of

INCOMPLETE = "it shows the symptom only because it is incomplete"
NO_CONTRAST = "the report does not call this result wrong, and no release was seen to give another"
_SIGNS_OF_A_GAP = ("NameError", "SyntaxError", "IndentationError", "FileNotFoundError")
_WAITS = re.compile(r"\b(?:sleep|input|show|wait|acquire)\(|^\s*(?:while (?:True|1)|pass|continue)")


BY_ITSELF = "it brings about the symptom by itself"
_ENDING_CALLS = {"abort", "kill", "raise_signal", "ExitProcess", "_sigsegv", "_read_null"}
_ENDING_CALLS |= {"string_at", "_sigabrt", "pthread_kill"}


def why_it_does_not_count(experiment: Experiment, trial: Trial, reading: Reading) -> str | None:
    """Why a trial that shows the symptom does not show the bug. None if it does."""
    symptom = experiment.symptom
    assert symptom
    if experiment.author != "reporter":  # the evidence will say what it is worth
        return None
    if experiment.is_a_guess:  # a contrast would have been found by observing it
        return NO_CONTRAST
    if why := why_staged(experiment):
        return why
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
    line = calls[0].number if calls and calls[0].is_in(DEFAULT_SCRIPT) else 0
    if ScriptSource(experiment.code, ()).always_raises(line):
        return BY_ITSELF
    own_calls = [place for place, call in enumerate(calls) if call.is_in(DEFAULT_SCRIPT)]
    below_script = calls[: own_calls[-1]] if own_calls else calls  # a test runner stands above it
    if any(call.is_in_package for call in below_script):
        return None
    if raised.type in _SIGNS_OF_A_GAP:
        return INCOMPLETE
    if module := raised.missing_module:
        installed = trial.result.installed
        if names().provider(module, installed) not in installed:
            return INCOMPLETE
    ends_in_package = reading.frames and reading.frames[-1].installed
    is_vague = not (experiment.symptom and experiment.symptom.message)
    if (ends_in_package or is_vague) and raised.type != "AssertionError" and own_calls:
        return "the script's own code raises it, and no package does"
    return None


def why_staged(experiment: Experiment) -> str | None:
    """Why a script would show its symptom anywhere, as far as its source tells."""
    symptom = experiment.symptom
    if symptom is None:
        return None
    code = experiment.code
    calls = [node for node in nodes(code) if isinstance(node, ast.Call)]
    is_staged = (
        _crashes_itself(symptom, calls)
        or _says_it_itself(symptom, calls)
        or any(_raises(node, symptom) for node in _outside_definitions(code))
        or any(_raises_in_so_many_words(node, symptom) for node in _in_functions(code))
    )
    return BY_ITSELF if is_staged else None


def _crashes_itself(symptom: Symptom, calls: list[ast.Call]) -> bool:
    if not (symptom.signal or symptom.exit_code):
        return False
    codes = [call.args[0] for call in calls if called_name(call) in ("exit", "_exit") and call.args]
    is_clean = [isinstance(code, ast.Constant) and not code.value for code in codes]
    is_computed = [isinstance(code, ast.Call) for code in codes]
    exits_so = symptom.exit_code and not all(map(operator.or_, is_clean, is_computed))
    return bool(exits_so) or any(called_name(call) in _ENDING_CALLS for call in calls)


def _says_it_itself(symptom: Symptom, calls: list[ast.Call]) -> bool:
    """Whether it prints or warns so, whatever happens. `print("bad" if ... else "ok")` does not."""
    pattern = symptom.stdout_pattern or symptom.output
    names: tuple[str, ...] = ("print", "write", "exit")
    if symptom.warning:
        pattern, names = symptom.message or "", ("warn",)
    fixed = [
        call for call in calls if not any(isinstance(one, ast.IfExp) for one in ast.walk(call))
    ]
    texts = [literal_text(call) for call in fixed if called_name(call) in names]
    return pattern is not None and bool(texts) and search(pattern, "\n".join(texts))


def _outside_definitions(code: str) -> Iterator[ast.AST]:
    """The statements that run whatever any package does."""
    module = next(nodes(code), None)
    if module:
        yield from ast.iter_child_nodes(module)


def _in_functions(code: str) -> Iterator[ast.AST]:
    """The statements that run whenever their function does."""
    for node in nodes(code):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from node.body


def _raises_in_so_many_words(node: ast.AST, symptom: Symptom) -> bool:
    if not (symptom.message and isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)):
        return False
    return _raises(node, symptom) and search(
        symptom.message, " ".join(map(literal_text, node.exc.args))
    )


def _raises(node: ast.AST, symptom: Symptom) -> bool:
    if isinstance(node, ast.Raise) and node.exc:
        return called_name(node.exc) == symptom.exception
    is_constant_assert = isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant)
    return is_constant_assert and symptom.exception == "AssertionError"
