"""Requests on a stranger's behalf: with the user's proxy and certificates, and no secret."""

from __future__ import annotations

import socket
import urllib.parse
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import requests

from harness.errors import Refused
from harness.model.case.hosts import Host, as_address, may_connect
from harness.system.http import Http, timeout_seconds
from harness.system.http_session import RETRY


def send(http: Http, method: str, url: str, allowed: Sequence[Host]) -> requests.Response:
    """Sends one request with no credentials, and follows no redirect. The body is left unread.

    Raises Refused if the host lies in a private network, and what requests raises.
    """
    host = Host.of_url(url)
    # Behind a proxy the connection shows only the proxy's address, so the name is looked up too.
    with suppress(socket.gaierror, UnicodeError):
        for *_, (address, *_) in socket.getaddrinfo(host.name, host.port):
            _check(host, str(address), allowed)

    session = http.new_session(retries=False)
    session.cert = None
    session.mount(f"{urllib.parse.urlsplit(url).scheme}://", _CheckingAdapter(host, allowed))
    # Left to itself, requests reads a redirect's whole body, to prepare the next request.
    session.get_redirect_target = lambda _: None  # type: ignore[method-assign,assignment]
    return session.request(
        method,
        url,
        auth=lambda request: request,  # or requests would add what `.netrc` holds
        headers={"Accept-Encoding": "identity"},
        allow_redirects=False,
        stream=True,
        timeout=timeout_seconds(),
    )


def _check(host: Host, text: str, allowed: Sequence[Host]) -> None:
    address = as_address(text.partition("%")[0])
    if address is None or not may_connect(host, address, allowed):
        problem = f"{host.label} leads to the private address {address}"
        raise Refused(f"{problem}. If that is yours, add --allow-download {Host(str(address))}")


class _CheckingAdapter(requests.adapters.HTTPAdapter):
    """Checks the address that it has connected to, since a name may resolve otherwise each time."""

    def __init__(self, host: Host, allowed: Sequence[Host]) -> None:
        super().__init__(max_retries=RETRY)
        self._host = host
        self._allowed = allowed

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        host, allowed = self._host, self._allowed

        class Checked(pool.ConnectionCls):  # type: ignore[misc]
            def _new_conn(self) -> socket.socket:
                connection: socket.socket = super()._new_conn()
                _check(host, connection.getpeername()[0], allowed)
                return connection

        if pool.proxy is None:
            pool.ConnectionCls = Checked
        return pool
