"""`run`, `nightly` and `shell`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence

from harness.api import cells as planning
from harness.api.assembly import open_engine, worker_factory
from harness.api.workspaces import SCRIPT_RUNS_KEPT, Root, Word, holding_run, workspace_for
from harness.engine.events import Listener, ignore
from harness.engine.execute.shell import open_shell
from harness.engine.options import EngineOptions, RunOptions
from harness.engine.runs.batch import run_here
from harness.engine.runs.session import Session
from harness.engine.runs.work import Executor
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
    symptom: Sequence[str] = (),
    raise_on_interrupt: bool = True,
) -> Run:
    """Runs the cells, and stores the run in the workspace.

    After Ctrl-C or a cancellation it is stored unfinished, and KeyboardInterrupt is raised unless
    `raise_on_interrupt` is off. `budget` is in seconds. `outputs` fills in `Run.outputs`.
    `symptom` is for a bare script, as in `["exception=KeyError"]`.
    """
    workspace = holding_run(replay, root) if replay else workspace_for(words, root)
    plan = planning.plan_run(workspace, words, tags, only, replay, cells, symptom)
    if outputs:
        plan = plan.recording_outputs()
    engine_options = EngineOptions(jobs=jobs, sandbox=sandbox, repeat=repeat, pre=pre)
    options = RunOptions(strict=strict, resume=resume, changed=changed, shard=shard, budget=budget)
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

    With `keep`, it prunes the stored runs first. An unfinished night ends as in `run`.
    """
    from harness.api.reports import write_reports
    from harness.workflows.nightly import examine

    workspace = Workspace.find(root)
    plan = planning.plan_night(workspace, cases, tags, only)
    engine_options = EngineOptions(jobs=jobs, sandbox=sandbox, repeat=repeat, pre=pre)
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
    root: Root = None,
    listener: Listener = ignore,
    output: Callable[[bytes], None] = _to_stdout,
    on_ready: Callable[[], None] = lambda: None,
) -> int:
    """Runs a command, or else a shell, inside one cell, on this process's stdin.

    It gives the exit code. `on_ready` is called once the environment is built.
    """
    workspace = Workspace.find(root)
    cell = planning.one_cell(workspace, [case, *axes])
    with open_engine(EngineOptions(sandbox=sandbox), workspace.root, listener) as engine:
        return open_shell(engine, cell, command, output, on_ready)
