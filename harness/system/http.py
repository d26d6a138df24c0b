"""HTTP. Every failure here is a fault of the network, and never a fact about a cell.

requests is slow to load and a run with a warm store needs none of it, so it is imported late.
"""

from __future__ import annotations

import os
import re
import shutil
import threading
import urllib.parse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from harness.errors import Unbuildable, WrongHash
from harness.model.text.redaction import redact
from harness.system import cancellation
from harness.system.files import sha256_of
from harness.system.settings.merged import Access

if TYPE_CHECKING:
    import requests

T = TypeVar("T")
Progress = Callable[[int, int], None]  # bytes done, and bytes in all or 0
_DEFAULT_TIMEOUT = 30
_CHUNK_BYTES = 2**18


def timeout_seconds() -> int:
    """uv's own setting, which it reads as `30` or `30s`."""
    found = re.fullmatch(r"(?P<seconds>[0-9]+)s?", os.environ.get("UV_HTTP_TIMEOUT", ""))
    if found:
        return int(found["seconds"]) or _DEFAULT_TIMEOUT
    return _DEFAULT_TIMEOUT


def local_path(url: str) -> Path | None:
    """The file that a `file:` address names."""
    parts = urllib.parse.urlsplit(url)
    if parts.scheme != "file":
        return None
    from urllib.request import url2pathname

    return Path(url2pathname(parts.path))


def _fault(url: str, what: object) -> Unbuildable:
    reason = f"cannot fetch {url}: {what}. Check the network, and run again."
    return Unbuildable(redact(reason), transient=True)


class Http:
    """A client with the user's certificates and proxy. Any thread may use it."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._per_thread = threading.local()

    def new_session(self, *, retries: bool) -> requests.Session:
        from harness.system.http_session import Session

        return Session(self._access, retries=retries)

    def session(self) -> requests.Session:
        """The calling thread's own session, which retries."""
        if not hasattr(self._per_thread, "session"):
            self._per_thread.session = self.new_session(retries=True)
        session: requests.Session = self._per_thread.session
        return session

    def get(self, url: str, headers: Mapping[str, str]) -> requests.Response:
        """Any whole answer but "try again later", which becomes a transient fault."""

        def load(response: requests.Response) -> requests.Response:
            _ = response.content  # reading the body is what can fail
            return response

        return self._transfer(url, headers, load)

    def download(
        self, url: str, path: Path, sha256: str | None, progress: Progress | None = None
    ) -> str:
        """Saves a file, checks it if a hash is given, and returns its hash."""

        def save(response: requests.Response) -> None:
            if response.status_code != 200:
                raise _fault(url, f"HTTP {response.status_code}")
            size = int(response.headers.get("Content-Length") or 0)
            with path.open("wb") as file:
                while chunk := response.raw.read(_CHUNK_BYTES):
                    cancellation.check()
                    file.write(chunk)
                    if progress:
                        progress(file.tell(), size)

        if source := local_path(url):
            try:
                shutil.copyfile(source, path)
            except FileNotFoundError as error:
                raise _fault(url, error.strerror) from None
        else:
            self._transfer(url, {"Accept-Encoding": "identity"}, save)
        found = sha256_of(path)
        if sha256 and found != sha256:
            fix = "Check the file and its sha256."
            raise WrongHash(f"{redact(url)} has the hash {found}, not {sha256}. {fix}")
        return found

    def _transfer(
        self, url: str, headers: Mapping[str, str], read: Callable[[requests.Response], T]
    ) -> T:
        import urllib3

        from harness.system.http_session import retry_transfer

        def once() -> T:
            with self._open(url, headers) as response:
                return read(response)

        try:
            return retry_transfer(once)
        except urllib3.exceptions.MaxRetryError:
            raise _fault(url, "the download was cut short") from None

    def _open(self, url: str, headers: Mapping[str, str]) -> requests.Response:
        import requests

        from harness.system.http_session import RETRY, describe_failure

        cancellation.check()
        try:
            response = self.session().get(
                url, headers=headers, timeout=timeout_seconds(), stream=True
            )
        except requests.RequestException as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                fix = "Set SSL_CERT_FILE to a file with the authority that signed it."
                reason = f"the certificate of {url} is not trusted. {fix}"
                raise Unbuildable(redact(reason), transient=True) from None
            raise _fault(url, describe_failure(error)) from None
        if response.status_code in RETRY.status_forcelist:
            response.close()
            raise _fault(url, f"HTTP {response.status_code}")
        return response
