"""What can be told of Python source without running it."""

from __future__ import annotations

import ast
import builtins
import re
import warnings
from collections.abc import Iterator

# A script's inline metadata (PEP 723).
METADATA_BLOCK = re.compile(
    r"""
    ^ \#\ ///\ script [ \t]* \n
    (?: \# (?: \ .* )? \n )*?
    \#\ /// [ \t]* $ \n?
    """,
    re.MULTILINE | re.VERBOSE,
)
_PREDEFINED_NAMES = {*dir(builtins), "__file__"}
# Beside SyntaxError, the compiler raises these for a NUL byte and for very deep nesting.
_COMPILE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_ENTRY_POINTS = ("main", "repro", "reproduce")
# With one of these, a script can call a function without naming it.
_INTROSPECTION = {"globals", "locals", "vars", "dir", "getmembers", "eval", "exec", "modules"}
# The roots of decorators that are known not to call what they decorate.
_PASSIVE_DECORATORS = {"pytest", "mark", "parametrize", "unittest", "mock", "patch", "given"}


def parse(source: str | bytes) -> ast.Module | None:
    """The syntax tree, or None if the source does not parse."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except _COMPILE_ERRORS:
        return None


def _compiles(source: str) -> bool:
    """A stricter test than `parse`, which lets a `return` outside a function through."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, filename="", mode="exec", dont_inherit=True)
    except _COMPILE_ERRORS:
        return False
    return True


def names_in(tree: ast.AST) -> tuple[set[str], set[str]]:
    """The names that some code binds, and those that it reads. Scopes are not told apart."""
    bound: set[str] = set()
    read: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Load):
                read.add(node.id)
            else:
                bound.add(node.id)
        elif isinstance(node, ast.alias):
            imported = node.asname or node.name
            bound.add(imported.partition(".")[0])  # `import a.b` binds `a`
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        else:
            name = getattr(node, "name", None)  # of a def, a class, an `except ... as` or a capture
            if isinstance(name, str):
                bound.add(name)
    return bound, read


def free_names(source: str) -> set[str]:
    """The names that are read and bound nowhere, unless by a `from module import *`."""
    tree = parse(source)
    if tree is None:
        return set()
    bound, read = names_in(tree)
    return read - bound - _PREDEFINED_NAMES


def bound_names(source: str) -> set[str]:
    """The names that some code binds.

    It holds `*` if there is a `from module import *`, which may bind any name.
    """
    tree = parse(source)
    if tree is None:
        return set()
    return names_in(tree)[0]


def unbound(source: str) -> set[str] | None:
    """The names that are surely undefined. None if the source does not compile."""
    if not _compiles(source):
        return None
    if "*" in bound_names(source):
        return set()
    return free_names(source)


def statements(source: str) -> list[ast.stmt]:
    """The top-level ones. Empty if the source does not parse."""
    tree = parse(source)
    return tree.body if tree else []


def nodes(source: str) -> Iterator[ast.AST]:
    """Every node, outer ones first. There are none if the source does not parse."""
    if tree := parse(source):
        yield from ast.walk(tree)


def has_only_expressions(source: str) -> bool:
    return all(isinstance(node, ast.Expr) for node in statements(source))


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
