"""Whether a run that shows the symptom shows the reporter's bug, or only the script's own doing."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from harness.engine.trials.trial import Trial
from harness.intake.extract.contents import Reading
from harness.intake.names import names
from harness.intake.scripts.experiment import Experiment
from harness.model.case.definition import DEFAULT_SCRIPT
from harness.model.case.symptom import Symptom, search
from harness.model.results.run import Raised
from harness.model.text.source import nodes, parse
from harness.model.text.tracebacks import Call, calls_of

_INCOMPLETE = "it shows the symptom only because it is incomplete"
_SIGNS_OF_A_GAP = ("NameError", "SyntaxError", "IndentationError", "FileNotFoundError")
MISSING_MODULE = re.compile(r"No module named '(?P<module>[\w.]+)'")
_WAITS = re.compile(r"\b(?:sleep|input|show|wait|acquire)\(|^\s*(?:while (?:True|1)|pass|continue)")


BY_ITSELF = "it brings about the symptom by itself"
_ENDING_CALLS = {"abort", "kill", "raise_signal", "_exit", "ExitProcess", "_sigsegv", "_read_null"}
_ENDING_CALLS |= {"string_at", "_sigabrt", "pthread_kill"}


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


def why_staged(experiment: Experiment) -> str | None:
    symptom = experiment.symptom
    if symptom is None:
        return None
    code = experiment.code
    calls = [node for node in nodes(code) if isinstance(node, ast.Call)]
    is_staged = (
        _crashes_itself(symptom, calls)
        or _warns_itself(symptom, calls)
        or _prints_itself(symptom, calls)
        or any(_raises(node, symptom) for node in _outside_definitions(code))
        or any(_raises_in_so_many_words(node, symptom) for node in _in_functions(code))
    )
    return BY_ITSELF if is_staged else None


def _name(node: ast.expr) -> str:
    called = node.func if isinstance(node, ast.Call) else node
    return ast.unparse(called).rpartition(".")[2]


def _crashes_itself(symptom: Symptom, calls: list[ast.Call]) -> bool:
    if not (symptom.signal or symptom.exit_code):
        return False
    exits = [call for call in calls if _name(call) == "exit" and call.args]
    has_fixed_code = any(not isinstance(call.args[0], ast.Call) for call in exits)
    return has_fixed_code or any(_name(call) in _ENDING_CALLS for call in calls)


def _warns_itself(symptom: Symptom, calls: list[ast.Call]) -> bool:
    if not symptom.warning:
        return False
    texts = [_literal_text(call) for call in calls if _name(call) == "warn"]
    return any(search(symptom.message or "", text) for text in texts)


def _prints_itself(symptom: Symptom, calls: list[ast.Call]) -> bool:
    pattern = symptom.stdout_pattern or symptom.output
    if not pattern:
        return False
    texts = [_literal_text(call) for call in calls if _name(call) in ("print", "write", "exit")]
    return search(pattern, "\n".join(texts))


def _literal_text(call: ast.Call) -> str:
    """What its arguments come to, as far as they are constants."""
    words = []
    for argument in call.args:
        if isinstance(argument, ast.Call) and _name(argument) in ("repr", "str") and argument.args:
            argument = argument.args[0]
        is_constant = not any(isinstance(node, ast.Name) for node in ast.walk(argument))
        if isinstance(argument, ast.Constant):
            words.append(str(argument.value))
        else:
            words.append(ast.unparse(argument) if is_constant else "\0")
    return " ".join(words)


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
    return _raises(node, symptom) and search(symptom.message, _literal_text(node.exc))


def _raises(node: ast.AST, symptom: Symptom) -> bool:
    if isinstance(node, ast.Raise) and node.exc:
        return _name(node.exc) == symptom.exception
    is_constant_assert = isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant)
    return is_constant_assert and symptom.exception == "AssertionError"
