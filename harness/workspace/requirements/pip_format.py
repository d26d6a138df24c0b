"""pip's requirements files, through pip's own parser as pip-requirements-parser packages it."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pip_requirements_parser as parser

from harness.errors import BadInput
from harness.model.case.axis import Axis
from harness.model.case.requirements import Entry, Requirements
from harness.model.case.values import clean_value
from harness.model.text.display import one_line
from harness.model.text.redaction import redact
from harness.record import Record
from harness.system.files import near
from harness.system.http import local_path
from harness.workspace.requirements.shared import project_name, read_text

_VARIABLE = re.compile(r"\$\{(?P<name>[A-Z0-9_]+)\}")  # the only form that pip expands
_HARMLESS_OPTIONS = ("require_hashes", "prefer_binary")


def read_pip_file(path: Path, variables: Mapping[str, str]) -> Requirements:
    reader = PipReader(variables)
    reader.read_file(path)
    return reader.requirements


def _parse(text: str) -> list[Any]:
    """The parser takes only a file, and knows fewer encodings than `read_text`."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "requirements.txt")
        copy.write_text(text, "utf-8-sig")
        return list(parser.RequirementsFile.parse(str(copy)))


def _are_pages(links: list[str]) -> bool:
    """Such a flat list of files can serve as an index."""
    return all("://" in link and link.endswith(".html") for link in links)


class PipReader(Record):
    """Gathers a file, and those that it takes in with `-r` and `-c`."""

    variables: Mapping[str, str]  # for ${NAME}
    entries: list[Entry] = []
    indexes: list[str] = []
    notes: list[str] = []
    _seen: set[tuple[Path, bool]] = set()

    @property
    def requirements(self) -> Requirements:
        return Requirements(
            tuple(self.entries), indexes=tuple(self.indexes), notes=tuple(self.notes)
        )

    def read_file(self, path: Path, *, are_constraints: bool = False) -> None:
        if (path.resolve(), are_constraints) not in self._seen:
            self._seen.add((path.resolve(), are_constraints))
            self.read_lines(read_text(path), path, are_constraints=are_constraints)

    def read_lines(
        self, text: str, path: Path, *, first_line: int = 1, are_constraints: bool = False
    ) -> None:
        text = _VARIABLE.sub(lambda found: self.variables.get(found["name"]) or found[0], text)
        for line in _parse(text):
            place = f"{path}:{line.line_number + first_line - 1}"
            if isinstance(line, parser.InvalidRequirementLine):
                said = one_line(redact(line.error_message).partition("\n")[0])
                raise BadInput(f"{place}: {said}. Write a requirement as pip takes it.")
            if isinstance(line, parser.OptionLine):
                self._take_options(line.options, path.parent, place, are_constraints)
            elif isinstance(line, parser.InstallRequirement):
                try:
                    self.entries.append(_entry(line, path.parent, place, are_constraints))
                except ValueError as error:
                    raise BadInput(redact(f"{place}: {error}")) from None

    def _take_options(
        self, options: dict[str, Any], folder: Path, place: str, are_constraints: bool
    ) -> None:
        for name, value in options.items():
            if name in ("requirements", "constraints"):
                included = near(folder / value[0])
                if not included.is_file():
                    raise BadInput(redact(f"{place}: '{value[0]}' is no file. Check its path."))
                self.read_file(included, are_constraints=are_constraints or name == "constraints")
            elif name == "index_url":
                self.indexes.append(value)
            elif name == "extra_index_urls" or (name == "find_links" and _are_pages(value)):
                self.indexes += value
            elif name not in _HARMLESS_OPTIONS:
                self.notes.append(f"{os.path.basename(place)}: this option is not used")


def _entry(line: Any, folder: Path, place: str, is_constraint: bool) -> Entry:
    name, value = line.name, str(line.specifier or "*")
    if line.link:
        name, value = _at_an_address(line, folder)
    axis = Axis.for_package(f"{name}[{','.join(line.extras)}]")
    hashes = [one.removeprefix("sha256:") for one in line.hash_options if one.startswith("sha256:")]
    return Entry(
        axis,
        clean_value(axis.key, value),
        place,
        marker=str(line.marker or ""),
        hashes=frozenset(hashes),
        is_constraint=is_constraint,
    )


def _at_an_address(line: Any, folder: Path) -> tuple[str, str]:
    """The name and the value of a requirement that is a repository, a wheel or a folder."""
    address = line.link.url.partition("#")[0]
    if address.startswith("git+") and line.name:
        folder_in_it = line.link.subdirectory_fragment
        return line.name, address + (f"#subdirectory={folder_in_it}" if folder_in_it else "")
    path = local_path(address) if "://" in address else _as_pip_finds(address, folder)
    if path is None or not path.exists():
        problem = f"{address} cannot be installed from here"
        raise ValueError(f"{problem}. Write NAME==VERSION, NAME @ git+URL, or a path that exists.")
    name = line.name or project_name(path)
    if not name:
        raise ValueError(f"nothing says which package {address} is. Write NAME @ {address}.")
    return name, str(path.resolve())


def _as_pip_finds(relative: str, folder: Path) -> Path:
    """pip starts from the current folder: the project's, which may lie above the file's."""
    paths = [start / relative for start in (folder, *folder.resolve().parents)]
    return next((path for path in paths if path.is_file() or project_name(path)), paths[0])
