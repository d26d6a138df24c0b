"""From a report to a stored case: the first step of `repro triage`, and all of `repro import`."""

from __future__ import annotations

import re
from pathlib import Path

from harness.intake.extract.contents import Reading
from harness.intake.imported import Imported
from harness.intake.importer import Importer
from harness.intake.scripts.experiment import Experiment
from harness.intake.write.case_files import as_case
from harness.model.case.definition import Case
from harness.model.results.lock import digest
from harness.model.results.searches import Intake, Need
from harness.record import replace
from harness.system.trees import remove_tree
from harness.workspace.root import Workspace

_WORDS_OF_A_NAME = 3


def store_case(
    workspace: Workspace,
    name: str,
    found: Imported,
    submitted: Experiment | None = None,
    need: Need | None = None,
) -> Path:
    """Writes the case, and what the import knows beside it. Gives the case's folder."""
    case = as_case(found.files, name)
    # First, so that a kill in between leaves no case that a second triage would take for another's.
    workspace.searches.save(replace(_intake(case, found, submitted), need=need))
    return workspace.add_case(name, found.files)


def earlier_case(workspace: Workspace, name: str, importer: Importer) -> Case | None:
    """The case that an earlier triage made of this very report, if it can be gone on with.

    An unedited case is removed if its import came to no end, or if `--script` has changed.
    Raises BadInput if the name is another case's.
    """
    folder = workspace.folder_of(name)
    intakes = workspace.searches.read(name, Intake)
    if not (folder.is_dir() and intakes and intakes[0].report == _report_id(importer.reading)):
        workspace.new_folder(name)
        return None
    case, intake = workspace.case(name), intakes[0]
    has_new_script = importer.submitted and _submission_id(importer.submitted) != intake.submission
    is_edited = intake.is_edited(case)
    if has_new_script and is_edited:
        workspace.new_folder(name)
    lost_its_writer = intake.writer and intake.writer.has_failed and importer.writer
    if is_edited or not (has_new_script or intake.unfinished or intake.fault or lost_its_writer):
        return case
    remove_tree(folder)
    return None


def edited_case(workspace: Workspace, name: str) -> Case | None:
    """An imported case, if somebody has edited it since."""
    intakes = workspace.searches.read(name, Intake)
    case = workspace.case(name) if intakes and workspace.folder_of(name).is_dir() else None
    return case if case and intakes[0].is_edited(case) else None


def discard_case(workspace: Workspace, name: str) -> None:
    """Removes an imported case, unless somebody has edited it."""
    if workspace.searches.read(name, Intake) and not edited_case(workspace, name):
        remove_tree(workspace.folder_of(name))


def default_name(reading: Reading) -> str:
    """The same for the same report, so that its triage can be gone on with."""
    words = re.findall(r"[a-z0-9]+", reading.title.lower())[:_WORDS_OF_A_NAME]
    return "-".join([*(word[:12] for word in words), _report_id(reading)[:6]])


def _report_id(reading: Reading) -> str:
    report = reading.report
    return digest(report.original, report.subject, report.day)


def _submission_id(submitted: Experiment | None) -> str:
    return digest(submitted) if submitted else ""


def _intake(case: Case, found: Imported, submitted: Experiment | None) -> Intake:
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
        right_cell=choice.right_cell,
        writer=choice.writer,
        fault=choice.fault,
        submission=_submission_id(submitted),
        report=_report_id(found.reading),
        files=case.summary.files,
    )
