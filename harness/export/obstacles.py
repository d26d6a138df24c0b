"""What a cell can have that one script cannot carry with it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from harness.errors import BadInput
from harness.export.shared import Export
from harness.model.case.definition import CASE_FILE
from harness.model.case.pythons import is_python_program
from harness.model.case.regional import locales_of, time_zone_of
from harness.workspace.cases.scripts import command_of, main_script

# `helper` is a word in both `import helper.tools` and `open("./helper.md")`.
_WORD = re.compile(r"[\w-]+")
_NOTES = (".md", ".rst")


def refusal(export: Export, reason: str) -> BadInput:
    other_format = "dockerfile" if export.lock.target.platform == "linux" else "requirements"
    problem = f"{export.case.name} cannot be one script: {reason}"
    return BadInput(f"{problem}. Use --format {other_format}.")


def only_script(export: Export) -> str:
    """The name of the file that the cell runs. Raises BadInput unless that is all it runs."""
    program, *arguments = command_of(export.cell)
    name = main_script(export.cell)
    most_arguments = 1 if is_python_program(program) else 0
    if export.commit:
        raise refusal(export, "it runs in a checkout")
    if name is None or len(arguments) > most_arguments:
        raise refusal(export, "it runs a command of its own")
    return name


def obstacles(export: Export, script: str, source: str) -> Iterator[str]:
    """Each reason why the script, alone on another machine, would not do what the cell does."""
    case = export.case
    axes = export.cell.axes
    needed = [*_needed_files(export, script, source), *case.layout.empty_folders]
    needed += [download.path for download in case.files]
    if needed:
        yield f"it needs more than one file, such as {needed[0]}"
    if "image" in axes:
        yield f"it needs the system of {axes['image']}"
    if export.needs_memory_cap:
        yield "its symptom depends on the memory cap"

    is_windows = export.lock.target.platform == "windows"
    for locale in locales_of(axes).values():
        if not locale.is_built_in:
            yield f"it needs the locale {locale.name}, which a script cannot install"
    if is_windows and (zone := time_zone_of(axes)):
        yield f"a script cannot put Windows into the time zone {zone}"


def _needed_files(export: Export, script: str, source: str) -> Iterator[str]:
    """Any data file counts, since a script can reach one without naming it."""
    case = export.case
    words = set(_WORD.findall(source))
    # A module beside the script hides one of that name from every package.
    modules = {name.replace("-", "_") for name in export.lock.versions} | sys.stdlib_module_names
    for name in case.contents:
        if name in (script, CASE_FILE, *case.requirements) or _is_package_source(export, name):
            continue
        path = PurePosixPath(name)
        is_other_script = path.suffix == ".py" and path.parent == PurePosixPath(script).parent
        is_aside = path.suffix in _NOTES or (is_other_script and path.stem not in modules)
        if path.stem in words or not is_aside:
            yield name


def _is_package_source(export: Export, name: str) -> bool:
    path = (export.case.folder / name).resolve()
    sources = [Path(file.source) for file in export.lock.files if file.source]
    return any(path.is_relative_to(source) for source in sources)
