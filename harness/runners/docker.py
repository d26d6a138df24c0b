"""Cells with an `image`, and Linux cells on other hosts. The environment is built on the host and mounted read-only."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from harness.envs.supplies import Supplies
from harness.errors import Skipped, Unbuildable
from harness.model.case import Cell
from harness.model.lock import Target
from harness.model.pythons import is_path, minor_of
from harness.model.sizes import MB
from harness.runners import images, launch
from harness.runners.base import MOST_PROCESSES, Job, Running, Say, Sink
from harness.runners.process import has_terminal
from harness.system import machine
from harness.system.once import Once

_GLIBC = "import os; print(os.confstr('CS_GNU_LIBC_VERSION').split()[1])"
Mounts = Iterable[tuple[Path, Path]]


def default_image() -> str:
    return os.environ.get("REPRO_DEFAULT_IMAGE") or "debian:stable-slim"


def _spell(path: PurePath) -> str:
    """A container has a path of the host at the same place, but for a Windows drive."""
    return "/" + path.as_posix().replace(":", "", 1) if path.drive else path.as_posix()


class Docker:
    name = "docker"
    sandboxed = True

    def __init__(self, supplies: Supplies) -> None:
        self._supplies = supplies
        self._images = images.Images(supplies.store)
        self._glibcs: Once[str] = Once()

    def _image(self, cell: Cell, say: Say = lambda _: None) -> images.Image:
        return self._images.get(
            cell.axes.get("image") or default_image(), cell.case.system_packages, say
        )

    def target(self, cell: Cell, say: Say) -> Target:
        if cell.axes["platform"] != "linux":
            raise Skipped(
                f"an image holds Linux, and this cell is for {cell.axes['platform']}; set image: null"
            )
        if is_path(cell.axes["python"]):
            raise Unbuildable(
                "an interpreter of this machine cannot run in an image. Name a version instead"
            )
        image = self._image(cell, say)
        if (
            cell.axes.get("cuda", "cpu") != "cpu"
            and machine.PLATFORM == "linux"
            and not self._passes_gpus
        ):
            raise Skipped(
                "Docker cannot pass a GPU to a container here; install the NVIDIA Container Toolkit"
            )
        return Target(
            "linux", image.cpu, self._glibcs.get(image.id, lambda: self._glibc(cell, image))
        )

    def kind(self, cell: Cell) -> str:
        return self._image(cell).id

    @cached_property
    def _engine(self) -> dict[str, Any]:
        """Facts about the Engine. Asking also removes containers that a harness was killed before starting."""
        from harness.runners.container import GONE

        api, sessions = images.client(), self._supplies.store.root / "sessions"
        for container in api.containers(all=True, filters={"label": images.LABEL}):
            session = Path(container["Labels"][images.LABEL])
            if session.parent == sessions and not session.exists():
                with suppress(*GONE):
                    api.remove_container(container["Id"], force=True)
        facts: dict[str, Any] = api.info()
        return facts

    @property
    def _passes_gpus(self) -> bool:
        return "nvidia" in self._engine.get("Runtimes", {}) or bool(
            shutil.which("nvidia-container-runtime-hook")
        )

    def _glibc(self, cell: Cell, image: images.Image) -> str:
        """Asked of the cell's own interpreter, since an image need not have a shell."""
        from harness.runners.container import GONE, Container

        store, interpreters, target = (
            self._supplies.store,
            self._supplies.interpreters,
            Target("linux", image.cpu),
        )
        key = image.id.partition(":")[2]
        if known := store.recall("glibc", key, str):
            return known
        python = interpreters.install(interpreters.choose(cell.axes["python"], target), target)
        words, said = [_spell(python.program), "-I", "-S", "-c", _GLIBC], bytearray()
        try:
            container = Container(
                self._settings(image, words, (), [(python.home, python.home)]), said.extend
            )
            container.wait(120)
            why = container.finish().diagnostics
        except GONE as error:
            why = images.explanation(error)
        if "bind source path does not exist" in why or "ounts denied" in why:
            raise Skipped(
                f"the Docker Engine cannot see {store.root}; use a local Engine, and share that folder with it"
            )
        if not said.startswith(b"2."):
            name = cell.axes.get("image") or default_image()
            why = (
                "it has no glibc"
                if "no such file" in why.lower() and "mount" not in why
                else " ".join(why.split())
            )
            raise Skipped(
                f"Python cannot start in the image {name} ({why}); use one with glibc 2.17 or later"
            )
        glibc = minor_of(said.decode().strip())
        store.remember("glibc", key, glibc)
        return glibc

    def _settings(
        self,
        image: images.Image,
        words: Sequence[str],
        writable: Mounts,
        readable: Mounts,
        **terms: Any,
    ) -> dict[str, Any]:
        from docker.types import Mount

        label = {images.LABEL: str(self._supplies.store.session)}
        is_rootless = any(
            "rootless" in option for option in self._engine.get("SecurityOptions") or ()
        )
        mounts = [
            Mount(_spell(inside), str(outside), "bind", read_only=fixed)
            for fixed, pairs in ((False, writable), (True, readable))
            for outside, inside in pairs
        ]
        host_config = images.client().create_host_config(
            **{"network_mode": "none", **terms},
            mounts=mounts,
            auto_remove=True,
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            shm_size=int(self._engine["MemTotal"]) // 2,
            pids_limit=8 * MOST_PROCESSES,
            log_config={"type": "none"},
        )
        user = f"{os.getuid()}:{os.getgid()}" if hasattr(os, "getuid") and not is_rootless else "0"
        return {
            "image": image.id,
            "entrypoint": list(words[:1]),
            "command": list(words[1:]),
            "environment": {"LANG": "C.UTF-8", "NVIDIA_VISIBLE_DEVICES": "void"},
            "user": user,
            "labels": label,
            "healthcheck": {"test": ["NONE"]},
            "host_config": host_config,
        }

    def start(self, job: Job, output: Sink) -> Running:
        from docker.types import DeviceRequest

        from harness.runners.container import GONE, Container

        image, case, python = self._image(job.cell), job.cell.case, job.env.python
        view = launch.View(launch.PRIVATE, PurePosixPath("/tmp"), _spell)
        writable, readable = launch.mounts(job)
        if (
            job.env.is_foreign
        ):  # it is no virtual environment, so its packages take the place of the interpreter's
            readable.append((job.env.site, python.library / "site-packages"))
        path = image.variables.get("PATH", launch.SYSTEM_PATH)
        variables = {
            name: value for name, value in image.variables.items() if not name.startswith("PYTHON")
        }
        variables |= launch.variables(job, view, path, isolated=True)
        command = launch.command(job, view, _spell(python.program) if job.env.is_foreign else None)
        terms: dict[str, Any] = {"network_mode": "bridge"} if case.network else {}
        if (
            case.memory
        ):  # the harness enforces the cap itself, as on every runner; this one is the backstop
            terms |= dict.fromkeys(
                ("mem_limit", "memswap_limit"), int(case.memory * 1.25) + 64 * MB
            )
        if job.gpu:
            terms["device_requests"] = [
                DeviceRequest(device_ids=[job.gpu.uuid], capabilities=[["gpu"]])
            ]
        words = launch.warden(job, view, _spell(python.program), command, variables)
        try:
            settings = self._settings(image, words, writable, readable, **terms)
            settings |= {"working_dir": view.place("work"), "tty": has_terminal(job)}
            if job.gpu:
                settings["environment"]["NVIDIA_VISIBLE_DEVICES"] = job.gpu.uuid
            return Container(settings, output, terminal=job.terminal)
        except GONE as error:
            raise Unbuildable(
                f"the container cannot start: {images.explanation(error)}", transient=True
            ) from None
