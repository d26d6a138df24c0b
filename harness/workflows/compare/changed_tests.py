"""The tests that a change adds or edits, found by comparing two trees. Nothing runs here."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from harness.model.text.source import names_in, parse

Tree = Mapping[str, bytes]  # files by their paths

_TEST_FOLDERS = {"tests", "test"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def is_test_module(path: str) -> bool:
    """By pytest's default patterns."""
    return any(map(PurePosixPath(path).match, ("test_*.py", "*_test.py", "tests.py")))


def belongs_to_the_tests(path: str) -> bool:
    *folders, name = path.split("/")
    return is_test_module(path) or name == "conftest.py" or bool(_TEST_FOLDERS & set(folders))


def changed_tests(before: Tree, after: Tree) -> list[str]:
    """Their names, as pytest takes them. A test has changed too if a name that it uses has."""
    found = []
    for path in sorted(filter(is_test_module, after)):
        if after[path] == before.get(path):
            continue
        new = parse(after[path])
        if new is None:  # pytest will say what is wrong with it
            found.append(path)
        else:
            old = parse(before.get(path, b"")) or ast.Module([], [])
            found += [f"{path}::{name}" for name in _changed_in(old, new)]
    return found


def _changed_in(old: ast.Module, new: ast.Module) -> Iterator[str]:
    known = {(name, ast.dump(node)) for name, node in _parts(old)}
    parts = list(_parts(new))
    changed = {name for name, node in parts if (name, ast.dump(node)) not in known}

    # An edited list of parameters, or a fixture, passes its change on to whatever uses it.
    while more := {name for name, node in parts if _used_by(node) & _last_words(changed)} - changed:
        changed |= more

    for name, node in parts:
        if name in changed and isinstance(node, _FUNCTIONS) and node.name.startswith("test"):
            yield name


def _parts(scope: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, ast.AST]]:
    """Each function, method and assignment, by its name."""
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from _parts(node, f"{prefix}{node.name}::")
        elif isinstance(node, _FUNCTIONS):
            yield prefix + node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            yield from ((prefix + name, node) for name in names_in(node)[0])


def _used_by(node: ast.AST) -> set[str]:
    """Names, fixtures, and attributes of `self`."""
    used = names_in(node)[1]
    for inner in ast.walk(node):
        match inner:
            case ast.arg(name) | ast.Attribute(ast.Name("self"), name):
                used.add(name)
    return used


def _last_words(names: set[str]) -> set[str]:
    return {name.rpartition("::")[2] for name in names}
