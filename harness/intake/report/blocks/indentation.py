"""Guessing the indentation of statements that have lost it, from the names that they use."""

from __future__ import annotations

import re
from collections.abc import Sequence

from harness.model.text.source import names_in, parse

_MOST_STATEMENTS = 300
_INDENT = "    "
_METHOD = re.compile(r"def \w+\((?:self|cls)\b")
_DEFINITION = re.compile(r"(?:def|class) |if __name__")
_LAST_OF_A_BLOCK = re.compile(r"(?:return|raise|break|continue|pass)\b")
_NEXT_CLAUSE = re.compile(r"(?:elif|else|except|finally)\b")


def indented(statements: Sequence[str]) -> list[str]:
    if len(statements) > _MOST_STATEMENTS:
        return list(statements)
    lines = []
    index = 0
    while index < len(statements):
        header = statements[index]
        lines.append(header)
        index += 1
        if header.endswith(":"):
            length = _body_length(header, statements[index:])
            lines += [_INDENT + line for line in indented(statements[index : index + length])]
            index += length
    return lines


def _body_length(header: str, following: Sequence[str]) -> int:
    if header.startswith("class "):
        return _class_length(following)
    if header.startswith("if __name__"):
        return len(following)
    return _block_length(header, following)


def _class_length(following: Sequence[str]) -> int:
    """Its methods, or else just one statement."""
    length = 0
    while length < len(following) and _METHOD.match(following[length]):
        length += 1 + _block_length(following[length], following[length + 1 :])
    return length or 1


def _block_length(header: str, following: Sequence[str]) -> int:
    """A block goes on to the last statement that uses a name which the block has bound."""
    own, _ = _names_of(header)
    if header.startswith("def "):
        own.discard(header.removeprefix("def ").partition("(")[0])
    length = 0
    inner_blocks = 0
    bound_since = set()  # by statements that belong to it only if a later one does
    for count, statement in enumerate(following, start=1):
        ends_clause = _NEXT_CLAUSE.match(statement) and not inner_blocks
        if length and (_DEFINITION.match(statement) or ends_clause):
            return count - 1 if ends_clause else length
        bound, read = _names_of(statement)
        bound_since |= bound
        is_last = bool(_LAST_OF_A_BLOCK.match(statement))
        is_first_of_a_block = count == 1 or (
            length == count - 1 and following[count - 2][-1] == ":"
        )
        if is_first_of_a_block or read & own or (is_last and header.startswith("def ")):
            length = count
            own |= bound_since
        if statement.endswith(":"):
            inner_blocks += 1
        elif is_last and length == count:
            if not inner_blocks or following[count - 2][-1] != ":":
                return length
            inner_blocks -= 1
    return length


def _names_of(statement: str) -> tuple[set[str], set[str]]:
    """The names that it binds, and those that it reads."""
    tree = parse(f"{statement} pass" if statement.endswith(":") else statement)
    return names_in(tree) if tree else (set(), set())
