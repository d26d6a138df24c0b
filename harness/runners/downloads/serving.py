"""Giving an attempt its proxy.

An isolated attempt has a loopback of its own, which the harness cannot reach. So its warden opens
the port there, and hands the listening socket out through a Unix socket, before the script starts.
"""

from __future__ import annotations

import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import msgspec
import yaml

from harness.errors import Skipped
from harness.record import Record, replace
from harness.runners.base import Gateway, Job
from harness.runners.downloads.proxy import Proxy, certificate
from harness.runners.downloads.traffic import Traffic
from harness.system.files import DATA_FOLDER

_PORT_INSIDE = 28573  # any that a script is unlikely to want
_CERTIFICATE = "probe/authority.pem"
_HANDOVER = "handover"  # the warden knows this name
_LOOPBACK = "localhost,127.0.0.1,::1"


class _Clients(Record, frozen=True, forbid_unknown_fields=True):
    """`data/downloads.yaml`."""

    certificates: list[str]
    variables: dict[str, str]


@cache
def _clients() -> _Clients:
    return msgspec.convert(yaml.safe_load((DATA_FOLDER / "downloads.yaml").read_bytes()), _Clients)


@contextmanager
def serving(job: Job, traffic: Traffic, *, is_isolated: bool) -> Iterator[Job]:
    """The job with a proxy, which serves until the block ends."""
    (job.folder / _CERTIFICATE).write_bytes(certificate())
    with ExitStack() as held:

        def serve(listener: socket.socket) -> None:
            held.callback(Proxy(listener, traffic).shutdown)

        if is_isolated:
            port = _PORT_INSIDE
            handover = _handed_over(job.folder / "probe", serve)
        else:
            with socket.create_server(("127.0.0.1", 0)) as listener:
                port = listener.getsockname()[1]
                serve(listener)
            handover = None
        gateway = Gateway(
            port=port,
            is_inside=is_isolated,
            hosts=tuple(traffic.hosts),
            variables=_variables(port, traffic),
            paths=dict.fromkeys(_clients().certificates, _CERTIFICATE),
            served=traffic.served,
        )
        with handover or ExitStack():
            yield replace(job, gateway=gateway)


def _variables(port: int, traffic: Traffic) -> dict[str, str]:
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{port}")
    if not any(host.is_loopback for host in traffic.hosts):  # a script may have its own server
        proxies["NO_PROXY"] = _LOOPBACK
    return proxies | _clients().variables


@contextmanager
def _handed_over(folder: Path, serve: Callable[[socket.socket], None]) -> Iterator[None]:
    if sys.platform != "linux":
        raise Skipped("a container's downloads are served only where the harness runs on Linux")

    def receive() -> None:
        with suppress(OSError), door.accept()[0] as warden:  # the first, so never the script
            (folder / _HANDOVER).unlink()
            for descriptor in socket.recv_fds(warden, 1, 1)[1]:
                with socket.socket(fileno=descriptor) as listener:
                    serve(listener)

    with socket.socket(socket.AF_UNIX) as door:
        # A socket's path has 107 bytes, which the store's own may exceed.
        place = os.open(folder, os.O_PATH)
        try:
            door.bind(f"/proc/self/fd/{place}/{_HANDOVER}")
        finally:
            os.close(place)
        door.listen(1)
        receiver = threading.Thread(target=receive, daemon=True)
        receiver.start()
        try:
            yield
        finally:
            with suppress(OSError):
                door.shutdown(socket.SHUT_RDWR)  # ends the wait for a warden that never came
            receiver.join()
