"""What every format is made from: a cell, its pinned packages and a few comments."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.errors import BadInput
from harness.model.case.axis import variables_of
from harness.model.case.definition import Case, Cell
from harness.model.results.lock import DEFAULT_INDEX, CondaFile, Lock, LockedFile, Resolution
from harness.model.text.display import plain
from harness.record import Record
from harness.render.words import settings
from harness.workspace.cases.scripts import command_of


class Export(Record, frozen=True):
    """A resolved cell, ready to be written in any format."""

    cell: Cell
    resolution: Resolution
    commit: str | None  # what the cell's `checkout` stands for
    address: Callable[[LockedFile | CondaFile], str]  # where a file can be downloaded

    @property
    def case(self) -> Case:
        return self.cell.case

    @property
    def lock(self) -> Lock:
        return self.resolution.lock

    @property
    def python(self) -> str:
        """The version to ask for: a patch release only if the cell names one."""
        interpreter = self.lock.interpreter
        if self.cell.axes["python"] == interpreter.version:
            return interpreter.version
        return interpreter.minor

    @property
    def variables(self) -> dict[str, str]:
        """The cell's own, and one that shows a warning which only the harness would see."""
        variables = variables_of(self.cell.axes)
        if any(sign.warning for sign in self.case.signs):
            variables.setdefault("PYTHONWARNINGS", "default")
        return variables

    @property
    def needs_memory_cap(self) -> bool:
        """Whether, with no cap, the script would go on until the machine's memory is gone."""
        symptoms = self.case.symptoms
        is_about_memory = any(one.memory_over or one.signal == "SIGKILL" for one in symptoms)
        return bool(self.case.memory) and is_about_memory

    def comments(self) -> Iterator[str]:
        """Lines that tell a reader what the file reproduces. Each is safe to put after a `#`."""
        texts = [self.case.title, self.case.source, settings(self.cell.shown)]
        if symptoms := " or ".join(map(str, self.case.symptoms)):
            texts.append(f"Symptom: {symptoms}")
        if healthy := " or ".join(map(str, self.case.healthy)):
            texts.append(f"Once it is fixed: {healthy}")
        if self.case.slower:
            texts.append(
                f"Time it against the export of the cell with {self.case.slower.reference}"
            )
        texts += self.resolution.notes
        for text in texts:
            if text:
                yield as_comment(text)

    def requirement(self, file: LockedFile) -> str:
        """A PEP 508 requirement for exactly this file."""
        if file.source and file.is_from_git:
            return f"{file.name} @ {file.source}"
        if file.source:
            return f"{file.name} @ {Path(file.source).as_uri()}"
        if file.index != DEFAULT_INDEX:
            return f"{file.name} @ {self.address(file)}"
        return f"{file.name}=={file.version}"

    def check_without_conda(self) -> None:
        if self.lock.conda:
            problem = f"{self.case.name} has conda packages, which this format cannot hold"
            raise BadInput(f"{problem}. Use --format conda.")

    def notes_on_builds(self) -> Iterator[str]:
        """Comments, for a format that cannot hold a source's build tools."""
        for file in self.lock.files:
            if pins := self.build_constraints(file):
                yield f"# {file.name} is built with: {as_comment(' '.join(pins))}"
        if self.lock.build_tools:
            yield "# Put those in a file, and add --build-constraint FILE (pip 25.3 or later)."

    def how_to_run(self) -> Iterator[str]:
        """A comment, for a format that holds only the packages."""
        if not self.cell.only_installs:
            words = [f"{name}={shlex.quote(value)}" for name, value in self.variables.items()]
            command = " ".join([*words, shlex.join(command_of(self.cell))])
            yield f"# Then, in the case's folder: {as_comment(command)}"

    def build_constraints(self, file: LockedFile) -> list[str]:
        """The pins of the tools that a source is built with."""
        return [self.requirement(tool) for tool in file.build_tools]

    def requirement_lines(self) -> list[str]:
        """The lines of a requirements file, with hashes where pip can check them."""
        # pip wants a hash on every line or on none.
        with_hashes = all(map(_has_checkable_hash, self.lock.files))
        lines = []
        for file in self.lock.files:
            line = self.requirement(file)
            if with_hashes:
                line += f" --hash=sha256:{file.sha256}"
            lines.append(line)
        return lines


def _has_checkable_hash(file: LockedFile) -> bool:
    """A folder or a git revision has none."""
    return not file.source or file.source.endswith(".whl")


def as_comment(text: str) -> str:
    text = " ".join(plain(text).split())
    # A backslash at the end could continue the comment onto the next line.
    text = text.rstrip("\\")
    # Python and pip take a comment with "coding: NAME" near the top of a file as the file's
    # encoding (PEP 263), and a title such as "Wrong encoding: cp1252" has that form.
    return text.replace("coding", "Coding")
