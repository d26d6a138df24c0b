"""conda's `environment.yml`. py-rattler reads its specs, and pip's parser its `pip:` list."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import rattler
from packaging.specifiers import SpecifierSet
from rattler.exceptions import InvalidMatchSpecError

from harness.errors import BadInput
from harness.model.case.axis import Axis
from harness.model.case.conda_spec import CondaSpec, clean_conda_value
from harness.model.case.pythons import OLDEST_FREE_THREADED, number_of
from harness.model.case.requirements import Entry, Requirements
from harness.model.case.values import clean_value
from harness.model.text.display import one_line
from harness.system.settings.conda import is_usable_channel
from harness.workspace.cases.document import Document, Place
from harness.workspace.requirements.pip_format import PipReader

# `- sel(win): pywin32` is micromamba's way to say that a package is for one system.
_SELECTORS = {
    "sel(win)": "sys_platform == 'win32'",
    "sel(linux)": "sys_platform == 'linux'",
    "sel(osx)": "sys_platform == 'darwin'",
    "sel(unix)": "sys_platform != 'win32'",
}
# ==3.11.4, or 3.11.*
_ONE_PYTHON = re.compile(r"(?:==)?(?P<version>\d\.\d+(?:\.\d+)?)(?:\.\*)?")
_FREE_THREADED_BUILD = re.compile(r"cp3\d+t")


def read_environment(path: Path, variables: Mapping[str, str]) -> Requirements:
    return _Reader(Document(path), variables).read()


class _Reader:
    """Reads one `environment.yml`."""

    def __init__(self, document: Document, variables: Mapping[str, str]) -> None:
        self._document = document
        self._pip = PipReader(variables)
        self._entries: list[Entry] = []
        self._settings: dict[str, str] = {}
        self._requires_python = ""
        self._channels: list[str] = []
        self._notes: list[str] = []
        self._is_free_threaded = False

    def read(self) -> Requirements:
        data = self._document.data
        if not isinstance(data, dict) or "dependencies" not in data:
            fix = "Name a file as `conda env export` writes it."
            raise BadInput(f"{self._document.where(())}: it lists no 'dependencies'. {fix}")
        for place, channel in self._items(data.get("channels"), ("channels",)):
            self._take_channel(str(channel), place)
        for place, item in self._items(data["dependencies"], ("dependencies",)):
            self._take_dependency(item, place)
        self._take_variables(data.get("variables") or {})

        if self._is_free_threaded:
            oldest = f"3.{OLDEST_FREE_THREADED}"
            self._settings["python"] = number_of(self._settings.get("python", oldest)) + "t"
        if not self._entries:  # it is a conda environment all the same
            self._entries.append(Entry(Axis.for_conda("pip"), "*", self._document.where(())))
        return Requirements(
            (*self._entries, *self._pip.entries),
            settings=self._settings,
            requires_python=self._requires_python,
            indexes=tuple(self._pip.indexes),
            channels=tuple(dict.fromkeys(self._channels)),
            notes=(*self._notes, *self._pip.notes),
        )

    def _items(self, items: object, place: Place) -> Iterator[tuple[Place, object]]:
        if not isinstance(items or [], list):
            fix = "Put a '-' before each entry."
            raise BadInput(f"{self._document.where(place)}: expected a list. {fix}")
        for number, item in enumerate(items if isinstance(items, list) else ()):
            if item is not None:
                yield (*place, number), item

    def _take_channel(self, name: str, place: Place) -> None:
        if is_usable_channel(name):
            self._channels.append(name)
        elif name != "nodefaults":
            where = os.path.basename(self._document.where(place))
            self._notes.append(f"{where}: the channel {name} is not used")

    def _take_dependency(self, item: object, place: Place) -> None:
        entries = item.items() if isinstance(item, dict) else [("", item)]
        for key, value in entries:
            where = self._document.where(place)
            if key == "pip":
                self._take_pip(value, (*place, key))
            elif isinstance(value, str) and key in ("", *_SELECTORS):
                try:
                    self._take_spec(value, place, _SELECTORS.get(key, ""))
                except (ValueError, InvalidMatchSpecError) as error:
                    raise BadInput(f"{where}: '{value}': {one_line(str(error))}") from None
            else:
                raise BadInput(f"{where}: this is no package. Write NAME=VERSION, or a pip: list.")

    def _take_pip(self, lines: object, place: Place) -> None:
        for inner, line in self._items(lines, place):
            number = int(self._document.where(inner).rpartition(":")[2])
            self._pip.read_lines(str(line), self._document.path, first_line=number)

    def _take_spec(self, text: str, place: Place, marker: str) -> None:
        spec = rattler.MatchSpec(text)
        name = spec.name.normalized
        version = str(spec.version or "*")
        if spec.channel:
            self._take_channel(text.partition("::")[0], place)
        if name == "python-freethreading" or _FREE_THREADED_BUILD.search(spec.build or ""):
            self._is_free_threaded = True
        if name in ("python", "python-freethreading"):
            self._take_python(version)
            return
        value = clean_conda_value(str(CondaSpec(version, spec.build or "")))
        self._entries.append(
            Entry(Axis.for_conda(name), value, self._document.where(place), marker)
        )

    def _take_python(self, version: str) -> None:
        if one := _ONE_PYTHON.fullmatch(version):
            self._settings["python"] = clean_value("python", one["version"])
        elif version not in ("*", "3.*"):
            self._requires_python = str(SpecifierSet(version))

    def _take_variables(self, variables: object) -> None:
        try:
            if not isinstance(variables, dict):
                raise ValueError("expected a mapping. Write NAME: VALUE.")
            for name, value in variables.items():
                self._settings[Axis.for_variable(name).key] = str(value or "")
        except ValueError as error:
            raise BadInput(f"{self._document.where(('variables',))}: {error}") from None
