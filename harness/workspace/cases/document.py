"""A YAML file as plain text values, each of which remembers its line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from harness.errors import BadInput
from harness.record import Record
from harness.workspace.text import decode

MAX_BYTES = 2**20
MAX_DEPTH = 20
MAX_VALUES = 200_000  # with aliases expanded, which can make a small file huge

# The keys and list indexes that lead to a value: ("matrix", 0, "python").
Place = tuple[str | int, ...]

_NULLS = ("", "~", "null", "Null", "NULL")
_MERGE_KEY = "<<"
_TOO_DEEP = f"nested over {MAX_DEPTH} levels deep. Flatten it."

_NO_BREAK_SPACE = "\xa0"
_FULL_WIDTH_SPACE = "\u3000"
_TAB_STOP = 8
_INDENTED_WITH_SPACES = re.compile(r"^ +[^\s#]", re.MULTILINE)
_INDENTED_WITH_TAB = re.compile(r"^ *\t", re.MULTILINE)
# Any blanks that start a line, with the "-<tab>" of a list entry.
_INDENTATION = re.compile(r"^[ \t\xa0\u3000]+(?:-\t)?", re.MULTILINE)
_STRAY_BLANKS = re.compile(
    r"""
      (?<= [:-] ) [\t\xa0]    # after a key or a dash
    | (?<! [ \t] ) [ \t]+ $   # at the end of a line
    """,
    re.MULTILINE | re.VERBOSE,
)


def _with_plain_spaces(text: str) -> str:
    """YAML forbids tabs as indentation, and reads a no-break or full-width space as text."""
    # Among spaces, a tab reaches the next tab stop. Alone, it is as wide as a list's dash.
    tab_width = _TAB_STOP if _INDENTED_WITH_SPACES.search(text) else len("- ")

    def respace(indentation: re.Match[str]) -> str:
        blanks = indentation[0].replace(_NO_BREAK_SPACE, " ")
        blanks = blanks.replace(_FULL_WIDTH_SPACE, "  ")
        return blanks.expandtabs(tab_width)

    def as_spaces(blanks: re.Match[str]) -> str:
        return " " * len(blanks[0])

    text = _INDENTATION.sub(respace, text)
    return _STRAY_BLANKS.sub(as_spaces, text)


def _syntax_fix(text: str) -> str:
    """The likeliest way to mend a text that is not YAML."""
    if _INDENTED_WITH_SPACES.search(text) and _INDENTED_WITH_TAB.search(text):
        return "The file indents with both tabs and spaces. Use spaces only."
    return (
        "Check the indentation, and quote any value that holds ': ' or starts with *, >, !, @ or %."
    )


def _line_of(node: yaml.Node) -> int:
    line: int = node.start_mark.line  # PyYAML counts from 0
    return line + 1


def _merged_nodes(value: yaml.Node) -> list[yaml.Node]:
    """What follows `<<`: one mapping, or a list of them."""
    if isinstance(value, yaml.SequenceNode):
        return list(value.value)
    return [value]


class _Entry(Record, frozen=True):
    """What a mapping holds under one key."""

    line: int  # the key's
    value: yaml.Node


class Document:
    """A parsed YAML file.

    `data` holds only dicts, lists, None and strings: `3.10` and `no` stay as they were typed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        self._values_seen = 0
        self.data: object = None
        root = self._compose(self._read())
        if root is not None:
            self.data = self._convert(root, place=())

    def where(self, place: Sequence[str | int]) -> str:
        """`FILE:LINE` of a value, or of the nearest value around it."""
        nearest = tuple(place)
        while nearest and nearest not in self._lines:
            nearest = nearest[:-1]
        line = self._lines.get(nearest, 1)
        return f"{self.path}:{line}"

    def _error_at(self, line: int, message: str) -> BadInput:
        return BadInput(f"{self.path}:{line}: {message}")

    def _read(self) -> str:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                fix = "Move data into files of its own."
                raise BadInput(f"{self.path}: the file is over the limit of 1 MB. {fix}")
            return decode(data)
        except OSError as error:
            fix = "Check the path and its rights."
            raise BadInput(f"{self.path}: cannot be read: {error.strerror}. {fix}") from None
        except ValueError as error:
            raise BadInput(f"{self.path}: {error}") from None

    def _compose(self, text: str) -> yaml.Node | None:
        """PyYAML's tree of nodes, which know their lines. None for an empty file."""
        spaced = _with_plain_spaces(text)
        try:
            root: yaml.Node | None = yaml.compose(spaced, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line = mark.line + 1 if mark else 1
            problem = ", ".join(part for part in (error.context, error.problem) if part)
            raise self._error_at(line, f"not YAML: {problem}. {_syntax_fix(text)}") from None
        except yaml.reader.ReaderError as error:
            line = spaced.count("\n", 0, error.position) + 1
            raise self._error_at(line, "YAML allows no control characters. Remove it.") from None
        except RecursionError:
            raise BadInput(f"{self.path}: {_TOO_DEEP}") from None
        return root

    def _convert(self, node: yaml.Node, place: Place) -> object:
        """A node as plain data. The line of each value in it is noted on the way."""
        self._lines.setdefault(place, _line_of(node))
        self._values_seen += 1
        if len(place) > MAX_DEPTH:
            raise BadInput(f"{self.where(place)}: {_TOO_DEEP}")
        if self._values_seen > MAX_VALUES:
            problem = f"over {MAX_VALUES:,} values, with aliases expanded"
            raise BadInput(f"{self.where(place)}: {problem}. Use fewer.")

        if isinstance(node, yaml.SequenceNode):
            return self._convert_list(node, place)
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, place)

        assert isinstance(node, yaml.ScalarNode)
        is_quoted = node.style is not None
        if node.value in _NULLS and not is_quoted:
            return None
        return node.value

    def _convert_list(self, node: yaml.SequenceNode, place: Place) -> list[object]:
        items = []
        for index, item in enumerate(node.value):
            items.append(self._convert(item, (*place, index)))
        return items

    def _convert_mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, object]:
        mapping = {}
        for key, entry in self._entries(node, merge_depth=0).items():
            inner_place = (*place, key)
            self._lines[inner_place] = entry.line
            mapping[key] = self._convert(entry.value, inner_place)
        return mapping

    def _entries(self, node: yaml.Node, merge_depth: int) -> dict[str, _Entry]:
        """A mapping's entries, with those that `<<` merges in.

        Its own keys win over merged ones, and an earlier merge over a later one.
        """
        self._values_seen += 1
        is_endless = merge_depth > MAX_DEPTH or self._values_seen > MAX_VALUES
        if is_endless or not isinstance(node, yaml.MappingNode):
            raise self._error_at(_line_of(node), "'<<' needs a plain mapping. Write its keys out.")

        merged: dict[str, _Entry] = {}
        own: dict[str, _Entry] = {}
        for key_node, value in node.value:
            line = _line_of(key_node)
            if not isinstance(key_node, yaml.ScalarNode):
                raise self._error_at(line, "a key must be plain text. Quote it.")
            key = key_node.value
            if key == _MERGE_KEY:
                for source in _merged_nodes(value):
                    merged = self._entries(source, merge_depth + 1) | merged
            elif key in own:
                problem = f"duplicate key '{key}', first on line {own[key].line}"
                raise self._error_at(line, f"{problem}. Keep one.")
            else:
                own[key] = _Entry(line, value)
        return merged | own
