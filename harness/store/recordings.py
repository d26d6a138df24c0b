"""What scripts download. Each request is sent once, and every script gets that answer."""

from __future__ import annotations

import hashlib
import io
import os
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

from harness.errors import HarnessError, Unbuildable
from harness.model.case.hosts import Host
from harness.model.results.downloads import Recorded
from harness.model.results.lock import digest
from harness.record import Record, replace
from harness.store.core import Store
from harness.store.downloads import Downloads
from harness.system.cancellation import Cancellation
from harness.system.http import Http

if TYPE_CHECKING:
    import requests

_CHUNK_BYTES = 2**16
_POLL_SECONDS = 0.01
_EXPIRED = (400, 401, 403, 410)  # what a signed address gives once its time is over
# These describe one connection or one moment, and not the content.
_NOT_RECORDED = {"connection", "keep-alive", "transfer-encoding", "content-length", "trailer"}
_NOT_RECORDED |= {"date", "server", "age", "via", "alt-svc", "set-cookie", "accept-ranges"}

Request = tuple[str, str]  # its method and its address


class Permit(Record, frozen=True):
    """The terms on which an attempt may fetch."""

    hosts: Sequence[Host]
    charge: Callable[[int], None]  # is told of each piece's size, and raises Refused at the cap


class Transfer:
    """An answer that is in the store, or on its way. It can be read while it arrives."""

    def __init__(self, path: os.PathLike[str] | str) -> None:
        self.path = path
        self.head: Future[Recorded] = Future()  # with no hash yet
        self.whole: Future[Recorded] = Future()

    def open(self) -> io.FileIO:
        return _GrowingFile(self)


class _GrowingFile(io.FileIO):
    """A script would give up if it heard nothing until a large file was whole."""

    def __init__(self, transfer: Transfer) -> None:
        super().__init__(transfer.path)
        self._whole = transfer.whole

    def read(self, size: int | None = -1, /) -> bytes:
        while True:
            was_whole = self._whole.done()
            if data := super().read(size):
                return data
            if was_whole and self._whole.exception():
                raise ConnectionAbortedError("the download broke off")
            if was_whole:
                return b""
            time.sleep(_POLL_SECONDS)


class Recordings:
    """One engine's downloads. It never gives two answers to one request."""

    def __init__(self, store: Store, http: Http, files: Downloads) -> None:
        self._store = store
        self._http = http
        self._files = files
        self._transfers: dict[Request, Transfer] = {}
        self._guard = threading.Lock()
        self._cancellation = Cancellation()

    def close(self) -> None:
        self._cancellation.cancel()

    def replaying(self, recorded: Recorded | None) -> Transfer | None:
        """That very answer. None if its body has left the store."""
        if recorded is None:
            return None
        path = self._files.kept(recorded.sha256) if recorded.sha256 else os.devnull
        if path is None:
            return None
        transfer = Transfer(path)
        transfer.head.set_result(recorded)
        transfer.whole.set_result(recorded)
        return transfer

    def known(self, request: Request) -> Recorded | None:
        """The answer that a script would get, if all of it is in the store."""
        with self._guard:
            transfer = self._known(request)
        if transfer and transfer.whole.done() and not transfer.whole.exception():
            return transfer.whole.result()
        return None

    def _known(self, request: Request) -> Transfer | None:
        if request not in self._transfers:
            recorded = self._store.recall("downloads", digest(request), Recorded)
            if transfer := self.replaying(recorded):
                self._transfers[request] = transfer
        return self._transfers.get(request)

    def fetch(self, request: Request, permit: Permit) -> Transfer:
        with self._guard:
            if transfer := self._known(request):
                return transfer
            transfer = Transfer(self._store.session / f"download-{secrets.token_hex(8)}")
            self._transfers[request] = transfer
        threading.Thread(target=self._run, args=(request, permit, transfer), daemon=True).start()
        return transfer

    def _run(self, request: Request, permit: Permit, transfer: Transfer) -> None:
        try:
            with self._cancellation.applied():
                recorded = self._record(request, permit, transfer)
        except Exception as error:  # whatever it is, somebody waits for it
            del self._transfers[request]
            fault = error if isinstance(error, HarnessError) else _fault(request, _cause(error))
            for future in (transfer.head, transfer.whole):
                if not future.done():
                    future.set_exception(fault)
        else:
            self._store.remember("downloads", digest(request), recorded)
            if recorded.location:
                self._store.remember("redirects", digest(recorded.location), request)
            transfer.whole.set_result(recorded)

    def _record(self, request: Request, permit: Permit, transfer: Transfer) -> Recorded:
        with self._send(request, permit) as response, open(transfer.path, "wb", 0) as file:
            recorded = _head_of(request, response)
            if recorded.method == "HEAD" or recorded.location:
                transfer.head.set_result(recorded)
                return recorded
            permit.charge(recorded.size or 0)
            transfer.head.set_result(recorded)
            hasher = hashlib.sha256()
            for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                self._cancellation.sleep(0)
                permit.charge(0 if recorded.size else len(chunk))
                hasher.update(chunk)
                file.write(chunk)
            recorded = replace(recorded, size=file.tell(), sha256=hasher.hexdigest())
        self._files.adopt(transfer.path, hasher.hexdigest())
        return recorded

    def _send(self, request: Request, permit: Permit) -> requests.Response:
        """A recorded redirect may lead to an expired address. Then it is asked for anew."""
        from harness.system.guarded_http import send
        from harness.system.http_session import RETRY

        method, url = request
        response = send(self._http, method, url, permit.hosts)
        source = self._store.recall("redirects", digest(url), tuple[str, str])
        if source and response.status_code in _EXPIRED and _may_ask(source[1], permit):
            with send(self._http, *source, permit.hosts) as redirect:
                renewed = _head_of(source, redirect).location
            if renewed and renewed != url and _may_ask(renewed, permit):
                response.close()
                response = send(self._http, method, renewed, permit.hosts)
        if response.status_code in RETRY.status_forcelist:
            response.close()
            raise _fault(request, f"HTTP {response.status_code}")
        return response


def _may_ask(url: str, permit: Permit) -> bool:
    return Host.of_url(url).is_among(permit.hosts)


def _head_of(request: Request, response: requests.Response) -> Recorded:
    headers = [pair for pair in response.headers.items() if pair[0].lower() not in _NOT_RECORDED]
    length = response.headers.get("Content-Length", "")
    size = int(length) if length.isdecimal() else None
    recorded = Recorded(*request, response.status_code, tuple(headers), size)
    return replace(recorded, size=0) if recorded.location and request[0] == "GET" else recorded


def _cause(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted. Set SSL_CERT_FILE to a file with its authority"
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__


def _fault(request: Request, why: str) -> Unbuildable:
    return Unbuildable(f"cannot fetch {request[1].partition('?')[0]}: {why}", transient=True)
