"""The two steps that all else is built from: resolve a cell to a lock, and run it in that lock."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial

from filelock import FileLock
from packaging.version import Version

from harness.engine.events import Doing, Listener, slow_steps
from harness.engine.execute import native_stack, timing
from harness.engine.execute.activation import activated
from harness.engine.execute.attempts import Attempts, JudgedAttempts
from harness.engine.execute.capabilities import Capabilities, cuda_of
from harness.engine.execute.slots import Slots
from harness.engine.judge import installs, verdicts
from harness.engine.judge.verdicts import Judged, notes_on_the_gil
from harness.engine.options import EngineOptions
from harness.envs.backend import AS_TYPED, Backend, Installation, Variation
from harness.errors import Skipped, Unbuildable
from harness.model.case.axis import Axis
from harness.model.case.definition import Case, Cell
from harness.model.case.expand import World, reference_of
from harness.model.case.symptom import Slower
from harness.model.results.lock import Lock, Resolution, digest
from harness.model.results.run import Attempt, CellResult, Frame, Gpu
from harness.model.text.privacy import Censor, secrets_of
from harness.model.text.redaction import redact
from harness.record import Record, replace
from harness.runners import gpus
from harness.runners.stage import Stage
from harness.store.core import Store
from harness.store.locks import holding
from harness.store.recordings import Request
from harness.system import cancellation, machine, progress

log = logging.getLogger(__name__)

# What can keep a cell from running. Each becomes the cell's verdict, and stops no other cell.
FAULTS = (Skipped, Unbuildable, OSError)
_LONGEST_BUILD_LOG = 2**20
# Part of every result key. It is raised when the same cell could now get another verdict.
_RULES = 4


class Finished(Record, frozen=True):
    """A result, with what is stored beside it."""

    result: CellResult
    lock: Lock | None = None
    logs: tuple[bytes, ...] = ()  # one for each attempt, or that of a failed build
    kept: dict[str, bytes] = {}  # the outputs to compare, by their hashes


class Engine:
    """Resolves cells and runs them. Several engines can work in one process."""

    def __init__(
        self,
        options: EngineOptions,
        listener: Listener,
        *,
        store: Store,
        backend: Backend,
        capabilities: Capabilities,
        stage: Stage,
    ) -> None:
        self.options = options
        self.tell = listener
        self.store = store
        self.backend = backend
        self.capabilities = capabilities
        self.stage = stage
        self.jobs = options.jobs or machine.cores()
        self.slots = Slots(self.jobs)
        self.cancellation = cancellation.child()
        self.world = World(machine.PLATFORM, machine.PYTHON, self._releases, self._newest_python)

    def close(self) -> None:
        """Cancels what is still under way, and gives up the store's entries."""
        self.cancellation.cancel()
        self.stage.recordings.close()
        self.store.close()

    def _releases(self, case: Case, package: Axis) -> list[Version]:
        releases = self.backend.releases(case, package, on_outage=log.warning)
        return [release.version for release in releases if release.is_stable]

    def _newest_python(self) -> str:
        return self.backend.python_minors(machine.host())[-1]

    def resolve(self, cell: Cell, variation: Variation = AS_TYPED) -> Resolution:
        target = self.capabilities.require(cell)
        self.tell(Doing(cell, "resolving"))
        with progress.reported_to(slow_steps(self.tell, cell)):
            return self._with_reference(cell, self.backend.resolve(cell, target, variation))

    def _with_reference(self, cell: Cell, resolution: Resolution) -> Resolution:
        """For a case about a slowdown, adds the lock of the cell to compare with."""
        slower = cell.case.slower
        if slower is None or resolution.reference:
            return resolution
        reference = self._reference(cell, slower, resolution)
        with timing.as_faults_of_reference(slower):
            found = self.backend.resolve(reference, self.capabilities.require(reference))
        return replace(resolution, reference=found)

    def _reference(self, cell: Cell, slower: Slower, resolution: Resolution) -> Cell:
        return reference_of(cell, slower, resolution.lock.interpreter.minor, self.world)

    def repeats(self, cell: Cell) -> int:
        return self.options.repeat or cell.case.repeat

    def key(self, cell: Cell, resolution: Resolution) -> str:
        """The result key. An earlier result may be reused if, and only if, it has the same one."""
        own = self._with_downloads(self._key(cell, resolution.lock), cell.case)
        if cell.case.slower and resolution.reference:
            reference = self._reference(cell, cell.case.slower, resolution)
            return digest(own, self._key(reference, resolution.reference.lock))
        return own

    def _with_downloads(self, key: str, case: Case) -> str:
        """Adds what the cell would be given today, for the requests of its last run."""
        hosts = self.stage.hosts_of(case)
        if not (hosts or case.recorded):
            return key
        pins = {pin.request: pin for pin in case.recorded}
        requests = self.store.recall("requests", key, list[Request]) or ()
        answers = [pins.get(one) or self.stage.recordings.known(one) for one in requests]
        return digest(key, list(map(str, hosts)), answers)

    def _key(self, cell: Cell, lock: Lock) -> str:
        run_time_axes = {}
        for key, value in cell.axes.items():
            if key in ("script", "cuda") or Axis.parse(key).is_variable:
                run_time_axes[key] = value
        cards = None
        if cuda_of(cell):
            cards = [(gpu.name, gpu.driver) for gpu in self.capabilities.gpus]
            cards += [("toolkit", str(folder)) for folder in gpus.toolkit_folders()]
        runner = self.capabilities.runner(cell)
        where = (machine.kind(), runner.fingerprint(cell), runner.sandboxed, cards)
        commit = self.stage.commit(cell)
        repeats = self.repeats(cell)
        return digest(lock.id, cell.case.digest, run_time_axes, commit, where, repeats, _RULES)

    @contextmanager
    def install(self, cell: Cell, lock: Lock) -> Iterator[Installation]:
        say = slow_steps(self.tell, cell)
        self.stage.fetch_files(cell, say)
        runner = self.capabilities.runner(cell)
        with (
            progress.reported_to(say),
            self.backend.install(
                lock, cell.case, spell=runner.spell, on_build=lambda: say("installing")
            ) as installation,
        ):
            env = activated(installation.env, cell, runner, self.stage, self.store)
            yield replace(installation, env=env)

    def borrow_gpu(self, cell: Cell, lock: Lock) -> AbstractContextManager[Gpu | None]:
        if cuda := cuda_of(cell):
            fitting = self.capabilities.gpus_for(cuda, lock.versions)
            return gpus.borrow(fitting, self.store.root / "locks")
        return nullcontext()

    def run(self, cell: Cell, resolution: Resolution, commit: str | None = None) -> Finished:
        """Runs a cell for its verdict alone.

        `commit` holds a checkout where a stored run had it.
        """
        with self.install(cell, resolution.lock) as installation:
            return self.run_in(installation, cell, resolution, commit, is_probe=True)

    def run_in(
        self,
        installation: Installation,
        cell: Cell,
        resolution: Resolution,
        commit: str | None,
        *,
        is_probe: bool = False,
    ) -> Finished:
        """Runs a cell in an environment that is installed already.

        A search's probe gets no native stack for a crash, and leaves no bytecode for a later run.
        """
        commit = commit or self.stage.commit(cell)
        runner = self.capabilities.runner(cell)
        resolution = self._with_reference(cell, resolution)
        with self.borrow_gpu(cell, resolution.lock) as gpu:
            attempts = Attempts(self.stage, runner, installation, cell, commit, gpu)
            evidence = self._gather(attempts, resolution, debug_crash=not is_probe)
        if not is_probe:
            installation.bytecode.compile_expected()

        observations = [one.seen for one in evidence.judged]
        result = verdicts.judge_cell(cell, evidence.judged, installation.env, runner.traits.name)
        if result.downloads:
            requests = sorted({download.request for download in result.downloads})
            self.store.remember("requests", self._key(cell, resolution.lock), requests)
        if verdicts.may_be_reused(result):
            result = replace(result, key=self.key(cell, resolution))
        if gpu:
            gpu = replace(gpu, cuda_runtime=observations[-1].cuda_runtime)
        modules = set[str]().union(*(seen.modules for seen in observations))
        notes = [*resolution.notes, *installation.notes, *attempts.notes, *result.notes]
        notes += notes_on_the_gil(observations, installation.env)
        result = replace(
            self._with_setting(result, cell, resolution),
            reason=evidence.reason or result.reason,
            imported=installation.env.owners(modules),
            notes=tuple(dict.fromkeys(notes)),
            sandboxed=runner.sandboxed,
            commit=commit,
            gpu=gpu,
            timing=evidence.timing,
        )
        logs = tuple(seen.log for seen in observations)
        kept = {name: data for seen in observations for name, data in seen.kept.items()}
        # No run keeps a case's private files, so their secrets must go while they are known.
        if secrets := secrets_of(cell.case, [cell.axes]):
            censor = Censor(secrets)
            result = replace(censor.stored(result), axes=result.axes, true_id=None)
            logs = tuple(map(censor.data, logs))
            kept = {name: censor.data(data) for name, data in kept.items()}
        return Finished(result, resolution.lock, logs, kept)

    def _gather(
        self, attempts: Attempts, resolution: Resolution, *, debug_crash: bool
    ) -> JudgedAttempts:
        cell = attempts.cell
        if doubt := installs.doubt_about_success(cell, resolution.lock):
            return installs.as_attempt(missing=doubt)
        if cell.only_installs:
            return installs.as_attempt()
        if cell.case.slower:
            return self._time(attempts, cell.case.slower, resolution)

        judged = []
        with self.slots.take_late(cell.case.name) as take_slot:

            def await_turn(step: str) -> None:
                take_slot()
                self.tell(Doing(cell, step))

            attempts.check_settings()
            for step in _attempt_names(self.repeats(cell)):
                judged.append(attempts.make(partial(await_turn, step)))
                self.slots.expect(cell.case.name, judged[-1].attempt.peak_memory_mb)
            if debug_crash:
                self._add_native_stack(judged, attempts)
        return JudgedAttempts(judged)

    def _time(self, own: Attempts, slower: Slower, resolution: Resolution) -> JudgedAttempts:
        """Takes every core, and waits for any other harness that is timing on this store."""
        assert resolution.reference
        cell = self._reference(own.cell, slower, resolution)
        lock = resolution.reference.lock
        with ExitStack() as held:
            with timing.as_faults_of_reference(slower):
                runner = self.capabilities.runner(cell)
                installation = held.enter_context(self.install(cell, lock))
                is_same_checkout = cell.axes.get("checkout") == own.cell.axes.get("checkout")
                commit = own.commit if is_same_checkout else self.stage.commit(cell)
                gpu = own.gpu if cuda_of(cell) else None
                gpu = gpu or held.enter_context(self.borrow_gpu(cell, lock))
            reference = Attempts(self.stage, runner, installation, cell, commit, gpu)
            held.enter_context(self.slots.take_all())
            held.enter_context(holding(FileLock(self.store.root / "locks" / "timing")))
            if self._key(cell, lock) == self._key(own.cell, resolution.lock):
                return timing.as_own_reference(own, resolution.reference)
            return timing.measure(own, reference, resolution.reference, slower, self.tell)

    def _add_native_stack(self, judged: list[Judged], attempts: Attempts) -> None:
        place = native_stack.first_crashed(judged)
        if place is None:
            return
        self.tell(Doing(attempts.cell, "getting the native stack"))
        is_flaky = not all(one.attempt.crash for one in judged)
        judged[place] = native_stack.with_native_stack(judged[place], attempts, is_flaky=is_flaky)

    def native_stack(self, cell: Cell, lock: Lock, attempt: Attempt) -> tuple[Frame, ...]:
        """Runs a crashed attempt again for its native stack. Empty for any other attempt."""
        if not native_stack.has_crashed(attempt):
            return ()
        with (
            self.install(cell, lock) as installation,
            self.borrow_gpu(cell, lock) as gpu,
            self.slots.take(cell.case.name),
        ):
            runner, commit = self.capabilities.runner(cell), self.stage.commit(cell)
            attempts = Attempts(self.stage, runner, installation, cell, commit, gpu)
            return native_stack.frames_of(attempt, attempts)

    def _with_setting(
        self, result: CellResult, cell: Cell, resolution: Resolution | None
    ) -> CellResult:
        """Adds where the cell ran and what it had, neither of which bears on the verdict."""
        runner = self.capabilities.runner(cell)
        result = replace(result, role=cell.role, block=cell.block, runner=runner.traits.name)
        if resolution is None:
            return result
        lock = resolution.lock
        return replace(
            result,
            lock=lock.id,
            python=lock.interpreter.version,
            installed={file.name: file.version for file in lock.conda} | lock.versions,
            conda={file.name: file.label for file in lock.conda},
            sources={file.name: file.label for file in lock.files if file.source},
            as_of=resolution.as_of,
            forced=resolution.forced,
        )

    def failed(
        self, cell: Cell, fault: Exception, resolution: Resolution | None = None
    ) -> Finished:
        """The result of a cell that one of the FAULTS kept from running."""
        result = installs.judge_failure(cell, fault) or verdicts.judge_fault(cell, fault)
        result = self._with_setting(result, cell, resolution)
        lock = resolution.lock if resolution else None
        if result.attempts and resolution:
            notes = (*resolution.notes, *installs.notes_on(resolution.lock))
            result = replace(result, key=self.key(cell, resolution), notes=notes)
        if isinstance(fault, Unbuildable) and (fault.detail or result.attempts):
            build_log = redact(fault.detail or str(fault))[-_LONGEST_BUILD_LOG:]
            return Finished(result, lock, (build_log.encode("utf-8", "replace"),))
        return Finished(result, lock)

    def evaluate(
        self, cell: Cell, resolution: Resolution | None = None, commit: str | None = None
    ) -> Finished:
        """Both steps. Whatever goes wrong becomes the cell's result."""
        try:
            self.capabilities.require(cell)
            resolution = resolution or self.resolve(cell)
            with self.install(cell, resolution.lock) as installation:
                return self.run_in(installation, cell, resolution, commit)
        except FAULTS as fault:
            return self.failed(cell, fault, resolution)
        finally:
            self.tell(Doing(cell, ""))


def _attempt_names(count: int) -> list[str]:
    if count == 1:
        return ["running"]
    return [f"running {number} of {count}" for number in range(1, count + 1)]
