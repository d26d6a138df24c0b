"""`bisect`, `explain` and `shrink`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.api.assembly import open_engine
from harness.api.cells import as_text
from harness.api.workspaces import Root, Word, workspace_for
from harness.engine.core import Engine
from harness.engine.events import Listener, ignore
from harness.engine.options import EngineOptions, RunOptions, allowed_hosts
from harness.engine.runs.batch import run_here
from harness.engine.runs.replay import Plan
from harness.engine.runs.selection import case_and_axes
from harness.engine.runs.session import Session
from harness.engine.trials.runner import Trials, trying
from harness.errors import BadInput
from harness.model.case.definition import CASE_FILE, Case, Cell
from harness.model.results.outputs import tolerance_of
from harness.model.results.searches import DEFAULT_MAX_RUNS, Bisection, Explanation, Shrunk
from harness.search.bisect import driver as bisecting
from harness.search.command import Command
from harness.search.explain import driver as explaining
from harness.system.files import write_output
from harness.workspace.arguments import split_words
from harness.workspace.root import Workspace
from harness.workspace.stored.case_record import read_case_records


@contextmanager
def _trials(
    workspace: Workspace, options: EngineOptions, listener: Listener, max_runs: int | None = None
) -> Iterator[Trials]:
    with (
        open_engine(options, workspace.root, listener) as engine,
        trying(engine, workspace.runs, max_runs) as trials,
    ):
        yield trials


def _command(
    workspace: Workspace, words: Sequence[str], options: EngineOptions, symptom: Sequence[str]
) -> Command:
    (word,) = split_words(words).cases
    return Command(_shortest_name(workspace, word), options, tuple(symptom))


def _shortest_name(workspace: Workspace, word: str) -> str:
    """A case of the workspace goes by its name. Any other is found only by its path."""
    path = Path(word).resolve()
    if path.name == CASE_FILE:
        path = path.parent
    if path.parent == workspace.root.resolve() / "cases":
        return path.name
    return word


def bisect(
    case: Word,
    *axes: str,
    everything: bool = False,
    on_output: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    commits: bool = True,
    jobs: int | None = None,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    root: Root = None,
    repeat: int | None = None,
    pre: bool = False,
    save: bool = False,
    symptom: Sequence[str] = (),
    listener: Listener = ignore,
) -> Bisection:
    """Finds where the verdict changes along one axis, and what is to blame.

    Args:
        case: A case's name or path, or a bare script.
        *axes: One range, such as `"pandas=1.0..2.0"`, and one value for any other axis. With no
            range, all releases of the subject are searched.
        everything: Try every value.
        on_output: Find each change in what the script prints, saves and shows.
        rtol: The relative difference up to which two numbers are alike. It implies `on_output`.
        atol: The absolute one.
        commits: Go on from two releases of the current repository's project to the commit.
        jobs: How many attempts run at once. By default, one for each core.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        repeat: How many attempts each cell gets, in place of the case's own number.
        pre: Take in pre-releases.
        save: Store the result in the workspace, where the answer and the site find it.
        symptom: For a bare script, how its bug shows, such as `["exception=KeyError"]`.
        listener: Is called with each event of the progress.

    Returns:
        The edges that were found, if any, and the verdict of each value that was tried.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
        HarnessError: This machine or the network failed.
    """
    workspace = workspace_for([case, *axes], root)
    words = as_text([case, *axes])
    chosen, pairs = case_and_axes(workspace, words, symptom)
    options = EngineOptions(
        jobs=jobs, sandbox=sandbox, repeat=repeat, pre=pre, downloads=allowed_hosts(allow_download)
    )
    command = _command(workspace, words, options, symptom)
    tolerance = tolerance_of(rtol, atol)
    how = {"everything": everything, "commits": commits}
    with _trials(workspace, options, listener) as trials:
        if on_output or tolerance:
            from harness.search.bisect.outputs import bisect_outputs

            found = bisect_outputs(trials, chosen, pairs, command, tolerance, **how)
            if save:
                _give_it_a_run(trials.engine, workspace, chosen, found)
        else:
            found = bisecting.bisect(trials, chosen, pairs, command, **how)
    if save:
        workspace.searches.save(found)
    return found


def _give_it_a_run(engine: Engine, workspace: Workspace, case: Case, found: Bisection) -> None:
    """An answer is told of a stored run, and a case with no symptom may never have had one."""
    record = read_case_records(workspace, [case.name]).get(case.name)
    if found.edges and not (record and record.case.bug_id == case.bug_id):
        plan = Plan([Cell(case, dict(found.cells[found.edges[0].before].axes))])
        Session(engine, workspace.runs, plan, RunOptions()).run(run_here)


def explain(
    case: Word,
    *axes: str,
    good: Sequence[str] = (),
    everything: bool = False,
    max_runs: int | None = None,
    jobs: int | None = None,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    root: Root = None,
    repeat: int | None = None,
    save: bool = False,
    symptom: Sequence[str] = (),
    listener: Listener = ignore,
) -> Explanation:
    """Finds what a failure depends on, by moving its packages and settings.

    Args:
        case: A case's name or path, or a bare script.
        *axes: Words such as `"python=3.9"`, laid over the case's base.
        good: The axes of a cell that passes, for when no single change fixes the bug.
        everything: Move each package alone, and none in a group.
        max_runs: The most cells to run. By default there is no limit.
        jobs: How many attempts run at once. By default, one for each core.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        repeat: How many attempts each cell gets, in place of the case's own number.
        save: Store the result in the workspace, where the answer and the site find it.
        symptom: For a bare script, how its bug shows, such as `["exception=KeyError"]`.
        listener: Is called with each event of the progress.

    Returns:
        The changes that fix the bug, and the axes that were cleared.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
        HarnessError: The cell does not fail, or cannot run.
    """
    workspace = workspace_for([case, *axes], root)
    words = as_text([case, *axes])
    good_pairs = split_words(good).axes
    chosen, pairs = case_and_axes(workspace, words, symptom, more=good_pairs)
    options = EngineOptions(
        jobs=jobs, sandbox=sandbox, repeat=repeat, downloads=allowed_hosts(allow_download)
    )
    flags = [f"--good={name}={text}" for name, text in good_pairs]
    if everything:
        flags.append("--all")
    if max_runs not in (None, DEFAULT_MAX_RUNS):
        flags += ["--max-runs", str(max_runs)]
    command = _command(workspace, words, options, symptom).line("explain", pairs, *flags)
    with _trials(workspace, options, listener, max_runs) as trials:
        found = explaining.explain(
            trials, chosen, pairs, command, good_pairs, everything=everything
        )
    if save:
        workspace.searches.save(found)
    return found


def shrink(
    case: Word,
    *axes: str,
    output: Word | None = None,
    budget: float = 600,
    save: bool = False,
    jobs: int | None = None,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    root: Root = None,
    repeat: int | None = None,
    symptom: Sequence[str] = (),
    listener: Listener = ignore,
) -> Shrunk:
    """Cuts a failing script, and its packages, down to what the symptom needs.

    Args:
        case: A case's name or path, or a bare script.
        *axes: Words such as `"python=3.9"`, laid over the case's base.
        output: A file to which each better script is written as soon as it is known.
        budget: The seconds after which the best so far is returned.
        save: Store the result in the workspace, where the answer and the site find it.
        jobs: How many attempts run at once. By default, one for each core.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        repeat: How many attempts each cell gets, in place of the case's own number.
        symptom: For a bare script, how its bug shows, such as `["exception=KeyError"]`.
        listener: Is called with each event of the progress.

    Returns:
        The smallest script and set of packages that were found.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
        HarnessError: The cell does not fail, or cannot run.
    """
    from harness.search.shrink import driver as shrinking  # its parser is slow to load

    workspace = workspace_for([case, *axes], root)
    chosen, pairs = case_and_axes(workspace, as_text([case, *axes]), symptom)
    own_files = {(chosen.folder / name).resolve() for name in chosen.contents}
    own_files.add(Path(case).resolve())
    if output and Path(output).resolve() in own_files:
        problem = f"{output} is one of the case's own files, which shrink leaves alone"
        raise BadInput(f"{problem}. Choose another name.")

    def keep(text: str) -> None:
        if output:
            write_output(text, Path(output))

    options = EngineOptions(
        jobs=jobs, sandbox=sandbox, repeat=repeat, downloads=allowed_hosts(allow_download)
    )
    with _trials(workspace, options, listener) as trials:
        found = shrinking.shrink(trials, chosen, pairs, budget, keep)
    if save:
        workspace.searches.save(found)
    return found
