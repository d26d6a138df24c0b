"""Telling from its text that a script only defines its work, and never does it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from harness.model.source import parse

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_ENTRY_POINTS = ("main", "repro", "reproduce")
# With one of these, a script can call a function without naming it.
_INTROSPECTION = {"globals", "locals", "vars", "dir", "getmembers", "eval", "exec", "modules"}
# The roots of decorators that are known not to call what they decorate.
_PASSIVE_DECORATORS = {"pytest", "mark", "parametrize", "unittest", "mock", "patch", "given"}


def uncalled(source: bytes) -> str | None:
    """The name of a test, or of `main`, in a script that calls none of them and no other work."""
    tree = parse(source)
    if tree is None:
        return None
    definitions = [node for node in tree.body if isinstance(node, _DEFINITIONS)]
    waiting = [node.name for node in definitions if _awaits_a_caller(node)]
    if not waiting:
        return None

    statements = list(_top_level(tree))
    coroutines = {node.name for node in definitions if isinstance(node, ast.AsyncFunctionDef)}
    own_functions = {node.name for node in definitions} - coroutines
    never_awaited = []
    for statement in statements:
        called = _called_by(statement)
        if isinstance(statement, ast.Assert) or (called and called.id in own_functions):
            return None
        if called and called.id in coroutines:
            never_awaited.append(called)

    mentioned = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node not in never_awaited:
            mentioned.add(node.id)
        elif isinstance(node, ast.Attribute) and node.attr in _INTROSPECTION:
            mentioned.add(node.attr)
    if mentioned & {*waiting, *_INTROSPECTION}:
        return None
    return waiting[0]


def _awaits_a_caller(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    if not all(_root_of(decorator) in _PASSIVE_DECORATORS for decorator in node.decorator_list):
        return False
    if isinstance(node, ast.ClassDef):
        methods = [inner.name for inner in node.body if isinstance(inner, _FUNCTIONS)]
        is_test_class = "Test" in node.name or any("Test" in ast.dump(base) for base in node.bases)
        return is_test_class and any(name.startswith("test") for name in methods)
    if node.name == "test":  # with arguments, it is more likely the partner of a `train`
        return not node.args.args
    return node.name.startswith("test_") or node.name in _ENTRY_POINTS


def _root_of(node: ast.expr) -> str | None:
    """The `pytest` of `pytest.mark.skipif(...)`."""
    while isinstance(node, ast.Call | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    """All that runs when the script does: blocks are entered, and definitions are not."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _DEFINITIONS):
            yield child
            yield from _top_level(child)


def _called_by(statement: ast.AST) -> ast.Name | None:
    """The `work` of a statement `work(...)`, or `print(work(...))`."""
    if not isinstance(statement, ast.Expr) or not isinstance(statement.value, ast.Call):
        return None
    call = statement.value
    if _root_of(call) == "print":
        call = next((each for each in call.args if isinstance(each, ast.Call)), call)
    return call.func if isinstance(call.func, ast.Name) else None
