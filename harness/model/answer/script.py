"""What a script's source tells of a failure: what it says by itself, and what the subject gave."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from harness.model.text.source import free_names, names_in, nodes

_OUTPUT_CALLS = ("print", "write", "exit", "warn", "pprint")
_CONVERSIONS = ("repr", "str", "format")
_VERSION = re.compile(
    r"\b(?:__version__|version_info|get_distribution|show_versions)\b|\bversion\(|\.version\b"
)
_NOT_LITERAL = "\0"  # stands for a computed value, and is in no symptom


def reads_a_version(source: str) -> bool:
    return _VERSION.search(source) is not None


def called_name(node: ast.expr) -> str:
    """The `warn` of `warnings.warn(...)`."""
    called = node.func if isinstance(node, ast.Call) else node
    return ast.unparse(called).rpartition(".")[2]


def literal_text(node: ast.expr) -> str:
    """What an expression can come to, as far as the script spells it out."""
    match node:
        case ast.Constant(value):
            return str(value)
        case ast.JoinedStr(parts):
            return "".join(map(literal_text, parts))
        case ast.FormattedValue(value):
            return literal_text(value)
        case ast.IfExp(_, one, other) | ast.BinOp(one, ast.Add() | ast.Mod(), other):
            return f"{literal_text(one)}\n{literal_text(other)}"
        case ast.Call(_, arguments) if called_name(node) in (*_CONVERSIONS, *_OUTPUT_CALLS):
            return " ".join(map(literal_text, arguments))
    has_names = any(isinstance(inner, ast.Name) for inner in ast.walk(node))
    return _NOT_LITERAL if has_names else ast.unparse(node)


class ScriptSource:
    """A parsed script. `modules` are the top-level modules of its subject."""

    def __init__(self, code: str, modules: Collection[str]) -> None:
        self._lines = code.split("\n")
        self._nodes = list(nodes(code))
        self._calls = [node for node in self._nodes if isinstance(node, ast.Call)]
        self._modules = modules

    @property
    def own_words(self) -> str:
        """The text that it prints or warns with, whatever any package computes."""
        return "\n".join(literal_text(call) for call in self._outputs)

    def is_own_verdict(self, number: int) -> bool:
        """Whether a line is a `raise`, an `assert`, or a call such as `assert_allclose`."""
        match self._statement_at(number):
            case ast.Raise() | ast.Assert():
                return True
            case ast.Expr(ast.Call() as call):
                return called_name(call).startswith("assert")
        return False

    def always_raises(self, number: int) -> bool:
        """Whether a line is a `raise`, or an `assert False`, that no check stands before."""
        enclosing = self._statements_at(number)
        for node in enclosing:
            is_check = isinstance(node, ast.If) and "__name__" not in ast.unparse(node.test)
            if is_check or isinstance(node, ast.Try):
                return False
        statement = self._statement_at(number)
        is_constant = isinstance(statement, ast.Assert) and isinstance(statement.test, ast.Constant)
        return is_constant or isinstance(statement, ast.Raise)

    def acts_on_subject(self, number: int) -> bool:
        """Whether all that a line computes, it asks of the subject or of the subject's objects."""
        statement = self._statement_at(number)
        operations = ast.Call | ast.Subscript | ast.BinOp | ast.Compare | ast.AugAssign
        found = (
            [one for one in ast.walk(statement) if isinstance(one, operations)] if statement else []
        )
        computed = [one for one in found if one not in self._outputs and _has_names(one)]
        return bool(computed) and all(self._is_subjects(one, self._objects) for one in computed)

    @property
    def calls_subject(self) -> bool:
        return any(self._is_subjects(call, self._objects) for call in self._calls)

    @property
    def tests_a_version(self) -> bool:
        """Whether an `assert`, an `if`, a comparison or its only output reads a version number."""

        def reads_one(node: ast.AST, names: set[str]) -> bool:
            return reads_a_version(ast.unparse(node)) or bool(names_in(node)[1] & names)

        assigned = [
            one for node in self._nodes if isinstance(node, ast.Assign) for one in _bindings(node)
        ]
        names = {name for name, value in assigned if reads_one(value, set())}
        tests = [
            node.test for node in self._nodes if isinstance(node, ast.Assert | ast.If | ast.IfExp)
        ]
        tests += [node for node in self._nodes if isinstance(node, ast.Compare)]
        tests += self._outputs if len(self._outputs) == 1 else []
        return any(reads_one(test, names) for test in tests)

    @property
    def prints_from_subject(self) -> bool:
        """Whether it prints something that a call of the subject gave, or leaves that to a call."""
        derived = self._spread(lambda value, names: bool(names_in(value)[1] & names))
        results = [call for call in self._outputs if not reads_a_version(ast.unparse(call))]
        if any(names_in(call)[1] & derived for call in results):
            return True
        statements = [node.value for node in self._nodes if isinstance(node, ast.Expr)]
        return not self._outputs and any(self._is_subjects(one, derived) for one in statements)

    @cached_property
    def _outputs(self) -> list[ast.Call]:
        return [call for call in self._calls if called_name(call) in _OUTPUT_CALLS]

    @cached_property
    def _objects(self) -> set[str]:
        """The names of the subject's modules, and of what its functions and methods returned."""
        return self._spread(self._is_subjects)

    def _spread(self, passes_on: Callable[[ast.AST, set[str]], bool]) -> set[str]:
        """The names that are imported from the subject, or bound to a value that `passes_on`."""
        names = self._imported()
        bindings = [binding for node in self._nodes for binding in _bindings(node)]
        bindings += self._arguments()
        while more := {name for name, value in bindings if passes_on(value, names)} - names:
            names |= more
        return names

    def _arguments(self) -> Iterator[tuple[str, ast.AST]]:
        """Each parameter of the script's own functions, with what a call gives it."""
        functions = {one.name: one.args for one in self._nodes if isinstance(one, ast.FunctionDef)}
        for call in self._calls:
            if isinstance(call.func, ast.Name) and (signature := functions.get(call.func.id)):
                places = [*signature.posonlyargs, *signature.args]
                places += [signature.vararg] * len(call.args) if signature.vararg else []
                yield from zip((place.arg for place in places), call.args, strict=False)
                yield from ((one.arg, one.value) for one in call.keywords if one.arg)

    def _imported(self) -> set[str]:
        names = set()
        for node in self._nodes:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            for alias in node.names:
                module = node.module if isinstance(node, ast.ImportFrom) else alias.name
                if (module or "").partition(".")[0] in self._modules:
                    names.add((alias.asname or alias.name).partition(".")[0])
        if "*" in names:
            names |= free_names("\n".join(self._lines))
        return names

    def _is_subjects(self, node: ast.AST, names: set[str]) -> bool:
        match node:
            case ast.Name(name):
                return name in names
            case ast.Call(inner) | ast.Attribute(inner) | ast.Subscript(inner):
                return self._is_subjects(inner, names)
            case ast.UnaryOp(_, inner) | ast.Await(inner):
                return self._is_subjects(inner, names)
            case ast.BinOp(one, _, other) | ast.AugAssign(one, _, other):
                return self._is_subjects(one, names) or self._is_subjects(other, names)
            case ast.Compare(one, _, others):
                return any(self._is_subjects(each, names) for each in (one, *others))
        return False

    def _statements_at(self, number: int) -> list[ast.stmt]:
        """Those that hold a line, the outermost first."""
        statements = [node for node in self._nodes if isinstance(node, ast.stmt)]
        return [node for node in statements if node.lineno <= number <= (node.end_lineno or 0)]

    def _statement_at(self, number: int) -> ast.stmt | None:
        return next(reversed(self._statements_at(number)), None)


def _has_names(node: ast.AST) -> bool:
    return bool(names_in(node)[1])


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Each name that a node binds, with the code that its value comes from."""
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield name, node
        case ast.Assign(targets, value):
            yield from ((name, value) for target in targets for name in names_in(target)[0])
        case (
            ast.AnnAssign(target, _, ast.expr() as source)
            | ast.AugAssign(target, _, source)
            | ast.NamedExpr(target, source)
            | ast.For(target, source)
            | ast.comprehension(target, source)
            | ast.withitem(source, ast.expr() as target)
        ):
            yield from ((name, source) for name in names_in(target)[0])
