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
    """It holds `*` if there is a `from module import *`, which may bind any name."""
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
