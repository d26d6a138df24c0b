"""The copy of a case in a run's folder: plain files, whose hashes and layout are in run.json."""

from __future__ import annotations

import stat
from collections.abc import Mapping
from pathlib import Path

from harness.errors import BadInput
from harness.model.case.definition import Case
from harness.model.results.run import CaseSummary, Layout
from harness.record import replace
from harness.system.files import read_inside
from harness.workspace.cases.folder import is_behind_link, read_folder

RESTORE = "Restore the run's folder, or run the case as it is now with `repro run CASE`."


def check_copy(folder: Path, summary: CaseSummary, withheld: Mapping[str, str]) -> None:
    """Raises BadInput, with a line for each file that was edited, removed or added."""
    contents, _, _ = read_folder(folder)
    found = Case(folder.name, summary.title, contents=contents, withheld=withheld).summary.files
    problems = []
    for name in sorted(found.keys() | summary.files.keys()):
        if name not in found:
            problems.append(f"{folder / name}: this file of the run is missing.")
        elif name not in summary.files:
            problems.append(f"{folder / name}: this file was added after the run.")
        elif found[name] != summary.files[name]:
            problems.append(f"{folder / name}: this file was edited, for its hash differs.")
    if problems:
        raise BadInput("\n".join(problems) + f" {RESTORE}")


def with_layout(case: Case, layout: Layout) -> Case:
    """The case with the empty folders, links and modes that were recorded, not the copy's own."""
    if layout == Layout():  # a run from before layouts has only the copy's executable bits
        return replace(case, layout=layout)

    # An archive, such as a CI artifact, may have lost those bits.
    executables = {name for name in case.executables if is_behind_link(name, layout.links)}
    for name, mode in layout.modes.items():
        if name in case.contents and mode & stat.S_IXUSR:
            executables.add(name)
    return replace(case, layout=layout, executables=frozenset(executables))


def with_private_files(case: Case, folder: Path) -> Case:
    """A run's copy of a case, with the private files that its own `folder` still has."""
    contents = dict(case.contents)
    for name, expected in case.withheld.items():
        contents[name] = read_inside(folder, name)
        if Case(case.name, "", contents={name: contents[name]}).summary.files[name] != expected:
            problem = "a run keeps no private file, and this one is missing or has changed"
            raise BadInput(f"{folder / name}: {problem}. {RESTORE}")
    return replace(case, contents=contents, withheld={})
