"""The two steps that everything is built from: resolve a cell to a lock, and run some files in a lock."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from harness.engine.events import Doing, Listener, Note, ignore
from harness.engine.imports import Imports
from harness.engine.requests import Requests
from harness.engine.slots import Slots
from harness.envs.bytecode import Bytecode, Shelf
from harness.envs.environment import Environment
from harness.envs.install import Environments
from harness.envs.request import Request
from harness.envs.resolve import Resolver
from harness.envs.store import Store
from harness.envs.supplies import Supplies
from harness.errors import Skipped, Unbuildable
from harness.model.axes import ENV, packages_of
from harness.model.case import Cell
from harness.model.cuda import CudaTable
from harness.model.lock import Lock, Resolution, Target, digest
from harness.model.redaction import redact
from harness.model.result import CellResult, Gpu
from harness.model.text import one_line
from harness.model.verdict import reason_for, verdict_of
from harness.model.wants import parse_want
from harness.runners import gpus
from harness.runners.base import Runner, Say
from harness.runners.diagnosis import diagnose
from harness.runners.docker import Docker
from harness.runners.local import Local
from harness.runners.observe import Observed, observe
from harness.runners.staging import Stage
from harness.runners.wine import Wine
from harness.system import bubblewrap, machine
from harness.system.once import Once

FAULTS = (Skipped, Unbuildable, OSError)


@dataclass(frozen=True)
class Options:
    """`root` is the workspace whose `cuda.yaml` applies. With `pre`, `latest` takes in pre-releases."""

    jobs: int | None = None
    sandbox: bool = True
    repeat: int | None = None
    pre: bool = False
    root: Path | None = None


@dataclass(frozen=True)
class Finished:
    """A result with what is stored beside it: one log per attempt, or the log of a failed build."""

    result: CellResult
    lock: Lock | None = None
    logs: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Ready:
    env: Environment
    bytecode: Bytecode
    notes: tuple[str, ...]


class Engine:
    def __init__(
        self,
        options: Options | None = None,
        listener: Listener = ignore,
        store: Store | None = None,
    ) -> None:
        self.options = options = options or Options()
        self.tell = listener
        self.jobs = options.jobs or machine.cores()
        self.store = store or Store()
        self.supplies = Supplies(self.store, sandbox=options.sandbox)
        self.resolver = Resolver(self.supplies)
        self.slots = Slots(self.jobs)
        self.stage = Stage(self.supplies)
        self._requests = Requests(self.supplies, lambda: self.cuda, options.pre)
        self._environments = Environments(self.supplies)
        self._shelves: Once[Shelf] = Once()
        self._imports = Imports()
        self._said: Once[None] = Once()
        self._local = Local(sandbox=options.sandbox)
        self._wine = Wine(self.supplies, sandbox=options.sandbox)
        self._docker = Docker(self.supplies)

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @cached_property
    def cuda(self) -> CudaTable:
        from harness.workspace.cuda import read_cuda_table

        return read_cuda_table(self.options.root)

    @cached_property
    def _gpus(self) -> list[Gpu]:
        return gpus.find_gpus()

    def _say(self, cell: Cell) -> Say:
        return lambda what: self.tell(Doing(cell, what))

    def runner(self, cell: Cell) -> Runner:
        platform = cell.axes["platform"]
        if "image" in cell.axes or (platform == "linux" != machine.PLATFORM):
            return self._docker
        return self._wine if platform == "windows" != machine.PLATFORM else self._local

    def admit(self, cell: Cell) -> Target:
        """What the cell's wheels are chosen for. Raises Skipped, before any download, if it cannot run here."""
        runner = self.runner(cell)
        if cell.case.draft:
            raise Skipped("the case is a draft; finish its script, and remove 'draft: true'")
        if cell.axes.get("cuda", "cpu") != "cpu":
            self._admit_cuda(cell, cell.axes["cuda"])
        if runner is self._local and cell.axes["platform"] != machine.PLATFORM:
            raise Skipped("macOS cells run only on a Mac")
        target = runner.target(cell, self._say(cell))
        if self.options.sandbox and not runner.sandboxed:
            if not cell.case.trusted:
                raise Skipped(
                    f"the case is not trusted, and {bubblewrap.problem()}; read it, then pass --no-sandbox"
                )
            self._said.get(
                "sandbox",
                lambda: self.tell(Note(f"scripts run with no sandbox: {bubblewrap.problem()}")),
            )
        return target

    def _admit_cuda(self, cell: Cell, cuda: str) -> None:
        for name, value in packages_of(cell.axes).items():
            want = parse_want(value)
            if want.kind == "pin" and (never := self.cuda.why_never(name, want.text, cuda)):
                raise Unbuildable(never)
        if not self._gpus:
            system = " and Windows itself" if self.runner(cell) is self._wine else ""
            raise Skipped(f"CUDA {cuda} needs an NVIDIA GPU{system}, and this machine has no GPU")
        if self.runner(cell) is self._wine:
            raise Skipped(f"CUDA {cuda} needs Windows itself: Wine passes no GPU on")
        if not self.cuda.fitting(self._gpus, cuda):
            raise Skipped(self.cuda.why_unfit(self._gpus[0], cuda) or "")

    def target_anywhere(self, cell: Cell) -> Target:
        """What the cell's wheels are chosen for, even if this machine cannot run it."""
        try:
            return self.runner(cell).target(cell, self._say(cell))
        except Skipped:
            return Target(
                cell.axes["platform"],
                "aarch64" if cell.axes["platform"] == "macos" else "x86_64",
                "2.28",
            )

    def request(self, cell: Cell, target: Target | None = None) -> tuple[Request, list[str]]:
        target = target or self.admit(cell)
        self.tell(Doing(cell, "resolving"))
        return self._requests.for_cell(cell, target)

    def resolve(self, cell: Cell, how: Callable[[Request], Resolution] | None = None) -> Resolution:
        """`how` lets a search hold an earlier lock."""
        request, notes = self.request(cell)
        found = (how or self.resolver.resolve)(request)
        return replace(found, notes=(*notes, *found.notes))

    def key(self, cell: Cell, lock: Lock) -> str:
        """The result key: an earlier result may be reused if, and only if, it has the same one."""
        runner = self.runner(cell)
        axes = {
            axis: value
            for axis, value in cell.axes.items()
            if axis in ("script", "cuda") or axis.startswith(ENV)
        }
        gpu = (
            [(gpu.name, gpu.driver) for gpu in self._gpus]
            if axes.get("cuda", "cpu") != "cpu"
            else None
        )
        where = (machine.kind(), runner.kind(cell), runner.sandboxed, gpu)
        return digest(
            lock.id, cell.case.digest, axes, self.stage.commit(cell), where, self.repeats(cell)
        )

    def repeats(self, cell: Cell) -> int:
        return self.options.repeat or cell.case.repeat

    @contextmanager
    def environment(self, cell: Cell, lock: Lock) -> Iterator[Ready]:
        self.stage.files(cell, self._say(cell))
        with self._environments.use(
            lock, cell.case, lambda: self.tell(Doing(cell, "installing"))
        ) as env:
            notes = self.store.recall("notes", lock.id, tuple[str, ...])
            if notes is None:
                self.store.remember(
                    "notes", lock.id, notes := (*env.contradictions(), *env.clashes())
                )
            bytecode = Bytecode(self.supplies, self._shelves, env)
            bytecode.learn(self._imports.expected(cell.case, bytecode))
            yield Ready(env, bytecode, notes)

    def gpu(self, cell: Cell) -> AbstractContextManager[Gpu | None]:
        cuda = cell.axes.get("cuda", "cpu")
        return (
            nullcontext()
            if cuda == "cpu"
            else gpus.borrow(self.cuda.fitting(self._gpus, cuda), self.store.root / "locks")
        )

    def run(
        self,
        cell: Cell,
        resolution: Resolution,
        ready: Ready | None = None,
        *,
        commit: str | None = None,
    ) -> Finished:
        """`commit` holds a checkout where a stored run had it."""
        if ready is None:
            with self.environment(cell, resolution.lock) as ready:
                return self.run(cell, resolution, ready, commit=commit)
        runner, commit, seen = self.runner(cell), commit or self.stage.commit(cell), []
        with self.gpu(cell) as gpu, self.slots.take(cell.case.name):
            for number in range(count := self.repeats(cell)):
                self.tell(
                    Doing(cell, "running" + (f" {number + 1} of {count}" if count > 1 else ""))
                )
                # What the case imported in other environments is compiled first, or the attempt would do it too.
                ready.bytecode.learn(self._imports.expected(cell.case, ready.bytecode))
                with self.stage.job(cell, ready.env, commit, gpu) as job:
                    seen.append(observe(runner, job))
                self.slots.expect(cell.case.name, seen[-1].attempt.peak_memory_mb)
                self._imports.add(cell.case, modules := seen[-1].modules | seen[-1].preloaded)
                ready.bytecode.learn(modules)
        result = self._result(cell, resolution, ready, seen)
        result = replace(
            result, commit=commit, gpu=gpu and replace(gpu, cuda_runtime=seen[-1].cuda_runtime)
        )
        return Finished(result, resolution.lock, tuple(one.log for one in seen))

    def _result(
        self, cell: Cell, resolution: Resolution, ready: Ready, seen: Sequence[Observed]
    ) -> CellResult:
        attempts = tuple(one.attempt for one in seen)
        verdict, runner = verdict_of(attempts), self.runner(cell)
        reason = reason_for(attempts, cell.case.symptoms, ready.env.without_paths)
        result = CellResult(cell.case.name, cell.shown, verdict, reason=reason, attempts=attempts)
        return replace(
            self._placed(result, cell, resolution),
            imported=ready.env.owners(module for one in seen for module in one.modules),
            notes=tuple(dict.fromkeys((*resolution.notes, *ready.notes))),
            diagnosis=diagnose(attempts[0], seen[0].log, runner.name)
            if verdict == "error"
            else None,
            key=None
            if verdict == "error" and attempts[0].problem
            else self.key(cell, resolution.lock),
            sandboxed=runner.sandboxed,
        )

    def _placed(self, result: CellResult, cell: Cell, resolution: Resolution | None) -> CellResult:
        result = replace(result, role=cell.role, block=cell.block, runner=self.runner(cell).name)
        if resolution is None:
            return result
        lock = resolution.lock
        result = replace(
            result,
            sources={file.name: file.label for file in lock.files if file.source},
            forced=resolution.forced,
        )
        return replace(
            result,
            python=lock.interpreter.version,
            as_of=resolution.as_of,
            installed=lock.versions,
            lock=lock.id,
        )

    def failed(
        self, cell: Cell, error: Exception, resolution: Resolution | None = None
    ) -> Finished:
        """The result of a cell that one of the FAULTS kept from running."""
        if isinstance(error, OSError):
            place = f" ({error.filename})" if error.filename else ""
            cure = "Check the store's disk and rights, or set REPRO_CACHE"
            error = Unbuildable(f"{error.strerror or error}{place}. {cure}", transient=True)
        reason = one_line(redact(str(error)), 500)
        result = CellResult(cell.case.name, cell.shown, "skipped", reason=reason)
        logs: tuple[bytes, ...] = ()
        if isinstance(error, Unbuildable):
            result = replace(result, verdict="unbuildable", transient=error.transient)
            logs = (
                (redact(error.detail)[-(2**20) :].encode("utf-8", "replace"),)
                if error.detail
                else ()
            )
        return Finished(
            self._placed(result, cell, resolution), resolution.lock if resolution else None, logs
        )

    def evaluate(
        self, cell: Cell, resolution: Resolution | None = None, commit: str | None = None
    ) -> Finished:
        """Both steps. Whatever goes wrong becomes the cell's result."""
        try:
            self.admit(cell)
            resolution = resolution or self.resolve(cell)
            return self.run(cell, resolution, commit=commit)
        except FAULTS as error:
            return self.failed(cell, error, resolution)
        finally:
            self.tell(Doing(cell, ""))
