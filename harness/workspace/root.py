"""A workspace: the folder with `cases/`, `matrices/` and `reports/`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.errors import BadInput, suggest
from harness.model.case import Case, Matrix
from harness.system.files import near
from harness.workspace.cases import CASE_FILE, read_case, read_matrix
from harness.workspace.runs import PLAIN_NAME, Runs

_SUFFIXES = (".yaml", ".yml")


def _case_file(folder: Path) -> Path | None:
    for path in (folder / CASE_FILE, folder / "case.yml"):
        if path.is_file():
            return path
    return None


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, root: Path | str | None = None) -> Workspace:
        """The given folder, or the nearest one upward with `cases/`, or else the current one."""
        if root is not None:
            return cls(Path(root).resolve())
        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / "cases").is_dir():
                return cls(folder)
        return cls(here)

    @property
    def runs(self) -> Runs:
        return Runs(self.root / "reports" / "runs")

    def case_names(self) -> list[str]:
        if not (self.root / "cases").is_dir():
            raise BadInput(
                f"{self.root} has no cases/ folder. "
                "Start one with `repro new NAME`, or pass --root DIR."
            )
        return sorted(
            folder.name for folder in (self.root / "cases").iterdir() if _case_file(folder)
        )

    def matrix_names(self) -> list[str]:
        return sorted(
            path.stem for path in (self.root / "matrices").glob("*") if path.suffix in _SUFFIXES
        )

    def case(self, name: str) -> Case:
        """A case by its name, or by the path of its folder or file."""
        if PLAIN_NAME.fullmatch(name):
            file = _case_file(self.root / "cases" / name)
            if file:
                return read_case(near(file), name)

        path = Path(name)
        is_yaml_file = path.is_file() and path.suffix in _SUFFIXES
        file = path if is_yaml_file else _case_file(path)
        if file and file.stem == "case":
            return read_case(file, name=file.resolve().parent.name)
        if file:
            return read_case(file, name=file.stem)

        if path.is_dir() or (self.root / "cases" / name).is_dir():
            raise BadInput(
                f"the folder '{name}' has no {CASE_FILE}. "
                "Write one, or start with `repro new NAME`."
            )
        raise BadInput(
            f"unknown case '{name}' in {near(self.root / 'cases')}. "
            f"{suggest(name, self.case_names())}"
        )

    def matrix(self, name: str) -> Matrix:
        """A matrix by its name, or by its path."""
        named = [self.root / "matrices" / f"{name}{suffix}" for suffix in _SUFFIXES]
        for path in (*named, Path(name)):
            if path.is_file():
                return read_matrix(near(path))
        folder = near(self.root / "matrices")
        raise BadInput(f"unknown matrix '{name}' in {folder}. {suggest(name, self.matrix_names())}")

    def new_folder(self, name: str) -> Path:
        """Where a new case of this name would go."""
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise BadInput(f"'{name}' cannot name a case. Use letters, digits, '_', '-' and '.'.")
        folder = self.root / "cases" / name
        if folder.exists() or folder.is_symlink():
            raise BadInput(
                f"{near(folder)} exists already, and was left as it is. Choose another name."
            )
        return near(folder)

    def add_case(self, name: str, files: Mapping[str, str]) -> Path:
        folder = self.new_folder(name)
        folder.mkdir(parents=True)
        for filename, text in files.items():
            (folder / filename).write_text(text, encoding="utf-8")
        return folder
