"""Activating a conda environment: its packages' scripts run once, and what they set is kept."""

from __future__ import annotations

import msgspec

from harness.envs.environment import Environment
from harness.errors import Unbuildable
from harness.model.case.definition import Case, Cell
from harness.model.results.lock import digest
from harness.model.text.display import one_line
from harness.record import replace
from harness.runners.base import Runner
from harness.runners.observe.observation import observe
from harness.runners.stage import Stage
from harness.store.core import Store

_SECONDS = 120
_CHOOSING_THE_SYSTEM = ("platform", "python", "image")


def activated(
    env: Environment, cell: Cell, runner: Runner, stage: Stage, store: Store
) -> Environment:
    if not env.lock.conda or not env.needs_activation:
        return env
    key = digest(str(env.path), runner.fingerprint(cell), runner.sandboxed)
    variables = store.recall("activation", key, dict[str, str])
    if variables is None:
        variables = _run_scripts(env, _bare(cell), runner, stage)
        store.remember("activation", key, variables)
    return replace(env, activation=variables)


def _bare(cell: Cell) -> Cell:
    """Its system alone, since every case with this lock shares the answer."""
    case = Case(
        cell.case.name,
        cell.case.title,
        command=("python",),
        timeout=_SECONDS,
        system_packages=cell.case.system_packages,
    )
    return Cell(case, {key: cell.axes[key] for key in _CHOOSING_THE_SYSTEM if key in cell.axes})


def _run_scripts(env: Environment, cell: Cell, runner: Runner, stage: Stage) -> dict[str, str]:
    with stage.job(cell, env, commit=None, gpu=None) as job:
        program = runner.spell(job.inside / "activation.py")
        seen = observe(runner, replace(job, command=("python", "-I", program)))
    try:
        return msgspec.json.decode(seen.log.strip().rpartition(b"\n")[2], type=dict[str, str])
    except msgspec.MsgspecError:
        log = seen.log.decode("utf-8", "replace")
        said = seen.attempt.problem or one_line(env.without_paths(log)) or "no answer"
        reason = f"activating the conda environment failed: {said}"
        raise Unbuildable(reason, transient=bool(seen.attempt.problem), detail=log) from None
