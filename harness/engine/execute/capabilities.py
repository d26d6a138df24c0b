"""Which runner gets a cell, and whether this machine can run it. Nothing is installed here."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from harness.engine.events import Listener, Note, slow_steps
from harness.errors import Skipped, Unbuildable
from harness.model.case.axis import packages_of
from harness.model.case.cuda import CudaTable
from harness.model.case.definition import Cell
from harness.model.case.package_spec import parse_package_spec
from harness.model.results.lock import Target
from harness.model.results.run import Gpu
from harness.runners.base import Runner
from harness.runners.gpus import find_gpus
from harness.system import bubblewrap, machine
from harness.system.once import Once


def cuda_of(cell: Cell) -> str | None:
    """The CUDA version of a cell that needs a GPU."""
    value = cell.axes.get("cuda", "cpu")
    if value == "cpu":
        return None
    return value


def _pins(cell: Cell) -> dict[str, str]:
    wants = {name: parse_package_spec(value) for name, value in packages_of(cell.axes).items()}
    return {name: spec.text for name, spec in wants.items() if spec.kind == "pin"}


class Capabilities:
    """What this machine can run: its runners, its GPUs and its sandbox."""

    def __init__(
        self,
        runners: Sequence[Runner],
        cuda_table: Callable[[], CudaTable],
        tell: Listener,
        *,
        sandbox: bool,
    ) -> None:
        self._runners = runners
        self._cuda_table = cuda_table
        self._tell = tell
        self._wants_sandbox = sandbox
        self._warned: Once[None] = Once()

    @cached_property
    def gpus(self) -> list[Gpu]:
        return find_gpus()

    def gpus_for(self, cuda: str, versions: Mapping[str, str]) -> list[Gpu]:
        """The GPUs that run these packages' builds for a CUDA version. Raises Skipped for none."""
        table = self._cuda_table()
        if fitting := table.fitting(self.gpus, cuda, versions):
            return fitting
        reasons = (table.why_unfit(gpu, cuda, versions) for gpu in self.gpus)
        raise Skipped(next(reasons, None) or "this machine has no GPU")

    def runner(self, cell: Cell) -> Runner:
        return next(runner for runner in self._runners if runner.takes(cell))

    def require(self, cell: Cell) -> Target:
        """What the cell's wheels are chosen for. Raises Skipped if it cannot run here."""
        if cell.case.draft:
            raise Skipped("the case is a draft; finish its script, and remove 'draft: true'")
        if cuda := cuda_of(cell):
            self._check_builds(cell, cuda)
            self._check_gpu(cell, cuda)
        runner = self.runner(cell)
        target = runner.target(cell, slow_steps(self._tell, cell))
        if self._wants_sandbox and not runner.sandboxed:
            self._allow_without_sandbox(cell)
        return target

    def target_anywhere(self, cell: Cell) -> Target:
        """What the cell's wheels are chosen for, even if this machine cannot run it."""
        try:
            return self.runner(cell).target(cell, slow_steps(self._tell, cell))
        except Skipped:
            return machine.typical(cell.axes["platform"])

    def _check_builds(self, cell: Cell, cuda: str) -> None:
        for name, version in _pins(cell).items():
            if reason := self._cuda_table().why_never(name, version, cuda):
                raise Unbuildable(reason)

    def _check_gpu(self, cell: Cell, cuda: str) -> None:
        runner = self.runner(cell).traits
        real_system = f"{runner.stands_in_for} itself"
        if not self.gpus:
            needs = "an NVIDIA GPU"
            if not runner.passes_gpu:
                needs += f" and {real_system}"
            raise Skipped(f"CUDA {cuda} needs {needs}, and this machine has no GPU")
        if not runner.passes_gpu:
            raise Skipped(f"CUDA {cuda} needs {real_system}: {runner.label} passes no GPU on")
        self.gpus_for(cuda, _pins(cell))  # raises if none fits

    def _allow_without_sandbox(self, cell: Cell) -> None:
        problem = bubblewrap.problem()
        if not cell.case.trusted:
            fix = "read it, then pass --no-sandbox"
            raise Skipped(f"the case is not trusted, and {problem}; {fix}")
        warning = Note(f"scripts run with no sandbox: {problem}")
        self._warned.get("sandbox", lambda: self._tell(warning))
