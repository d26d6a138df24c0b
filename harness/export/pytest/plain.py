"""A script as a plain test function, as its project would write it. Nothing runs here."""

from __future__ import annotations

import ast
import builtins
import textwrap
from collections.abc import Iterator, Sequence

from harness.model.case.symptom import Symptom
from harness.model.text.source import parse
from harness.record import Record, replace

_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_INDENT = "    "


class _Statement(Record, frozen=True):
    """A top-level statement, and its text with the comments before it."""

    node: ast.stmt
    text: str


class _Checked(Record, frozen=True):
    """A script's statements with the assertion of its right result."""

    statements: Sequence[_Statement]
    fixture: str = ""


def plain_tests(
    source: str, symptoms: Sequence[Symptom], healthy: Sequence[Symptom], name: str, marks: str
) -> Iterator[str]:
    """Ways to write it, the plainest first. None if its symptom needs a process of its own.

    Not each of them need work: a function has other rules for names than a script.
    """
    statements = _statements_of(source)
    if statements and all(map(_shows_in_process, symptoms)):
        for checked in _with_assertions(statements, symptoms, healthy):
            for on_top in (_IMPORTS, (*_IMPORTS, *_DEFINITIONS), ()):
                yield _module(checked, on_top, name, marks)


def _shows_in_process(symptom: Symptom) -> bool:
    rest = replace(symptom, exception=None, warning=None, message=None, prints=None)
    return rest in (Symptom(), Symptom(exit_code=0))


def _statements_of(source: str) -> list[_Statement]:
    """`if __name__ == "__main__":` gives way to its body, and a docstring is left out."""
    tree = parse(source) or ast.Module([], [])
    lines = source.split("\n")
    statements = []
    done = 0
    for node in tree.body:
        is_guard = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
        is_one_of_a_line = node.lineno <= done or node.col_offset
        text = "\n".join(lines[done : node.end_lineno])
        done = node.end_lineno or done
        if isinstance(node, ast.If) and is_guard:
            statements += [_Statement(one, ast.unparse(one)) for one in node.body]
        elif is_one_of_a_line or ";" in lines[done - 1]:
            statements.append(_Statement(node, ast.unparse(node)))
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            statements.append(_Statement(node, text))
    return statements


def _with_assertions(
    statements: Sequence[_Statement], symptoms: Sequence[Symptom], healthy: Sequence[Symptom]
) -> Iterator[_Checked]:
    *earlier, last = statements

    def ending(text: str) -> list[_Statement]:
        return [*earlier, _Statement(ast.Pass(), text)]

    right = next(iter(healthy), Symptom())
    wrong = next(iter(symptoms), Symptom())
    if right.exception:
        yield _Checked(ending(_raising(right, last.text)))
    elif right.prints:
        for comparison in _comparisons(last.node, right.prints):
            yield _Checked(ending(f"assert {comparison}"))
        yield _Checked(ending(f"{last.text}\n{_printing(right.prints, 'in')}"), "capsys")
    elif right not in (Symptom(), Symptom(exit_code=0)):
        return
    elif wrong.prints:
        yield _Checked(ending(f"{last.text}\n{_printing(wrong.prints, 'not in')}"), "capsys")
    elif wrong.warning:
        kind = wrong.warning.rpartition(".")[2]
        check = f"assert {kind!r} not in [one.category.__name__ for one in recwarn]"
        yield _Checked(ending(f"{last.text}\n{check}"), "recwarn")
    else:
        yield _Checked(statements)


def _raising(right: Symptom, code: str) -> str:
    name = (right.exception or "").rpartition(".")[2]
    match = f", match={right.message!r}" if right.message else ""
    body = _indented(code.strip("\n"))
    if hasattr(builtins, name):
        return f"with pytest.raises({name}{match}):\n{body}"
    check = f"assert raised.type.__name__ == {name!r}"
    return f"with pytest.raises(Exception{match}) as raised:\n{body}\n{check}"


def _printing(text: str, relation: str) -> str:
    return f'assert {" ".join(text.split())!r} {relation} " ".join(capsys.readouterr().out.split())'


def _comparisons(last: ast.stmt, right: str) -> Iterator[str]:
    """For a script that ends by printing one value, perhaps between the importer's marks."""
    match last:
        case ast.Expr(ast.Call(ast.Name("print"), [ast.Constant(), value, ast.Constant()], [])):
            right = " ".join(right.split()[1:-1])
        case ast.Expr(ast.Call(ast.Name("print"), [value], [])):
            pass
        case _:
            return
    match value:
        case ast.Call(ast.Name("repr" | "str"), [inner]):
            shown = ast.unparse(value)
        case _:
            inner, shown = value, f"str({ast.unparse(value)})"

    try:
        literal = ast.literal_eval(right)
    except (ValueError, SyntaxError, TypeError):
        pass
    else:
        relation = ast.Is() if literal is None or isinstance(literal, bool) else ast.Eq()
        yield ast.unparse(ast.Compare(inner, [relation], [ast.Constant(literal)]))
    yield f"{shown} == {right!r}"
    yield f'" ".join({shown}.split()) == {right!r}'


def _module(checked: _Checked, on_top: tuple[type, ...], name: str, marks: str) -> str:
    def stays_on_top(one: _Statement) -> bool:
        is_forbidden_inside = isinstance(one.node, ast.ImportFrom) and (
            one.node.module == "__future__" or one.node.names[0].name == "*"
        )
        return isinstance(one.node, on_top) or is_forbidden_inside

    top = list(filter(stays_on_top, checked.statements))
    body = "\n".join(one.text for one in checked.statements if one not in top).strip("\n")
    imports = [one.text.strip("\n") for one in top if isinstance(one.node, _IMPORTS)]
    for module in ("sys", "pytest"):
        is_used = f"{module}." in marks or (module == "pytest" and "pytest." in body)
        if is_used and f"import {module}" not in imports:
            imports.append(f"import {module}")

    definitions = [one.text.strip("\n") for one in top if isinstance(one.node, _DEFINITIONS)]
    test = f"{marks}def {name}({checked.fixture}):\n{_indented(body or 'pass')}"
    return "\n\n\n".join(filter(None, ["\n".join(imports), *definitions, test])) + "\n"


def _indented(code: str) -> str:
    """The inner lines of a string stay as they are."""
    inside_strings: set[int] = set()
    for node in ast.walk(parse(code) or ast.Pass()):
        if isinstance(node, ast.Constant | ast.JoinedStr):
            inside_strings.update(range(node.lineno + 1, (node.end_lineno or 0) + 1))
    lines = enumerate(code.split("\n"), start=1)
    return "\n".join(
        line if number in inside_strings else textwrap.indent(line, _INDENT)
        for number, line in lines
    )
