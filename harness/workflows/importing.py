"""From a report to a stored case: the first step of `repro triage`, and all of `repro import`."""

from __future__ import annotations

from pathlib import Path

from harness.intake.extract.contents import Reading
from harness.intake.imported import Imported
from harness.intake.write.case_files import as_case
from harness.model.case.definition import Case
from harness.model.results.lock import digest
from harness.model.results.searches import Intake
from harness.system.trees import remove_tree
from harness.workspace.root import Workspace


def store_case(workspace: Workspace, name: str, found: Imported) -> Path:
    """Writes the case, and what the import knows beside it. Gives the case's folder."""
    case = as_case(found.files, name)
    # First, so that a kill in between leaves no case that a second triage would take for another's.
    workspace.searches.save(_intake(case, found))
    return workspace.add_case(name, found.files)


def earlier_case(workspace: Workspace, name: str, reading: Reading) -> Case | None:
    """The case that an earlier triage made of this very report, if it can be gone on with.

    One whose import came to no end is removed, unless it was edited. Raises BadInput if the name
    is another case's.
    """
    folder = workspace.folder_of(name)
    intakes = workspace.searches.read(name, Intake)
    if not (folder.is_dir() and intakes and intakes[0].report == _report_id(reading)):
        workspace.new_folder(name)
        return None
    case, intake = workspace.case(name), intakes[0]
    if (intake.unfinished or intake.fault) and case.summary.files == intake.files:
        remove_tree(folder)
        return None
    return case


def _report_id(reading: Reading) -> str:
    report = reading.report
    return digest(report.original, report.subject, report.day)


def _intake(case: Case, found: Imported) -> Intake:
    choice = found.choice
    is_cut_short = choice.stopped and not choice.reproduced
    return Intake(
        case=case.name,
        bug_id=case.bug_id,
        tried=tuple(map(str, choice.tried)),
        questions=tuple(found.questions),
        unfinished=("whether another script or environment shows it",) if is_cut_short else (),
        is_quoted=found.experiment.is_quoted and not found.experiment.flaw,
        reported=found.reported,
        cell=choice.cell,
        fault=choice.fault,
        report=_report_id(found.reading),
        files=case.summary.files,
    )
