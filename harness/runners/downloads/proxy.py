"""The HTTP proxy of one attempt. Werkzeug speaks HTTP, and trustme makes the certificates."""

from __future__ import annotations

import socket
import ssl
import threading
import urllib.parse
from collections.abc import Iterable
from functools import cache, lru_cache
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

import trustme
from werkzeug import Response
from werkzeug.exceptions import HTTPException
from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler
from werkzeug.wsgi import FileWrapper

from harness.errors import HarnessError, Refused
from harness.model.case.hosts import Host
from harness.runners.downloads.traffic import Traffic
from harness.store.recordings import Transfer

if TYPE_CHECKING:
    from _typeshed.wsgi import StartResponse, WSGIEnvironment

_CHUNK_BYTES = 2**18
_POLL_SECONDS = 0.02
_MOST_CONNECTIONS = 128
_START_OF_TLS = b"\x16"


@cache
def _authority() -> trustme.CA:
    """Its key never leaves this process, and only attempts are told to trust it."""
    return trustme.CA(organization_name="repro-harness")


def certificate() -> bytes:
    return _authority().cert_pem.bytes()


@lru_cache(_MOST_CONNECTIONS)
def _context_for(name: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _authority().issue_cert(name).configure_cert(context)
    return context


class Proxy(ThreadedWSGIServer):
    """Serves on a socket that listens already, from a thread of its own."""

    def __init__(self, listener: socket.socket, traffic: Traffic) -> None:
        super().__init__("127.0.0.1", 0, self._application, _Handler, fd=listener.fileno())
        self.traffic = traffic
        self._room = threading.Semaphore(_MOST_CONNECTIONS)
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Each connection takes a thread of the harness, which no cap of the attempt counts."""
        return self._room.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._room.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Whatever a script sends, it puts no traceback on the user's terminal."""

    def log(self, type: str, message: str, *args: Any) -> None:
        pass

    def _application(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        try:
            transfer = self.traffic.answer(environ["REQUEST_METHOD"], environ["repro.url"])
            response = _response(transfer, environ)
        except HTTPException as error:  # a range that the file does not have
            return error(environ, start)
        except HarnessError as fault:
            status = HTTPStatus.FORBIDDEN if isinstance(fault, Refused) else HTTPStatus.BAD_GATEWAY
            response = Response(f"repro-harness: {fault}\n", status)
        return response(environ, start)


def _response(transfer: Transfer, environ: WSGIEnvironment) -> Response:
    recorded = transfer.head.result()
    if transfer.whole.done() or (recorded.size is None and "HTTP_RANGE" in environ):
        recorded = transfer.whole.result()
    body = FileWrapper(transfer.open(), _CHUNK_BYTES)
    response = Response(body, recorded.status, list(recorded.headers), direct_passthrough=True)
    if recorded.size is not None:
        response.content_length = recorded.size
    if recorded.status == HTTPStatus.OK:
        response.make_conditional(environ, accept_ranges=True, complete_length=recorded.size)
        del response.headers["Date"]  # the server adds its own
    return response


class _Handler(WSGIRequestHandler):
    """Takes a client that asks for a tunnel, and one that the probe has sent here unawares."""

    server: Proxy
    _tunnel: Host | None = None

    def handle(self) -> None:
        if self.connection.recv(1, socket.MSG_PEEK) == _START_OF_TLS:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.sni_callback = self._choose_certificate
            self._begin_tls(context)
        super().handle()

    def _choose_certificate(self, connection: Any, name: str | None, _: object) -> None:
        if name and any(
            Host(name, host.port).is_among([host]) for host in self.server.traffic.hosts
        ):
            connection.context = _context_for(name)

    def do_CONNECT(self) -> None:
        host = Host.parse(self.path)
        if self._tunnel or not self.server.traffic.admits(host):
            self.send_error(HTTPStatus.FORBIDDEN, "Blocked by repro-harness")
            return
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        self._tunnel = host
        if self.connection.recv(1, socket.MSG_PEEK) == _START_OF_TLS:
            self._begin_tls(_context_for(host.name))
        self.close_connection = False

    def _begin_tls(self, context: ssl.SSLContext) -> None:
        self.request = context.wrap_socket(self.connection, server_side=True)
        self.setup()

    def finish(self) -> None:
        super().finish()
        self.connection.close()  # the server knows only the socket from before TLS

    def make_environ(self) -> WSGIEnvironment:
        """The address is built anew, with no password, and only the host that is checked."""
        if self.path.startswith("/"):
            scheme = "https" if isinstance(self.connection, ssl.SSLSocket) else "http"
            host, target = self._tunnel or Host.parse(self.headers["Host"] or ""), self.path
        else:
            parts = urllib.parse.urlsplit(self.path)
            scheme, host = parts.scheme, Host.of_url(self.path)
            target = urllib.parse.urlunsplit(("", "", parts.path or "/", parts.query, ""))
        return super().make_environ() | {"repro.url": host.url(scheme, target)}

    def log(self, type: str, message: str, *args: Any) -> None:
        pass
