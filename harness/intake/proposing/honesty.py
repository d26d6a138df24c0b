"""Telling from its text that a script stages its symptom, and so shows no bug."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from harness.intake.proposing.experiment import Experiment
from harness.model.source import nodes
from harness.model.symptom import Symptom, search

BY_ITSELF = "it brings about the symptom by itself"
_ENDING_CALLS = {"abort", "kill", "raise_signal", "_exit", "ExitProcess", "_sigsegv", "_read_null"}
_ENDING_CALLS |= {"string_at", "_sigabrt", "pthread_kill"}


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
