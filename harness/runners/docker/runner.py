"""The runner for cells with an `image`, and for Linux cells on other hosts.

The environment is built on the host, and mounted read-only.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import PurePath
from typing import TYPE_CHECKING

from harness.envs.environment import Python
from harness.errors import Skipped, Unbuildable
from harness.model.case.definition import Cell
from harness.model.case.pythons import is_path
from harness.model.results.lock import Target
from harness.model.results.runner import DOCKER
from harness.runners import gdb
from harness.runners.base import Check, Job, Running, Say, Sink
from harness.runners.docker.paths import in_container
from harness.store.core import Store
from harness.system import machine
from harness.system.once import Once
from harness.system.packages import SystemPackage

if TYPE_CHECKING:
    from harness.runners.docker.daemon import Daemon
    from harness.runners.docker.images import Image


def _image_name(cell: Cell) -> str:
    return cell.axes.get("image") or os.environ.get("REPRO_DEFAULT_IMAGE") or "debian:stable-slim"


class Docker:
    """Runs a cell in a container.

    `get_python` gives an interpreter by version and target, to ask an image for its glibc.
    """

    traits = DOCKER
    sandboxed = True

    def __init__(self, store: Store, get_python: Callable[[str, Target], Python]) -> None:
        self._store = store
        self._get_python = get_python
        self._daemons: Once[Daemon] = Once()
        self._glibcs: Once[str] = Once()

    @property
    def _daemon(self) -> Daemon:
        from harness.runners.docker.daemon import Daemon

        return self._daemons.get("daemon", lambda: Daemon(self._store))

    def takes(self, cell: Cell) -> bool:
        needs_linux = cell.axes["platform"] == "linux"
        host_is_linux = machine.PLATFORM == "linux"
        return "image" in cell.axes or (needs_linux and not host_is_linux)

    def target(self, cell: Cell, say: Say) -> Target:
        platform = cell.axes["platform"]
        if platform != "linux":
            raise Skipped(f"an image holds Linux, and this cell is for {platform}; set image: null")
        if is_path(cell.axes["python"]):
            problem = "an interpreter of this machine cannot run in an image"
            raise Unbuildable(f"{problem}. Name a version instead")
        image = self._image(cell, say)
        needs_gpu = cell.axes.get("cuda", "cpu") != "cpu"
        # Docker Desktop passes GPUs on with no toolkit.
        if needs_gpu and machine.PLATFORM == "linux" and not self._daemon.passes_gpus:
            problem = "Docker cannot pass a GPU to a container here"
            raise Skipped(f"{problem}; install the NVIDIA Container Toolkit")
        glibc = self._glibcs.get(image.id, lambda: self._glibc(cell, image))
        return Target("linux", image.cpu, glibc)

    def fingerprint(self, cell: Cell) -> str:
        return self._image(cell).id

    def spell(self, path: PurePath) -> str:
        return in_container(path)

    def start(self, job: Job, output: Sink) -> Running:
        job.await_turn()
        return self._daemon.start(job, self._image(job.cell), output)

    def missing_debugger(self) -> str | None:
        if machine.PLATFORM != "linux":
            return "add gdb to the case's `system_packages`, and run it in `repro shell`"
        return gdb.why_missing()

    def check(self) -> Check:
        try:
            self._daemon.connect()
        except Skipped as error:
            return Check("docker", problem=str(error))
        return Check("docker", problem=None)

    def missing_packages(self) -> list[SystemPackage]:
        return []  # an Engine is a service, which is for the user to choose and set up

    def _image(self, cell: Cell, say: Say = lambda _: None) -> Image:
        return self._daemon.images.get(_image_name(cell), cell.case.system_packages, say)

    def _glibc(self, cell: Cell, image: Image) -> str:
        key = image.id.removeprefix("sha256:")
        if known := self._store.recall("glibc", key, str):
            return known
        python = self._get_python(cell.axes["python"], Target("linux", image.cpu))
        glibc = self._daemon.glibc(image, _image_name(cell), python)
        self._store.remember("glibc", key, glibc)
        return glibc
