"""`new`, `keep`, `check`, `schema` and `export`: making and examining cases."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from harness.api import cells
from harness.api.workspaces import Root, Word
from harness.engine.events import Listener, ignore
from harness.engine.options import EngineOptions
from harness.errors import BadInput
from harness.record import Record
from harness.system import machine
from harness.workspace.arguments import split_words
from harness.workspace.cases.bare_script import as_case_files, is_script
from harness.workspace.cases.schema import json_schema
from harness.workspace.cuda import read_cuda_table
from harness.workspace.habits import read_habits
from harness.workspace.root import Workspace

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
    """Starts a case, and a workspace if there is none. Gives the case's folder."""
    files = {"case.yaml": _NEW_CASE.format(python=machine.PYTHON), "repro.py": _NEW_SCRIPT}
    return Workspace.find(root).add_case(name, files)


def keep(
    script: Word,
    *axes: str,
    name: str | None = None,
    symptom: Sequence[str] = (),
    root: Root = None,
) -> Path:
    """Makes a case of a bare script, by default under the script's name. Gives its folder."""
    asked = split_words(cells.as_text([script, *axes]))
    if len(asked.cases) != 1 or asked.matrix or not is_script(asked.cases[0]):
        raise BadInput("keep takes one Python script that exists, and axes such as numpy=1.0,2.0.")
    path = Path(asked.cases[0])
    files = as_case_files(path, asked.axes, symptom)
    return Workspace.find(root).add_case(name or path.stem, files)


class Checked(Record, frozen=True):
    ok: bool
    cases: list[str]
    matrices: list[str]
    problems: list[str]


def check(*cases: Word, root: Root = None) -> Checked:
    """Validates some cases, or else all cases and matrices. Installs and runs nothing."""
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
    """The JSON Schema of case or matrix files."""
    return json_schema(kind)


def export(
    case: Word,
    *axes: str,
    format: Literal["script", "requirements", "dockerfile", "pytest", "pylock", "conda"] = "script",
    symptom: Sequence[str] = (),
    sandbox: bool = True,
    root: Root = None,
    listener: Listener = ignore,
) -> str:
    """One cell in a form that needs no harness. This machine need not be able to run it."""
    from harness.api.assembly import open_engine
    from harness.export import FORMATS, Export

    workspace = Workspace.find(root)
    cell = cells.one_cell(workspace, [case, *axes], symptom)
    with open_engine(EngineOptions(sandbox=sandbox), workspace.root, listener) as engine:
        resolution = engine.backend.resolve(cell, engine.capabilities.target_anywhere(cell))
        address = partial(engine.backend.address, cell.case)
        return FORMATS[format](Export(cell, resolution, engine.stage.commit(cell), address))
