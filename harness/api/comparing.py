"""`compare`: the cases before and after a change."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from harness.api.assembly import Assembly
from harness.api.cells import as_text
from harness.api.scripts import package_named
from harness.api.workspaces import SCRIPT_RUNS_KEPT, Root, Word, gate, workspace_for
from harness.engine.events import Listener, ignore
from harness.engine.options import EngineOptions, allowed_hosts
from harness.engine.runs import selection
from harness.errors import BadInput
from harness.model.case.axis import Axis, package_key
from harness.model.case.definition import Case
from harness.model.results.review import Review
from harness.record import replace
from harness.workflows.compare.review import review
from harness.workflows.compare.sides import SideReader
from harness.workspace.arguments import Words, split_words
from harness.workspace.project import current_project, project_names
from harness.workspace.root import Workspace
from harness.workspace.stored.published import censor_for_case


def compare(
    *words: Word,
    after: Word,
    before: Word | None = None,
    subject: str | None = None,
    tests: bool = False,
    tags: Sequence[str] = (),
    symptom: Sequence[str] = (),
    trusted: bool = True,
    jobs: int | None = None,
    repeat: int | None = None,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    root: Root = None,
    listener: Listener = ignore,
) -> Review:
    """Runs cases before and after a change, in environments that differ in nothing else.

        review = api.compare("my-bug", after="fix.patch", tests=True)
        print([pair.outcome for pair in review.pairs], review.exit_code)

    Args:
        *words: The cases that the change should fix, and axes such as `"python=3.9,3.13"`. With no
            case, all those of the subject are checked for regressions.
        after: A version, `latest`, a wheel, a folder, `git+.@REV`, a patch, or a pull request's
            address.
        before: As `after`. By default, the merge base of a revision or a pull request, `HEAD` for a
            patch, and otherwise the newest release.
        subject: The package that changes. By default, that of the cases, the wheel or the project.
        tests: Also run the tests that the change adds or edits, on both sides.
        tags: Only cases that have one of these tags.
        symptom: For a bare script, how its bug shows, such as `["exception=KeyError"]`.
        trusted: If off, the change is a stranger's, as a patch or a pull request always is. Then it
            needs the sandbox, and has no network.
        jobs: Attempts at once. By default, one per core.
        repeat: Attempts per cell, in place of the case's own number.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with each event of the progress.

    Returns:
        Each pair's outcome, without secrets or local paths.

    Raises:
        BadInput: An argument or a file is wrong, or a patch does not apply.
        HarnessError: This machine or the network failed.
        KeyboardInterrupt: It was interrupted.
    """
    after, before = os.fspath(after), None if before is None else os.fspath(before)
    workspace = workspace_for(words, root)
    asked = split_words(as_text(words))
    if asked.matrix:
        raise BadInput("compare takes no matrix. Give its axes, such as python=3.9,3.13.")
    name = package_named(subject) or _subject(workspace, asked, after)
    cases = _cases(workspace, asked, name, tags, symptom)
    if not cases and not tests:
        raise BadInput(f"no case has the subject {name}. Name a case or a script, or give --tests.")

    options = EngineOptions(
        jobs=jobs, sandbox=sandbox, repeat=repeat, downloads=allowed_hosts(allow_download)
    )
    with Assembly(options, workspace.root) as parts, parts.open_engine(listener) as engine:
        axis = Axis.parse(package_key(name))
        reader = SideReader(engine, parts.http, axis, cases[0] if cases else Case(name, name))
        sides = reader.sides(after, before)
        sides = replace(sides, is_a_strangers=sides.is_a_strangers or not trusted)
        found = review(engine, workspace, axis, sides, cases, asked.axes, with_tests=tests)
    if workspace.home:
        workspace.runs.prune(SCRIPT_RUNS_KEPT)

    named = tuple(case.name for case in cases) if asked.cases else ()
    censor = gate(root)
    for case in cases:
        censor = censor_for_case(censor, case, ())
    values = [Path(side.value) for side in (sides.before, sides.after)]
    censor = censor.knowing((), [str(path.parent) for path in values if len(path.parts) > 3])
    return censor.stored(replace(found, named=named))


def _subject(workspace: Workspace, asked: Words, after: str) -> str:
    """What the change says of itself; or else what the cases or the current project say."""
    path = Path(after)
    found: set[str] = set()
    if path.is_dir():
        found = project_names(path)
    elif path.suffix == ".whl":
        with suppress(InvalidWheelFilename):
            found = {parse_wheel_filename(path.name)[0]}
    if len(found) != 1 and asked.cases:
        found = {one for name in asked.cases if (one := workspace.case(name).subject)}
    if len(found) != 1 and (project := current_project(Path.cwd())):
        found = {project}
    if len(found) != 1 and not asked.cases:
        found = {one for case in _all_cases(workspace) if (one := case.subject)}
    if len(found) != 1:
        raise BadInput("it is not clear which package changes. Name it with --subject.")
    return canonicalize_name(found.pop())


def _all_cases(workspace: Workspace) -> list[Case]:
    has_cases = (workspace.root / "cases").is_dir()
    return [workspace.case(name) for name in workspace.case_names()] if has_cases else []


def _cases(
    workspace: Workspace, asked: Words, subject: str, tags: Sequence[str], symptom: Sequence[str]
) -> list[Case]:
    if asked.cases:
        pairs = [(package_key(subject), "*"), *asked.axes]
        return selection.choose_cases(workspace, asked.cases, tags, pairs, symptom)
    cases = [case for case in _all_cases(workspace) if case.subject == subject and not case.draft]
    return [case for case in cases if selection.has_any_tag(case, tags)]
