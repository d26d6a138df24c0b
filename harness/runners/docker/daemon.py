"""The Docker Engine as one harness uses it: its facts, its images, and locked-down containers."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from docker.types import DeviceRequest, Mount

from harness.envs.environment import Python
from harness.errors import Skipped, Unbuildable
from harness.model.case.pythons import minor_of
from harness.model.text.sizes import MB
from harness.runners import gdb, launch, warden
from harness.runners.base import MOST_PROCESSES, Job, Sink
from harness.runners.docker.client import FAILURES, Clients, Json, explanation
from harness.runners.docker.container import Container
from harness.runners.docker.images import Image, Images
from harness.runners.docker.paths import in_container
from harness.runners.process import has_terminal
from harness.store.core import Store
from harness.system.caps import caps_of

LABEL = "repro-harness.session"
Mounts = Iterable[tuple[Path, PurePath]]
_PRINT_GLIBC = "import os; print(os.confstr('CS_GNU_LIBC_VERSION').split()[1])"
_STORE_NOT_VISIBLE = ("bind source path does not exist", "mounts denied")
_LENT_GDB = Path("/debugger")
_THREADS_PER_PROCESS = 8  # the Engine's limit on processes counts threads too


def _bind(mounts: Mounts, *, read_only: bool) -> list[Mount]:
    return [
        Mount(in_container(inside), str(outside), "bind", read_only=read_only)
        for outside, inside in mounts
    ]


def _allowances(job: Job) -> Json:
    """What the case asks for beyond a locked-down container."""
    case = job.cell.case
    allowances: Json = {}
    if case.network:
        allowances["network_mode"] = "bridge"
    if cap := caps_of(case).memory:
        # The harness enforces the cap itself, as on every runner. This one is the backstop.
        backstop = int(cap * 1.25) + 64 * MB
        allowances["mem_limit"] = backstop
        allowances["memswap_limit"] = backstop
    if job.gpu:
        request = DeviceRequest(device_ids=[job.gpu.uuid], capabilities=[["gpu"]])
        allowances["device_requests"] = [request]
    return allowances


def _warden(job: Job, image: Image) -> list[str]:
    view = launch.View(launch.PRIVATE, launch.PRIVATE_TMP, in_container)
    python = in_container(job.env.python.program)
    variables = {
        name: value for name, value in image.variables.items() if not name.startswith("PYTHON")
    }
    system_path = image.variables.get("PATH", launch.SYSTEM_PATH)
    variables |= launch.variables(job, view, system_path, isolated=True)
    # A foreign environment has no interpreter of its own.
    command = launch.command(job, view, python if job.env.is_foreign else None)
    return warden.unix_warden(job, view, python, command, variables)


class Daemon:
    """The Docker Engine, and what it can do."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._client = Clients()
        self.images = Images(store, self._client)

    def connect(self) -> None:
        """Connects to the Engine. Raises Skipped if none answers."""
        self._client()

    @property
    def passes_gpus(self) -> bool:
        has_runtime = "nvidia" in self._info.get("Runtimes", {})
        return has_runtime or bool(shutil.which("nvidia-container-runtime-hook"))

    def start(self, job: Job, image: Image, output: Sink) -> Container:
        readable = launch.readable_mounts(job)
        if job.env.is_foreign:  # no virtual environment, so its packages replace the interpreter's
            readable.append((job.env.site, job.env.python.library / "site-packages"))
        writable = launch.writable_mounts(job)
        command = _warden(job, image)
        if job.mode.debugger:
            readable.append((gdb.HOME, _LENT_GDB))
            command = gdb.under_lent_gdb(job, command, _LENT_GDB)
        try:
            settings = self._settings(image, command, writable, readable, **_allowances(job))
            settings["working_dir"] = str(launch.PRIVATE / "work")
            settings["tty"] = has_terminal(job)
            if job.gpu:
                settings["environment"]["NVIDIA_VISIBLE_DEVICES"] = job.gpu.uuid
            if job.mode.debugger:  # for gdb's own Python; the warden's ignores it
                settings["environment"]["PYTHONHOME"] = str(_LENT_GDB)
            return Container(self._client(), settings, output, terminal=job.terminal)
        except FAILURES as error:
            reason = f"the container cannot start: {explanation(error)}"
            raise Unbuildable(reason, transient=True) from None

    def glibc(self, image: Image, name: str, python: Python) -> str:
        """Asked of an interpreter, since an image need not have a shell."""
        command = [in_container(python.program), "-I", "-S", "-c", _PRINT_GLIBC]
        said = bytearray()
        try:
            settings = self._settings(image, command, (), [(python.home, python.home)])
            container = Container(self._client(), settings, said.extend)
            container.wait(120)
            why = container.finish().diagnostics
        except FAILURES as error:
            why = explanation(error)
        if said.startswith(b"2."):
            return minor_of(said.decode().strip())
        if any(sign in why.lower() for sign in _STORE_NOT_VISIBLE):
            fix = "use a local Engine, and share that folder with it"
            raise Skipped(f"the Docker Engine cannot see {self._store.root}; {fix}")
        if "no such file" in why.lower() and "mount" not in why:  # the file is glibc's loader
            why = "it has no glibc"
        problem = f"Python cannot start in the image {name} ({' '.join(why.split())})"
        raise Skipped(f"{problem}; use one with glibc 2.17 or later")

    @cached_property
    def _info(self) -> Json:
        self._remove_orphans()
        return dict(self._client().info())

    def _remove_orphans(self) -> None:
        """Removes the containers that a harness was killed before starting."""
        sessions = self._store.session.parent
        for container in self._client().containers(all=True, filters={"label": LABEL}):
            session = Path(container["Labels"][LABEL])
            if session.parent == sessions and not session.exists():
                with suppress(*FAILURES):
                    self._client().remove_container(container["Id"], force=True)

    @property
    def _user(self) -> str:
        """The one who owns the mounted folders. A rootless Engine maps us to its root."""
        options = self._info.get("SecurityOptions") or ()
        is_rootless = any("rootless" in option for option in options)
        if is_rootless or not hasattr(os, "getuid"):
            return "0"
        return f"{os.getuid()}:{os.getgid()}"

    def _settings(
        self,
        image: Image,
        command: Sequence[str],
        writable: Mounts,
        readable: Mounts,
        network_mode: str = "none",
        **allowances: Any,
    ) -> Json:
        host_config = self._client().create_host_config(
            mounts=_bind(writable, read_only=False) + _bind(readable, read_only=True),
            network_mode=network_mode,
            auto_remove=True,
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            shm_size=int(self._info["MemTotal"]) // 2,  # as on a host; data loaders need it
            pids_limit=_THREADS_PER_PROCESS * MOST_PROCESSES,
            log_config={"type": "none"},
            **allowances,
        )
        program, *arguments = command
        return {
            "image": image.id,
            "entrypoint": [program],
            "command": arguments,
            "environment": {"LANG": "C.UTF-8", "NVIDIA_VISIBLE_DEVICES": "void"},
            "user": self._user,
            "labels": {LABEL: str(self._store.session)},
            "healthcheck": {"test": ["NONE"]},
            "host_config": host_config,
        }
