"""A workspace: the folder with `cases/`, `matrices/` and `reports/`."""

from __future__ import annotations

import re
import secrets
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.errors import BadInput, suggest
from harness.model.case.definition import CASE_FILE, Case, Matrix
from harness.record import Record
from harness.system.files import near, write_tree
from harness.system.trees import remove_tree
from harness.workspace.cases.bare_script import Pairs, is_script, read_script
from harness.workspace.cases.reader import read_case, read_matrix
from harness.workspace.project import (
    HIDDEN_WORKSPACE,
    named_workspace,
    takes_any_folder_for_a_package,
)
from harness.workspace.stored.runs import PLAIN_NAME, Runs
from harness.workspace.stored.searches import Searches
from harness.workspace.stored.sweeps import StoredSweep

_SUFFIXES = (".yaml", ".yml")
# numpy-1.19_crash: at most 100 characters, and neither hidden nor like an option.
_NEW_CASE_NAME = re.compile(r"\w[\w.-]{0,99}")


def _case_file(folder: Path) -> Path | None:
    for path in (folder / CASE_FILE, folder / "case.yml"):
        if path.is_file():
            return path
    return None


def _read_case_at(path: Path) -> Case | None:
    """The case in a YAML file or in a folder, if there is one."""
    is_yaml_file = path.is_file() and path.suffix in _SUFFIXES
    file = path if is_yaml_file else _case_file(path)
    if file is None:
        return None
    if file.stem == "case":  # such a file is named after its folder
        return read_case(file, name=file.resolve().parent.name)
    return read_case(file, name=file.stem)


class Workspace(Record, frozen=True):
    """A project's cases, matrices and stored runs."""

    root: Path
    home: Path | None = None  # holds `reports/` in place of `root`, for a bare script

    @classmethod
    def find(cls, root: Path | str | None = None) -> Workspace:
        """The given folder, or the nearest workspace upward, or else where a new one would go."""
        if root is not None:
            return cls(named_workspace(Path(root).resolve()) or Path(root).resolve())
        here = Path.cwd()
        for folder in (here, *here.parents):
            if named := named_workspace(folder):
                return cls(named)
            for candidate in (folder, folder / HIDDEN_WORKSPACE):
                if (candidate / "cases").is_dir():
                    return cls(candidate)
        return cls(here / HIDDEN_WORKSPACE if takes_any_folder_for_a_package(here) else here)

    @property
    def reports(self) -> Path:
        return (self.home or self.root) / "reports"

    @property
    def runs(self) -> Runs:
        return Runs(self.reports / "runs")

    @property
    def searches(self) -> Searches:
        return Searches(self.reports / "searches")

    def sweep(self, name: str) -> StoredSweep:
        return StoredSweep(self.reports / "sweeps" / name)

    @property
    def _cases(self) -> Path:
        return self.root / "cases"

    @property
    def _matrices(self) -> Path:
        return self.root / "matrices"

    @property
    def site_folder(self) -> Path:
        return self.reports / "site"

    def case_names(self) -> list[str]:
        if not self._cases.is_dir():
            fix = "Start one with `repro new NAME`, or pass --root DIR."
            raise BadInput(f"{self.root} has no cases/ folder. {fix}")
        return sorted(folder.name for folder in self._cases.iterdir() if _case_file(folder))

    def matrix_names(self) -> list[str]:
        return sorted(path.stem for path in self._matrices.glob("*") if path.suffix in _SUFFIXES)

    def case(self, name: str, pairs: Pairs = (), symptom: Sequence[str] = ()) -> Case:
        """A case by its name, or by the path of its folder or file; or a bare script.

        `pairs` and `symptom` are from the command line, and only a script needs them.
        """
        folder = self._cases / name
        if is_script(name):
            if PLAIN_NAME.fullmatch(name) and _case_file(folder):
                fix = f"Write ./{name} for the script, or {near(folder)} for the case."
                raise BadInput(f"'{name}' is both a script and a case. {fix}")
            return read_script(Path(name), pairs, symptom)
        if symptom:
            raise BadInput(f"--symptom is for a bare script. Put it in the case file of {name}.")
        if PLAIN_NAME.fullmatch(name):
            file = _case_file(folder)
            if file:
                return read_case(near(file), name)

        path = Path(name)
        case = _read_case_at(path)
        if case is not None:
            return case

        if path.is_dir() or folder.is_dir():
            fix = "Write one, or start with `repro new NAME`."
            raise BadInput(f"the folder '{name}' has no {CASE_FILE}. {fix}")
        if name.endswith(".py"):
            raise BadInput(f"there is no script '{name}'. Check its path.")
        hint = suggest(name, self.case_names())
        raise BadInput(f"unknown case '{name}' in {near(self._cases)}. {hint}")

    def matrix(self, name: str) -> Matrix:
        """A matrix by its name, or by its path."""
        candidates = [self._matrices / f"{name}{suffix}" for suffix in _SUFFIXES]
        candidates.append(Path(name))
        for path in candidates:
            if path.is_file():
                return read_matrix(near(path))
        hint = suggest(name, self.matrix_names())
        raise BadInput(f"unknown matrix '{name}' in {near(self._matrices)}. {hint}")

    def folder_of(self, name: str) -> Path:
        """Where a case of this name is, or would be."""
        if not _NEW_CASE_NAME.fullmatch(name):
            fix = "Use letters, digits, '_', '-' and '.'."
            raise BadInput(f"'{name}' cannot name a case. {fix}")
        return near(self._cases / name)

    def new_folder(self, name: str) -> Path:
        """Where a new case of this name would go. Raises BadInput if that is taken."""
        folder = self.folder_of(name)
        if folder.exists() or folder.is_symlink():  # `exists` is false for a broken link
            fix = "Choose another name."
            raise BadInput(f"{near(folder)} exists already, and was left as it is. {fix}")
        return near(folder)

    def add_case(self, name: str, files: Mapping[str, str | bytes]) -> Path:
        """Writes a new case's files, all or none, and returns its folder."""
        folder = self.new_folder(name)
        contents = {
            path: one.encode() if isinstance(one, str) else one for path, one in files.items()
        }
        # `case_names` would find an unfinished folder inside `cases/`.
        unfinished = self.root / f".{name}.{secrets.token_hex(4)}"
        self._cases.mkdir(parents=True, exist_ok=True)
        try:
            write_tree(unfinished, contents)
            shutil.move(unfinished, folder)
        finally:
            remove_tree(unfinished)
        return folder
