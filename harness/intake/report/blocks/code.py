"""Telling Python from the text around it, and cutting it into statements."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from harness.intake.report.blocks.block import Block, Kind, Step
from harness.intake.report.blocks.syntax_repairs import TIMING_MAGIC, tidy
from harness.model.text.source import parse
from harness.record import replace

_LONGEST_LINE = 2000
_MOST_LINES_IN_BRACKETS = 300

IMPORT = r"(?:import [A-Za-z_][\w.]{0,80}|from [A-Za-z_][\w.]{0,80} import [\w(*])"
# A cheap test, which spares most lines of prose and logs from being parsed.
_MAY_START_A_STATEMENT = re.compile(
    r"""
      (?: import | from | def | class | if | for | while | with | async | assert | del ) [ ]
    | (?: print | raise ) [ ]
    | try: | @ [A-Za-z_] | %time
    | [A-Za-z_] [\w.]{0,80} [(\[]                   # a call, or an item
    | [A-Za-z_(] [\w.,:() ]{0,80}? [-+*/|]? = [^=]  # an assignment
    """,
    re.VERBOSE | re.ASCII,
)
_CONTINUES_A_STATEMENT = re.compile(r"(?:elif|else|except|finally)\b.*:|[)\]}]")
_STRING_OR_COMMENT = re.compile(r"""#.*|"(?:[^"\\]|\\.){0,400}"|'(?:[^'\\]|\\.){0,400}'""")
_TRIPLE_QUOTE = re.compile("\"\"\"|'''")
# python=3.8 and DEBUG=1 parse, but belong to conda and the shell.
_SETTING = re.compile(r"[\w-]+=[\d.]+$")
# The comment in: total(x)  # -> 4
_RESULT_COMMENT = re.compile(
    r"""
    \# [ ]*
    (?P<verb> (?: -+> | =+>? | (?i: prints | returns | gives | out (?: puts? )? | results? ) \b )
              :? )?
    [ ]* `? (?P<result> [^`]{1,200}? ) `? $
    """,
    re.VERBOSE,
)
_LOOKS_LIKE_A_VALUE = re.compile(
    r"""[-\d\[({'"<]|[A-Z]\w*[a-z][A-Z]|[\w.]+\(|(?:True|False|None)$"""
)


def statement_end(lines: Sequence[str], start: int) -> int | None:
    """The index after the statement that starts at this line. None if none starts there."""
    first = lines[start].strip()
    if len(first) > _LONGEST_LINE or not _MAY_START_A_STATEMENT.match(first):
        return None
    end = _extent(lines, start)
    tidied = tidy(lines[start:end])
    if tidied and not _SETTING.match(first) and does_something(tidied[0]):
        return end
    return None


def _extent(lines: Sequence[str], start: int) -> int:
    """Follows brackets, long strings and indentation, without parsing."""
    margin = _indentation(lines[start])
    depth = 0
    in_string = False
    has_body = False
    end = start
    for index in range(start, len(lines)):
        line = lines[index]
        if index > start and not line.strip():
            continue
        is_open = depth > 0 or in_string or lines[end - 1].endswith("\\")
        if is_open and index - start > _MOST_LINES_IN_BRACKETS:
            break
        if index > start and not is_open and not _belongs(line, lines[end - 1], margin, has_body):
            break
        if len(_TRIPLE_QUOTE.findall(line)) % 2:
            in_string = not in_string
        if not in_string:
            code = _STRING_OR_COMMENT.sub("", line[:_LONGEST_LINE]).rstrip()
            depth += bracket_depth(code)
            has_body = has_body or (code.endswith(":") and depth <= 0)
        end = index + 1
    return end


def _belongs(line: str, previous: str, margin: int, has_body: bool) -> bool:
    if previous.lstrip().startswith("@"):
        return True
    if not has_body:
        return False
    return _indentation(line) > margin or bool(_CONTINUES_A_STATEMENT.match(line.strip()))


def _indentation(line: str) -> int:
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())


def bracket_depth(code: str) -> int:
    """How many more brackets it opens than it closes, outside strings and comments."""
    code = _STRING_OR_COMMENT.sub("", code[:_LONGEST_LINE])
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def does_something(source: str) -> bool:
    """A word, a number or `Label: word` parses, and is no code all the same."""
    tree = parse(source)
    for node in tree.body if tree else ():
        if isinstance(node, ast.AnnAssign) and node.value is None:
            continue
        if not isinstance(node, ast.Expr):
            return True
        if any(isinstance(part, ast.Call) for part in ast.walk(node)):
            return True
    return False


def code_block(lines: Sequence[str], first_line: int) -> Block | None:
    """The lines as a block of code. None if they are not Python."""
    tidied = tidy(lines)
    if not tidied or not does_something(tidied[0]):
        return None
    text, repairs = tidied
    timed = {TIMING_MAGIC.sub("", line).strip() for line in lines if TIMING_MAGIC.match(line)}
    steps = []
    for step in steps_of(text, first_line):
        steps.append(replace(step, is_timed=step.source.strip() in timed))
    last_line = first_line + len(lines) - 1
    return Block(Kind.CODE, text, first_line, last_line, tuple(steps), repairs=repairs)


def steps_of(text: str, first_line: int = 1) -> list[Step]:
    """Each top-level statement, with the comments and blank lines up to the next."""
    tree = parse(text)
    assert tree
    lines = text.removesuffix("\n").split("\n")
    nodes = _one_per_line(tree.body)
    if not nodes:
        return []
    starts = [0, *(_first_line_of(node) - 1 for node in nodes[1:])]
    ends = [*starts[1:], len(lines)]

    steps: list[Step] = []
    for place, (node, start, end) in enumerate(zip(nodes, starts, ends, strict=True)):
        source = "\n".join(lines[start:end]) + "\n"
        if place and _is_pasted_result(node, nodes[place - 1]):
            steps[-1] = replace(steps[-1], shown=source.strip())
            continue
        shown = ""
        if isinstance(node, ast.Expr) and node.end_lineno:
            shown = _result_in_comment(lines[node.end_lineno - 1 : end])
        steps.append(Step(source, first_line + node.lineno - 1, shown))
    return steps


def _one_per_line(body: list[ast.stmt]) -> list[ast.stmt]:
    """Statements that share a line, with semicolons, count as the first of them."""
    nodes = []
    last_line = 0
    for node in body:
        if node.lineno > last_line:
            nodes.append(node)
        last_line = node.end_lineno or node.lineno
    return nodes


def _first_line_of(node: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def _is_pasted_result(node: ast.stmt, previous: ast.stmt) -> bool:
    """Nobody writes a bare list or number as a statement: after a call, it is that call's value."""
    if not isinstance(node, ast.Expr) or not isinstance(previous, ast.Expr):
        return False
    is_literal = isinstance(node.value, ast.Tuple | ast.List | ast.Dict | ast.Set)
    is_number = isinstance(node.value, ast.Constant) and isinstance(node.value.value, int | float)
    return isinstance(previous.value, ast.Call) and (is_literal or is_number)


def _result_in_comment(lines: Sequence[str]) -> str:
    """The value in a comment on an expression's last line, or on the next."""
    for line in lines[:2]:
        comments = [part for part in _STRING_OR_COMMENT.findall(line) if part.startswith("#")]
        found = _RESULT_COMMENT.match(comments[0]) if comments else None
        if not found:
            continue
        result = found["result"].partition(" #")[0].strip()
        is_announced = (found["verb"] or "").endswith(":")
        if is_announced or (
            (found["verb"] or _LOOKS_LIKE_A_VALUE.match(result)) and _is_value(result)
        ):
            return result
    return ""


def _is_value(text: str) -> bool:
    is_repr = text.startswith(("<", "[")) and text.endswith((">", "]"))
    tree = parse(text)
    return is_repr or bool(tree and tree.body and isinstance(tree.body[0], ast.Expr))
