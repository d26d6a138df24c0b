"""`new`, `keep`, `check`, `schema` and `export`: making and examining cases."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness.api import cells
from harness.api.workspaces import Root, Word, workspace_for
from harness.engine.events import Listener, ignore
from harness.engine.options import EngineOptions, allowed_hosts
from harness.errors import BadInput
from harness.record import Record, replace
from harness.system import machine
from harness.workspace.arguments import split_words
from harness.workspace.cases.bare_script import as_case_files, is_script
from harness.workspace.cases.schema import json_schema
from harness.workspace.cuda import read_cuda_table
from harness.workspace.habits import read_habits
from harness.workspace.root import Workspace
from harness.workspace.stored.published import censor_for, published_cell

if TYPE_CHECKING:
    from harness.engine.core import Engine
    from harness.export import Export
    from harness.model.case.definition import Cell

_NEW_CASE = """\
title: Say in one sentence what goes wrong
# source: the address of the report
# symptom:                  # with none, any unsuccessful end counts but an ImportError or a timeout
#   exception: ValueError
#   message: 'a regular expression'
base:                       # the reporter's environment
  python: {python}
  packages: {{}}              # such as {{numpy: 1.26.4, pandas: "*"}}
# matrix:                     # blocks, each laid over base
#   - name: as reported
#   - name: the newest release
#     subject: latest
"""
_NEW_SCRIPT = '''\
"""The smallest script that shows the bug. It exits 0 when all is well."""

assert 1 + 1 == 2
'''


def new(name: str, *, root: Root = None) -> Path:
    """Starts a case, and a workspace if there is none.

    Args:
        name: The new case's name.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The case's folder.

    Raises:
        BadInput: The name is taken, or cannot name a folder.
    """
    files = {"case.yaml": _NEW_CASE.format(python=machine.PYTHON), "repro.py": _NEW_SCRIPT}
    return Workspace.find(root).add_case(name, files)


def keep(
    script: Word,
    *axes: str,
    name: str | None = None,
    symptom: Sequence[str] = (),
    root: Root = None,
) -> Path:
    """Makes a case of a bare script.

    Args:
        script: The script's path.
        *axes: One value goes into the case's base, and several into its matrix.
        name: The new case's name. By default, the script's.
        symptom: For a bare script, how its bug shows, such as `["exception=KeyError"]`.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        The case's folder.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
    """
    asked = split_words(cells.as_text([script, *axes]))
    if len(asked.cases) != 1 or asked.matrix or not is_script(asked.cases[0]):
        raise BadInput("keep takes one Python script that exists, and axes such as numpy=1.0,2.0.")
    path = Path(asked.cases[0])
    files = as_case_files(path, asked.axes, symptom)
    return Workspace.find(root).add_case(name or path.stem, files)


class Checked(Record, frozen=True):
    """What `check` found."""

    ok: bool
    cases: list[str]
    matrices: list[str]
    problems: list[str]


def check(*cases: Word, root: Root = None) -> Checked:
    """Validates cases and matrices. Installs and runs nothing.

    Args:
        *cases: Names or paths. By default, all cases and matrices.
        root: The workspace. By default, the nearest folder upward that has `cases/`.

    Returns:
        What was checked, with a line for each problem.

    Raises:
        BadInput: There is no workspace.
    """
    workspace = Workspace.find(root)
    if cases:
        names = list(split_words(cells.as_text(cases)).cases)
        matrices = []
    else:
        names = workspace.case_names()
        # A folder whose case file is misnamed is a mistake, not an absence.
        folders = {path.parent.name for path in workspace.root.glob("cases/*/*.y*ml")}
        names += sorted(folders - set(names))
        matrices = workspace.matrix_names()

    readers: list[Callable[[], object]] = [
        partial(read_cuda_table, workspace.root),
        partial(read_habits, workspace.root),
    ]
    readers += [partial(workspace.case, name) for name in names]
    readers += [partial(workspace.matrix, name) for name in matrices]
    problems = []
    for read in readers:
        try:
            read()
        except BadInput as error:
            problems += str(error).splitlines()
    return Checked(not problems, names, matrices, problems)


def schema(kind: Literal["case", "matrix"] = "case") -> dict[str, Any]:
    """The JSON Schema of case or matrix files, for editors.

    Args:
        kind: Which of the two.

    Returns:
        The schema.
    """
    return json_schema(kind)


def export(
    case: Word,
    *axes: str,
    format: Literal["script", "requirements", "dockerfile", "pytest", "pylock", "conda"] = "script",
    symptom: Sequence[str] = (),
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    root: Root = None,
    listener: Listener = ignore,
) -> str:
    """Writes one cell in a form that needs no harness. It need not be able to run here.

    Args:
        case: A case's name or path, or a bare script.
        *axes: Words such as `"python=3.9"`, laid over the case's base.
        format: The form to write. A test is first run in a cell that fails, and in a right one.
        symptom: For a bare script, how its bug shows, such as `["exception=KeyError"]`.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with each event of the progress.

    Returns:
        The file's text.

    Raises:
        BadInput: The axes give several cells, or the form cannot hold this one.
        HarnessError: This machine or the network failed.
    """
    from harness.api.assembly import open_engine
    from harness.engine.trials.runner import trying
    from harness.export import FORMATS
    from harness.export.pytest import regression_test
    from harness.workspace.stored.case_record import read_case_records

    workspace = Workspace.find(root)
    cell = cells.one_cell(workspace, [case, *axes], symptom)
    with open_engine(
        EngineOptions(sandbox=sandbox, downloads=allowed_hosts(allow_download)),
        workspace.root,
        listener,
    ) as engine:
        exported = as_export(engine, workspace, cell)
        if format != "pytest":
            return FORMATS[format](exported)
        stored = workspace_for([case], root)
        record = read_case_records(stored, [cell.case.name]).get(cell.case.name)
        with trying(engine, stored.runs) as trials:
            return regression_test(exported, cell, trials, record)


def as_export(engine: Engine, workspace: Workspace, cell: Cell) -> Export:
    """A cell with its lock, and without its secrets."""
    from harness.export import Export

    resolution = engine.backend.resolve(cell, engine.capabilities.target_anywhere(cell))
    address = partial(engine.backend.address, cell.case)
    public, notes = published_cell(cell, censor_for(workspace, engine.store.root))
    resolution = replace(resolution, notes=(*resolution.notes, *notes))
    return Export(public, resolution, engine.stage.commit(cell), address)
