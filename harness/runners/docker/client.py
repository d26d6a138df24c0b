"""The connection to the Docker Engine."""

from __future__ import annotations

import threading
from typing import Any

import docker
import requests
from docker.errors import DockerException
from docker.utils.socket import SocketError

from harness.errors import Skipped
from harness.model.text.display import one_line

Json = dict[str, Any]
# What the SDK raises when the Engine, or a container, is not there or refuses.
FAILURES = (DockerException, requests.RequestException, SocketError, OSError)


def connect() -> Any:
    """The SDK's low-level client. Raises Skipped if no Engine answers."""
    try:
        return docker.from_env(timeout=120).api
    except DockerException as error:
        if "Permission denied" in str(error):
            why = "this user may not use the Docker Engine; join the docker group"
        else:
            why = "no Docker Engine answers; start Docker, or set DOCKER_HOST"
        raise Skipped(why) from None


def explanation(error: Exception) -> str:
    """The Engine's own words, without the request that the SDK puts around them."""
    return one_line(str(getattr(error, "explanation", None) or error))


class Clients:
    """One client for each thread."""

    def __init__(self) -> None:
        self._per_thread = threading.local()

    def __call__(self) -> Any:
        if not hasattr(self._per_thread, "client"):
            self._per_thread.client = connect()
        return self._per_thread.client
