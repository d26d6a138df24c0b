"""Which of a case's files Python runs. Only those are re-encoded; the rest is data."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterable, Iterator

from harness.model.case.definition import Case, Cell
from harness.model.case.pythons import is_python_program
from harness.model.text.source import parse
from harness.workspace.text import runnable


def command_of(cell: Cell) -> tuple[str, ...]:
    """What an attempt runs. A cell's own `script` replaces the case's `command`."""
    if cell.case.command and "script" not in cell.axes:
        return cell.case.command
    if cell.script.startswith("-"):  # or Python would take it for an option
        return ("python", f"./{cell.script}")
    return ("python", cell.script)


def main_script(cell: Cell) -> str | None:
    """The case's file that becomes `__main__`, if the command says so."""
    program, *arguments = command_of(cell)
    if is_python_program(program):
        if "-m" in arguments[:1] or "-c" in arguments[:1]:
            return None
        program = next((word for word in arguments if not word.startswith("-")), "")
    elif not program.endswith(".py"):
        return None
    name = posixpath.normpath(program)
    return name if name in cell.case.contents else None


def files_to_run(cell: Cell) -> dict[str, bytes]:
    """The case's files as an attempt gets them."""
    return with_runnable_scripts(cell.case, _entry_points(cell))


def with_runnable_scripts(case: Case, scripts: Iterable[str]) -> dict[str, bytes]:
    """These scripts, and the modules that they import, get an encoding that Python reads.

    Where the bug is that Python cannot read one, all stay as they are.
    """
    files = dict(case.contents)
    if any(symptom.exception == "SyntaxError" for symptom in case.symptoms):
        return files
    mended = {name: runnable(data) for name, data in files.items() if name.endswith(".py")}
    if all(files[name] == data for name, data in mended.items()):
        return files

    pending = list(scripts)
    while pending:
        name = pending.pop()
        if name in mended:
            files[name] = mended.pop(name)
            pending += _imported_files(name, files[name])
    return files


def _entry_points(cell: Cell) -> list[str]:
    if script := main_script(cell):
        return [script]
    if not {"pytest", "unittest"} & set(command_of(cell)):
        return []
    names = list(cell.case.command_paths)
    for name in cell.case.contents:
        if posixpath.basename(name).startswith(("test", "conftest")):
            names.append(name)
    return names


def _imported_files(importer: str, source: bytes) -> Iterator[str]:
    """Each path that an import statement could stand for, beside its file or from the top."""
    for module in _imported_modules(source):
        for start in ("", posixpath.dirname(importer)):
            path = start
            for part in module.split("."):
                path = posixpath.join(path, part)
                yield f"{path}.py"
                yield f"{path}/__init__.py"


def _imported_modules(source: bytes) -> Iterator[str]:
    tree = parse(source)
    if tree is None:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = f"{node.module}." if node.module else ""
            yield from (package + alias.name for alias in node.names)
