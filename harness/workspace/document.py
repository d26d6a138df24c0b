"""A YAML file as plain text values, each of which remembers its line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from harness.errors import BadInput
from harness.workspace.text import decode

MAX_BYTES = 2**20
MAX_DEPTH = 20
MAX_VALUES = 200_000
Place = tuple[str | int, ...]
_NULLS = ("", "~", "null", "Null", "NULL")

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
    # Among spaces, a tab reaches the next tab stop. Alone, it is as wide as the "- " of a list.
    tab_width = 8 if _INDENTED_WITH_SPACES.search(text) else 2

    def respace(indentation: re.Match[str]) -> str:
        blanks = indentation[0].replace("\xa0", " ").replace("\u3000", "  ")
        return blanks.expandtabs(tab_width)

    text = _INDENTATION.sub(respace, text)
    return _STRAY_BLANKS.sub(lambda blanks: " " * len(blanks[0]), text)


def _mixes_tabs_and_spaces(text: str) -> bool:
    return bool(_INDENTED_WITH_SPACES.search(text) and _INDENTED_WITH_TAB.search(text))


class Document:
    """A parsed YAML file.

    `data` holds only dicts, lists, None and strings: `3.10` and `no` stay as they were typed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        self._values = 0
        root = self._compose(self._read())
        self.data = None if root is None else self._convert(root, ())

    def where(self, place: Sequence[str | int]) -> str:
        """`FILE:LINE` of a value, or of the nearest value around it."""
        found = tuple(place)
        while found and found not in self._lines:
            found = found[:-1]
        return f"{self.path}:{self._lines.get(found, 1)}"

    def _read(self) -> str:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise ValueError(
                    "the file is over the limit of 1 MB. Move data into files of its own."
                )
            return decode(data)
        except OSError as error:
            raise BadInput(
                f"{self.path}: cannot be read: {error.strerror}. Check the path and its rights."
            ) from None
        except ValueError as error:
            raise BadInput(f"{self.path}: {error}") from None

    def _compose(self, text: str) -> yaml.Node | None:
        spaced = _with_plain_spaces(text)
        try:
            root: yaml.Node | None = yaml.compose(spaced, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            problem = ", ".join(part for part in (error.context, error.problem) if part)
            line = mark.line + 1 if mark else 1
            if _mixes_tabs_and_spaces(text):
                cure = "The file indents with both tabs and spaces. Use spaces only."
            else:
                cure = (
                    "Check the indentation, "
                    "and quote any value that holds ': ' or starts with *, >, !, @ or %."
                )
            raise BadInput(f"{self.path}:{line}: not YAML: {problem}. {cure}") from None
        except yaml.reader.ReaderError as error:
            line = spaced.count("\n", 0, error.position) + 1
            raise BadInput(
                f"{self.path}:{line}: YAML allows no control characters. Remove it."
            ) from None
        except RecursionError:
            raise BadInput(
                f"{self.path}: nested over {MAX_DEPTH} levels deep. Flatten it."
            ) from None
        return root

    def _convert(self, node: yaml.Node, place: Place) -> object:
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._values += 1
        if len(place) > MAX_DEPTH:
            raise BadInput(f"{self.where(place)}: nested over {MAX_DEPTH} levels deep. Flatten it.")
        if self._values > MAX_VALUES:
            raise BadInput(
                f"{self.where(place)}: over {MAX_VALUES:,} values, with aliases expanded. "
                "Use fewer."
            )
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, number)) for number, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for key, (line, value) in self._pairs(node, 0).items():
                self._lines[(*place, key)] = line
                mapping[key] = self._convert(value, (*place, key))
            return mapping
        assert isinstance(node, yaml.ScalarNode)
        is_quoted = node.style is not None
        if node.value in _NULLS and not is_quoted:
            return None
        return node.value

    def _pairs(self, node: yaml.Node, depth: int) -> dict[str, tuple[int, yaml.Node]]:
        """A mapping's keys with their lines and values, `<<` merges included."""
        self._values += 1
        if not isinstance(node, yaml.MappingNode) or depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise BadInput(
                f"{self.path}:{node.start_mark.line + 1}: '<<' needs a plain mapping. "
                "Write its keys out."
            )
        merged: dict[str, tuple[int, yaml.Node]] = {}
        own: dict[str, tuple[int, yaml.Node]] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise BadInput(f"{self.path}:{line}: a key must be plain text. Quote it.")
            if key.value == "<<":
                sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for other in sources:
                    merged = self._pairs(other, depth + 1) | merged
            elif key.value in own:
                first = own[key.value][0]
                raise BadInput(
                    f"{self.path}:{line}: duplicate key '{key.value}', first on line {first}. "
                    "Keep one."
                )
            else:
                own[key.value] = line, value
        return merged | own
