"""What can be told of Python source without running it."""

from __future__ import annotations

import ast
import builtins
import warnings

_GIVEN = {*dir(builtins), "__file__"}


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def names_in(tree: ast.AST) -> tuple[set[str], set[str]]:
    """The names that some code binds, and those that it reads. Scopes are not told apart."""
    bound: set[str] = set()
    read: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(name := getattr(node, "name", None), str):
            bound.add(name)
    return bound, read


def unbound(source: str) -> set[str] | None:
    """The names that are read and bound nowhere. None if the source does not compile."""
    tree = parse(source)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    bound, read = names_in(tree) if tree else (set(), set())
    return set() if "*" in bound else read - bound - _GIVEN
