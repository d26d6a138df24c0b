"""`run`, `nightly` and `shell`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence

from harness.api import cells as planning
from harness.api.assembly import open_engine, worker_factory
from harness.api.workspaces import SCRIPT_RUNS_KEPT, Root, Word, holding_run, workspace_for
from harness.engine.events import Listener, ignore
from harness.engine.execute.shell import open_shell
from harness.engine.options import EngineOptions, RunOptions, allowed_hosts
from harness.engine.runs.batch import run_here
from harness.engine.runs.session import Session
from harness.engine.runs.work import Executor
from harness.model.results.outputs import tolerance_of
from harness.model.results.run import Run
from harness.workspace.root import Workspace


def run(
    *words: Word,
    tags: Sequence[str] = (),
    only: Sequence[str] = (),
    jobs: int | None = None,
    repeat: int | None = None,
    strict: bool = False,
    changed: bool = False,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    root: Root = None,
    listener: Listener = ignore,
    replay: str | None = None,
    cells: Sequence[str] = (),
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    budget: float | None = None,
    scheduler: str | None = None,
    pre: bool = False,
    outputs: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    symptom: Sequence[str] = (),
    raise_on_interrupt: bool = True,
) -> Run:
    """Runs cells, and stores the run in the workspace.

    Args:
        *words: Cases, axes such as `"numpy=1.0,2.0"`, and `matrix=NAME`. By default, all cases.
        tags: Only cases that have one of these tags.
        only: Only cells that have these values, such as `["python=3.9"]`.
        jobs: How many attempts run at once. By default, one for each core.
        repeat: How many attempts each cell gets, in place of the case's own number.
        strict: Whether a skipped cell is a surprise.
        changed: Reuse the stored result of each cell whose lock, files and machine are unchanged.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with each event of the progress.
        replay: The id or path of a stored run, whose cells are taken with their own locks.
        cells: Only the cells whose ids start so.
        shard: Only part I of N, counted from 1.
        resume: Finish the latest unfinished run of the same cells.
        budget: The seconds after which no cell starts.
        scheduler: The address of a Dask scheduler, whose workers run the cells.
        pre: Take in pre-releases.
        outputs: Also group the cells by what they print, save and show, in `Run.outputs`.
        rtol: The relative difference up to which two numbers are alike. It implies `outputs`.
        atol: The absolute one.
        symptom: For a bare script, how its bug shows, such as `["exception=KeyError"]`.
        raise_on_interrupt: If off, an interrupted run is returned unfinished.

    Returns:
        A result for each cell. One that cannot be built or run has that as its verdict.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
        KeyboardInterrupt: The run was interrupted. It is stored unfinished.
    """
    workspace = holding_run(replay, root) if replay else workspace_for(words, root)
    plan = planning.plan_run(workspace, words, tags, only, replay, cells, symptom)
    tolerance = tolerance_of(rtol, atol)
    if outputs or tolerance:
        plan = plan.recording_outputs()
    engine_options = EngineOptions(
        jobs=jobs, sandbox=sandbox, repeat=repeat, pre=pre, downloads=allowed_hosts(allow_download)
    )
    options = RunOptions(
        strict=strict,
        resume=resume,
        changed=changed,
        shard=shard,
        budget=budget,
        tolerance=tolerance,
    )
    executor = _executor(workspace, engine_options, scheduler)
    with open_engine(engine_options, workspace.root, listener) as engine:
        _, result = Session(engine, workspace.runs, plan, options).run(executor)
    if workspace.home:
        workspace.runs.prune(SCRIPT_RUNS_KEPT)
    if raise_on_interrupt and not result.finished:
        raise KeyboardInterrupt
    return result


def nightly(
    *cases: Word,
    tags: Sequence[str] = (),
    only: Sequence[str] = (),
    jobs: int | None = None,
    repeat: int | None = None,
    strict: bool = False,
    changed: bool = False,
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    root: Root = None,
    listener: Listener = ignore,
    shard: tuple[int, int] | None = None,
    resume: bool = False,
    budget: float | None = None,
    scheduler: str | None = None,
    pre: bool = False,
    keep: int | None = None,
    raise_on_interrupt: bool = True,
) -> Run:
    """Runs every case, blames what changed since the last night, and writes `reports/site`.

    Args:
        *cases: As the `words` of `run`. By default, all cases that do not opt out.
        tags: Only cases that have one of these tags.
        only: Only cells that have these values, such as `["python=3.9"]`.
        jobs: How many attempts run at once. By default, one for each core.
        repeat: How many attempts each cell gets, in place of the case's own number.
        strict: Whether a skipped cell is a surprise.
        changed: Reuse the stored result of each cell whose lock, files and machine are unchanged.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with each event of the progress.
        shard: Only part I of N, counted from 1.
        resume: Finish the latest unfinished run of the same cells.
        budget: The seconds after which no cell starts.
        scheduler: The address of a Dask scheduler, whose workers run the cells.
        pre: Take in pre-releases.
        keep: If set, how many of the newest runs stay, as in `prune`.
        raise_on_interrupt: If off, an interrupted run is returned unfinished.

    Returns:
        The night's run, with its `changes`.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
        KeyboardInterrupt: The run was interrupted. It is stored unfinished.
    """
    from harness.api.reports import write_reports
    from harness.workflows.nightly import examine

    workspace = Workspace.find(root)
    plan = planning.plan_night(workspace, cases, tags, only)
    engine_options = EngineOptions(
        jobs=jobs, sandbox=sandbox, repeat=repeat, pre=pre, downloads=allowed_hosts(allow_download)
    )
    options = RunOptions(
        strict=strict, resume=resume, changed=changed, nightly=True, shard=shard, budget=budget
    )
    executor = _executor(workspace, engine_options, scheduler)
    with open_engine(engine_options, workspace.root, listener) as engine:
        stored, night = Session(engine, workspace.runs, plan, options).run(executor)
        if night.finished:
            night = examine(engine, workspace.runs, stored, night, plan.cells)
    if night.finished:
        if keep:
            workspace.runs.prune(keep)
        write_reports(workspace, stored, night)
    elif raise_on_interrupt:
        raise KeyboardInterrupt
    return night


def _executor(workspace: Workspace, options: EngineOptions, scheduler: str | None) -> Executor:
    if not scheduler:
        return run_here
    from harness.engine.runs.cluster import Cluster

    return Cluster(scheduler, worker_factory(options, workspace.root))


def _to_stdout(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def shell(
    case: Word,
    *axes: str,
    command: Sequence[str] = (),
    sandbox: bool = True,
    allow_download: Sequence[str] = (),
    root: Root = None,
    listener: Listener = ignore,
    output: Callable[[bytes], None] = _to_stdout,
    on_ready: Callable[[], None] = lambda: None,
) -> int:
    """Runs a command inside one cell, on this process's stdin.

    Args:
        case: A case's name or path, or a bare script.
        *axes: Words such as `"python=3.9"`, laid over the case's base.
        command: The command's words. By default, a shell.
        sandbox: If off, scripts and builds run with the caller's rights.
        allow_download: Hosts that scripts may download from, beside those that a case names.
        root: The workspace. By default, the nearest folder upward that has `cases/`.
        listener: Is called with each event of the progress.
        output: Is given what the command prints.
        on_ready: Is called once the environment is built.

    Returns:
        The command's exit code.

    Raises:
        BadInput: An argument or a file is wrong. The message names the place and the fix.
        HarnessError: The cell cannot be built, or cannot run here.
    """
    workspace = Workspace.find(root)
    cell = planning.one_cell(workspace, [case, *axes])
    with open_engine(
        EngineOptions(sandbox=sandbox, downloads=allowed_hosts(allow_download)),
        workspace.root,
        listener,
    ) as engine:
        return open_shell(engine, cell, command, output, on_ready)
