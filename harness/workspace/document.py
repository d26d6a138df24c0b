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


class Document:
    """`data` holds only dicts, lists, None and strings: `3.10` and `no` stay as they were typed."""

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
            text = decode(data)
        except OSError as error:
            raise BadInput(
                f"{self.path}: cannot be read: {error.strerror}. Check the path and its rights."
            ) from None
        except ValueError as error:
            raise BadInput(f"{self.path}: {error}") from None
        # YAML forbids tabs as indentation, and takes a no-break or full-width space for part of a key.
        # Where only tabs indent, a tab is as wide as the "- " of a list; among spaces it reaches the next tab stop.
        width = 8 if re.search(r"(?m)^ +[^\s#]", text) else 2
        self._mixes_tabs = width == 8 and bool(re.search(r"(?m)^ *\t", text))
        indentation = r"(?m)^[ \t\xa0\u3000]+(?:-\t)?"
        text = re.sub(
            indentation,
            lambda run: run[0].translate({0xA0: " ", 0x3000: "  "}).expandtabs(width),
            text,
        )
        return re.sub(
            r"(?m)(?<=[:-])[\t\xa0]|(?<![ \t])[ \t]+$", lambda run: " " * len(run[0]), text
        )

    def _compose(self, text: str) -> yaml.Node | None:
        try:
            root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            problem = ", ".join(part for part in (error.context, error.problem) if part)
            cure = "Check the indentation, and quote any value that holds ': ' or starts with *, >, !, @ or %."
            cure = (
                "The file indents with both tabs and spaces. Use spaces only."
                if self._mixes_tabs
                else cure
            )
            raise BadInput(
                f"{self.path}:{mark.line + 1 if mark else 1}: not YAML: {problem}. {cure}"
            ) from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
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
                f"{self.where(place)}: over {MAX_VALUES:,} values, with aliases expanded. Use fewer."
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
        return None if node.style is None and node.value in _NULLS else node.value

    def _pairs(self, node: yaml.Node, depth: int) -> dict[str, tuple[int, yaml.Node]]:
        """A mapping's keys with their lines and values, `<<` merges included."""
        self._values += 1
        if not isinstance(node, yaml.MappingNode) or depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise BadInput(
                f"{self.path}:{node.start_mark.line + 1}: '<<' needs a plain mapping. Write its keys out."
            )
        merged: dict[str, tuple[int, yaml.Node]] = {}
        own: dict[str, tuple[int, yaml.Node]] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise BadInput(f"{self.path}:{line}: a key must be plain text. Quote it.")
            if key.value == "<<":
                for other in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._pairs(other, depth + 1) | merged
            elif key.value in own:
                first = own[key.value][0]
                raise BadInput(
                    f"{self.path}:{line}: duplicate key '{key.value}', first on line {first}. Keep one."
                )
            else:
                own[key.value] = line, value
        return merged | own
