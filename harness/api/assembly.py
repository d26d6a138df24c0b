"""The one place where an engine is put together, and where its runners and back end are named."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property, partial
from pathlib import Path

from harness.engine.core import Engine
from harness.engine.events import Listener, ignore
from harness.engine.execute.capabilities import Capabilities
from harness.engine.options import EngineOptions
from harness.envs.conda.backend import CondaBackend
from harness.envs.environment import Python
from harness.envs.pypi import backend as pypi
from harness.envs.pypi.index.client import Index
from harness.model.case.cuda import CudaTable
from harness.model.results.lock import Target
from harness.record import replace
from harness.runners import regional
from harness.runners.base import Runner
from harness.runners.docker.runner import Docker
from harness.runners.local import Local
from harness.runners.stage import Stage
from harness.runners.wine import prefix as wine_prefix
from harness.runners.wine.runner import Wine
from harness.store import downloads, repositories
from harness.store.core import Store, default_root
from harness.store.recordings import Recordings
from harness.system.http import Http
from harness.system.settings.merged import UserSettings, read_user_settings
from harness.workspace.cuda import read_cuda_table

_STORE_KINDS = (
    *pypi.STORE_KINDS,
    *repositories.STORE_KINDS,
    *downloads.STORE_KINDS,
    *wine_prefix.STORE_KINDS,
    *regional.STORE_KINDS,
)
_DEFAULT_OPTIONS = EngineOptions()


class Assembly:
    """An engine's parts. Each is made on first use, so `doctor` works with broken settings."""

    def __init__(
        self,
        options: EngineOptions = _DEFAULT_OPTIONS,
        root: Path | None = None,
        cuda_table: CudaTable | None = None,
    ) -> None:
        self._options = options
        self._root = root
        self._cuda_table = cuda_table

    def __enter__(self) -> Assembly:
        return self

    def __exit__(self, *_: object) -> None:
        if "store" in vars(self):  # it was made
            self.store.close()

    def cuda_table(self) -> CudaTable:
        if self._cuda_table is None:
            self._cuda_table = read_cuda_table(self._root)
        return self._cuda_table

    @cached_property
    def settings(self) -> UserSettings:
        return read_user_settings()

    @cached_property
    def store(self) -> Store:
        return Store(default_root(), _STORE_KINDS)

    @cached_property
    def http(self) -> Http:
        return Http(self.settings.access)

    @cached_property
    def index(self) -> Index:
        return Index(self.store, self.http, self.settings.indexes)

    @cached_property
    def repositories(self) -> repositories.Repositories:
        return repositories.Repositories(self.store)

    @cached_property
    def backend(self) -> CondaBackend:
        return CondaBackend(
            self.store,
            self.http,
            self.repositories,
            self.settings,
            self.cuda_table,
            sandbox=self._options.sandbox,
            pre=self._options.pre,
            lock_age=self._options.lock_age,
        )

    @cached_property
    def runners(self) -> list[Runner]:
        """A cell goes to the first that takes it."""

        def get_python(version: str, target: Target) -> Python:
            return self.backend.python(version, target)

        sandbox = self._options.sandbox
        return [
            Docker(self.store, get_python),
            Wine(self.store, sandbox=sandbox),
            Local(sandbox=sandbox),
        ]

    def engine(self, listener: Listener = ignore) -> Engine:
        """The caller closes it."""
        capabilities = Capabilities(
            self.runners, self.cuda_table, listener, sandbox=self._options.sandbox
        )
        files = downloads.Downloads(self.store, self.http)
        recordings = Recordings(self.store, self.http, files)
        return Engine(
            self._options,
            listener,
            store=self.store,
            backend=self.backend,
            capabilities=capabilities,
            stage=Stage(self.store, files, self.repositories, recordings, self._options.downloads),
        )

    @contextmanager
    def open_engine(self, listener: Listener) -> Iterator[Engine]:
        engine = self.engine(listener)
        with closing(engine), engine.cancellation.applied():
            yield engine


def open_engine(
    options: EngineOptions, root: Path | None, listener: Listener = ignore
) -> AbstractContextManager[Engine]:
    return Assembly(options, root).open_engine(listener)


def _worker_engine(options: EngineOptions, cuda_table: CudaTable) -> Engine:
    return Assembly(options, cuda_table=cuda_table).engine()


def worker_factory(options: EngineOptions, root: Path) -> Callable[[], Engine]:
    """Can be pickled. A worker has cores of its own, and cannot see the workspace's CUDA table."""
    return partial(_worker_engine, replace(options, jobs=None), read_cuda_table(root))
