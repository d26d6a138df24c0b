"""A warden that runs as the first process of a container.

The container's stdin is our end of the attach socket. When the harness dies, the socket closes,
the warden ends, and the Engine removes the container.
"""

from __future__ import annotations

import os
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any

import psutil
from docker.utils.socket import STDERR, frames_iter

from harness.runners import warden
from harness.runners.base import MOST_PROCESSES, Ending, Sink
from harness.runners.docker.client import FAILURES, Json
from harness.runners.process import Tail
from harness.system.process_tree import Sample, sample_tree
from harness.system.tools import log_command

_ALL_STREAMS = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
_STOP_SECONDS = 5


class Container:
    """One attempt, running in a container."""

    def __init__(self, api: Any, settings: Json, output: Sink, *, terminal: bool = False) -> None:
        self._api = api
        self._began = time.time()
        self._has_memory_cap = bool(settings["host_config"].get("Memory"))
        self._has_tty = settings.get("tty", False)
        self._diagnostics = Tail()
        self._pid: int | None = None
        self._ended = threading.Event()
        self._restore_terminal = ExitStack()
        log_command([*settings["entrypoint"], *settings["command"]], "in a new container: ")
        created = api.create_container(
            **settings, stdin_open=True, detach=False, use_config_proxy=False
        )
        self._id = created["Id"]
        try:
            self._stream = api.attach_socket(self._id, _ALL_STREAMS)
            # The SDK gives a socket on some transports, and a reader around one on others.
            self._socket = getattr(self._stream, "_sock", self._stream)
            self._socket.settimeout(None)
            api.start(self._id)
        except BaseException:
            self._remove()
            raise
        threading.Thread(target=self._read, args=(output, terminal), daemon=True).start()
        if terminal:
            self._make_terminal_raw()
            threading.Thread(target=self._forward_stdin, daemon=True).start()

    def _read(self, output: Sink, terminal: bool) -> None:
        with suppress(*FAILURES, ValueError):
            for stream, data in frames_iter(self._stream, self._has_tty):
                if stream != STDERR:
                    output(data)
                elif terminal:
                    os.write(2, data)
                else:
                    self._diagnostics.add(data)
        self._ended.set()

    def _make_terminal_raw(self) -> None:
        if self._has_tty and sys.platform != "win32":
            import termios
            import tty

            before = termios.tcgetattr(0)
            self._restore_terminal.callback(termios.tcsetattr, 0, termios.TCSADRAIN, before)
            tty.setraw(0)
            with suppress(*FAILURES):
                size = os.get_terminal_size()
                self._api.resize(self._id, size.lines, size.columns)

    def _forward_stdin(self) -> None:
        with suppress(OSError):
            while data := os.read(0, 4096):
                self._socket.sendall(data)
            self._socket.shutdown(socket.SHUT_WR)

    def wait(self, seconds: float | None) -> bool:
        return self._ended.wait(seconds)

    def _visible_pid(self) -> int | None:
        """The warden's process on this machine. None where the Engine is in a virtual machine."""
        with suppress(*FAILURES, psutil.Error):
            pid = int(self._api.inspect_container(self._id)["State"]["Pid"])
            if pid and any(word.endswith("warden.pyc") for word in psutil.Process(pid).cmdline()):
                return pid
        return None

    def sample(self) -> Sample:
        self._pid = self._pid or self._visible_pid()
        if self._pid:
            return sample_tree(self._pid, most=MOST_PROCESSES, scaffolding=warden.SCAFFOLDING)
        with suppress(*FAILURES, KeyError):
            figures = self._api.stats(self._id, stream=False, one_shot=True)
            memory = figures["memory_stats"]["stats"]
            return Sample(memory.get("anon", memory.get("rss", 0)))  # cgroup v2, and v1
        return Sample()

    def stop(self, *, dump: bool) -> None:
        with suppress(OSError):
            self._socket.sendall(warden.DUMP_AND_KILL if dump else warden.KILL)
        if not self.wait(_STOP_SECONDS):
            self._remove()

    def _remove(self) -> None:
        with suppress(*FAILURES):
            self._api.remove_container(self._id, force=True, v=True)
        with suppress(*FAILURES):
            self._api.wait(self._id, timeout=30, condition="removed")

    def finish(self) -> Ending:
        self._restore_terminal.close()
        self._remove()
        self._stream.close()
        self._socket.close()
        return Ending(out_of_memory=self._met_its_cap(), diagnostics=self._diagnostics.text)

    def _met_its_cap(self) -> bool:
        """The container is gone by now, so only the Engine's events can tell."""
        if not self._has_memory_cap:
            return False
        with suppress(*FAILURES):
            events = self._api.events(
                since=f"{self._began:.6f}",
                until=f"{time.time():.6f}",
                filters={"container": self._id, "event": "oom"},
                decode=True,
            )
            return any(events)
        return False
