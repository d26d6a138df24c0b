"""Stored results as they may leave this machine. Every published view reads through here."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.errors import BadInput
from harness.model.case.axis import Axis, Kind, variables_of
from harness.model.case.definition import Case, Cell
from harness.model.results.lock import Lock
from harness.model.results.run import CellResult, Run
from harness.model.text.privacy import Censor, is_private_file, secrets_among, secrets_of
from harness.record import replace
from harness.system.files import read_inside, write_tree
from harness.workspace.root import Workspace
from harness.workspace.stored.runs import StoredRun, to_json


def censor_for(workspace: Workspace, store: Path) -> Censor:
    """A censor that knows this machine's folders, and the secrets in this process's variables."""
    folders = {Path.cwd(), Path.home(), workspace.root.resolve(), store}
    folders -= {Path(tempfile.gettempdir())}  # which says nothing of this machine
    return Censor(secrets_among(os.environ.items()), map(str, folders))


def censor_for_case(censor: Censor, case: Case, cells: Iterable[CellResult]) -> Censor:
    """It also knows a case's secrets, and the folders of its local wheels and interpreters."""
    axes = [cell.axes for cell in cells]
    values = {one for each in axes for key, one in each.items() if not Axis.parse(key).is_variable}
    paths = [Path(value.removeprefix("git+file://")) for value in values]
    folders = [str(path.parent) for path in paths if path.is_absolute() and len(path.parts) > 3]
    return censor.knowing(secrets_of(case, axes), folders)


class PublishedRun(StoredRun):
    """A stored run, of which all that is read is censored."""

    def __init__(self, stored: StoredRun, run: Run, censor: Censor) -> None:
        super().__init__(stored.folder)
        self._stored = stored
        for name, summary in run.cases.items():
            try:
                case = stored.case(name)
            except BadInput:  # its copy is gone, but its cells still have their axes
                case = Case(name, summary.title)
            censor = censor_for_case(censor, case, (one for one in run.cells if one.case == name))
        self.censor = censor
        self.run = censor.stored(run)

    def read(self) -> Run:
        return self.run

    def log(self, name: str | None) -> bytes:
        return self.censor.data(self._stored.log(name))

    def kept(self, sha256: str) -> bytes | None:
        data = self._stored.kept(sha256)
        return data and self.censor.data(data)

    def lock(self, lock_id: str) -> Lock:
        return self.censor.stored(self._stored.lock(lock_id))

    def case(self, name: str) -> Case:
        return published_case(self._stored.case(name), self.censor)


def published_case(case: Case, censor: Censor) -> Case:
    """A case without its private files, and with its other files, notes and command censored."""
    public = {name: data for name, data in case.contents.items() if not is_private_file(name)}
    return replace(
        case,
        contents={name: censor.data(data) for name, data in public.items()},
        title=censor.text(case.title),
        notes=censor.text(case.notes),
        command=censor.stored(case.command),
    )


def published_cell(cell: Cell, censor: Censor) -> tuple[Cell, list[str]]:
    """A cell without its secrets, for an export, and a note on each that its reader must supply."""
    censor = censor.knowing(secrets_of(cell.case, [cell.axes])).for_secrets()
    secret = [
        name for name, value in variables_of(cell.axes).items() if censor.text(value) != value
    ]
    axes = {
        key: one
        for key, one in cell.axes.items()
        if key.removeprefix(Kind.VARIABLE.value) not in secret
    }
    private = [*secret, *filter(is_private_file, cell.case.contents)]
    notes = [f"{name} is private, and is left out. Supply your own." for name in private]
    return replace(cell, case=published_case(cell.case, censor), axes=axes), notes


def copy_run(stored: StoredRun, censor: Censor, into: Path) -> None:
    """Copies a run's folder. Its locks stay whole, since a replay needs the paths in them."""
    run = stored.read()
    published = PublishedRun(stored, run, censor)
    files: dict[str, bytes] = {}
    for folder in ("logs", "withheld", "saved"):
        files |= _files_in(stored.folder, folder, published.censor)
    files |= _files_in(stored.folder, "locks", Censor(()))
    write_tree(into, files)

    summaries = dict(published.run.cases)
    for name in run.cases:
        with suppress(BadInput):
            case = stored.case(name)
            copy = copy_case(case, published.censor, into / "cases" / name)
            is_whole = copy.contents == case.contents
            summaries[name] = replace(
                summaries[name], files=copy.summary.files, is_censored=not is_whole
            )
    write_tree(into, {"run.json": to_json(replace(published.run, cases=summaries))})


def copy_case(case: Case, censor: Censor, into: Path) -> Case:
    """Only secrets are taken out of its files: a path in them may be what makes the case run."""
    copy = published_case(case, censor.for_secrets())
    write_tree(into, copy.contents, copy.executables)
    return copy


def _files_in(root: Path, folder: str, censor: Censor) -> dict[str, bytes]:
    names = (
        path.relative_to(root).as_posix() for path in root.glob(f"{folder}/**/*") if path.is_file()
    )
    return {name: censor.data(read_inside(root, name)) for name in names}
