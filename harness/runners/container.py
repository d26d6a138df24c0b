"""A warden that runs as the first process of a container.

The container's stdin is our end of the attach socket. When the harness dies, the socket closes, the warden ends, and
the Engine removes the container.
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
from docker.errors import DockerException
from docker.utils.socket import STDERR, SocketError, frames_iter
from requests import RequestException

from harness.runners.base import MOST_PROCESSES, Ending, Sink
from harness.runners.images import client
from harness.system.watch import Sample, sample_tree

GONE = (DockerException, RequestException, SocketError, OSError)


class Container:
    def __init__(self, settings: dict[str, Any], output: Sink, *, terminal: bool = False) -> None:
        self._api = client()
        self._began = time.time()
        self._has_cap = bool(settings["host_config"].get("Memory"))
        self._tty = settings.get("tty", False)
        self._said = b""
        self._pid: int | None = None
        self._ended = threading.Event()
        self._cleanup = ExitStack()
        self._id = self._api.create_container(
            **settings, stdin_open=True, detach=False, use_config_proxy=False
        )["Id"]
        try:
            self._stream: Any = self._api.attach_socket(
                self._id, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            )
            self._socket = getattr(self._stream, "_sock", self._stream)
            self._socket.settimeout(None)
            self._api.start(self._id)
        except BaseException:
            self._remove()
            raise
        threading.Thread(target=self._read, args=(output, terminal), daemon=True).start()
        if terminal:
            self._take_terminal()

    def _read(self, output: Sink, terminal: bool) -> None:
        with suppress(*GONE, ValueError):
            for stream, data in frames_iter(self._stream, self._tty):
                if stream != STDERR:
                    output(data)
                elif terminal:
                    os.write(2, data)
                else:
                    self._said = (self._said + data)[-4096:]
        self._ended.set()

    def _take_terminal(self) -> None:
        if self._tty and sys.platform != "win32":
            import termios
            import tty

            self._cleanup.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
            tty.setraw(0)
            with suppress(*GONE):
                self._api.resize(
                    self._id, os.get_terminal_size().lines, os.get_terminal_size().columns
                )

        def forward() -> None:
            with suppress(OSError):
                while data := os.read(0, 4096):
                    self._socket.sendall(data)
                self._socket.shutdown(socket.SHUT_WR)

        threading.Thread(target=forward, daemon=True).start()

    def wait(self, seconds: float | None) -> bool:
        return self._ended.wait(seconds)

    def _visible_pid(self) -> int:
        """The warden's process on this machine; 0 where the Engine runs in a virtual machine."""
        with suppress(*GONE, psutil.Error):
            pid = int(self._api.inspect_container(self._id)["State"]["Pid"])
            if pid and any(word.endswith("warden.pyc") for word in psutil.Process(pid).cmdline()):
                return pid
        return 0

    def sample(self) -> Sample:
        self._pid = self._pid or self._visible_pid()
        if self._pid:
            return sample_tree(self._pid, MOST_PROCESSES)
        with suppress(*GONE, KeyError):
            figures = self._api.stats(self._id, stream=False, one_shot=True)
            memory = figures["memory_stats"]["stats"]
            return Sample(memory.get("anon", memory.get("rss", 0)))
        return Sample()

    def stop(self, *, dump: bool) -> None:
        with suppress(OSError):
            self._socket.sendall(b"s" if dump else b"k")
        if not self.wait(5):
            self._remove()

    def _remove(self) -> None:
        with suppress(*GONE):
            self._api.remove_container(self._id, force=True, v=True)
        with suppress(*GONE):
            self._api.wait(self._id, timeout=30, condition="removed")

    def finish(self) -> Ending:
        self._cleanup.close()
        self._remove()
        self._stream.close()
        self._socket.close()
        starved = False
        with suppress(*GONE):
            span = {"since": f"{self._began:.6f}", "until": f"{time.time():.6f}"}
            wanted = {"container": self._id, "event": "oom"}
            starved = self._has_cap and any(self._api.events(**span, filters=wanted, decode=True))
        return Ending(out_of_memory=starved, diagnostics=self._said.decode("utf-8", "replace"))
