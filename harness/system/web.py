"""HTTP, with retries. Every failure here is a fault of the network, and never a fact about a cell."""

from __future__ import annotations

import hashlib
import os
import re
import threading
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import Unbuildable, WrongHash
from harness.model.redaction import redact
from harness.system import stopping
from harness.system.settings import read_access

if TYPE_CHECKING:
    import requests

TRIES = 4
_BUSY = (408, 425, 429, 500, 502, 503, 504)
_local = threading.local()
Progress = Callable[[int, int], None]


def patience() -> float:
    found = re.fullmatch(r"([0-9]+)s?", os.environ.get("UV_HTTP_TIMEOUT", ""))
    return int(found[1]) if found and int(found[1]) else 30


def session() -> requests.Session:
    from harness.system.connection import Session

    if not hasattr(_local, "session"):
        _local.session = Session(read_access())
    found: requests.Session = _local.session
    return found


def local_path(url: str) -> Path | None:
    if (parts := urllib.parse.urlsplit(url)).scheme != "file":
        return None
    from urllib.request import url2pathname

    return Path(url2pathname(parts.path))


def _fault(url: str, what: object) -> Unbuildable:
    return Unbuildable(
        redact(f"cannot fetch {url}: {what}. Check the network, and run again."), transient=True
    )


def get(
    url: str, headers: Mapping[str, str] | None = None, *, stream: bool = False, tries: int = TRIES
) -> requests.Response:
    """Any answer but "try again later", which is tried again and then raised as a transient fault."""
    import requests

    problem, pause = "", 0.0
    for number in range(tries):
        stopping.sleep(pause)
        pause = 0.3 * 2**number
        try:
            response = session().get(url, headers=headers, timeout=patience(), stream=stream)
        except requests.RequestException as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                cure = "Set SSL_CERT_FILE to a file with the authority that signed it."
                raise Unbuildable(
                    redact(f"the certificate of {url} is not trusted. {cure}"), transient=True
                ) from None
            problem = (
                "no answer in time" if isinstance(error, requests.Timeout) else type(error).__name__
            )
            continue
        if response.status_code not in _BUSY:
            return response
        response.close()
        problem = f"HTTP {response.status_code}"
        if (asked := response.headers.get("Retry-After", "")).isdigit():
            pause = min(int(asked), 30)
    raise _fault(url, problem)


def _chunks(url: str) -> Iterator[tuple[bytes, int]]:
    if path := local_path(url):
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                yield chunk, path.stat().st_size
        return
    with get(url, {"Accept-Encoding": "identity"}, stream=True) as response:
        if response.status_code != 200:
            raise _fault(url, f"HTTP {response.status_code}")
        while chunk := response.raw.read(2**18):
            yield chunk, int(response.headers.get("Content-Length") or 0)


def download(url: str, path: Path, sha256: str | None, progress: Progress | None = None) -> str:
    """Saves a file, checks it if a hash is given, and returns its hash."""
    import urllib3

    for _ in range(TRIES):
        hasher = hashlib.sha256()
        try:
            with path.open("wb") as file:
                for chunk, size in _chunks(url):
                    stopping.check()
                    file.write(chunk)
                    hasher.update(chunk)
                    if progress:
                        progress(file.tell(), size)
        except urllib3.exceptions.HTTPError:
            continue
        except FileNotFoundError as error:
            raise _fault(url, error.strerror) from None
        if sha256 and hasher.hexdigest() != sha256:
            found = f"{redact(url)} has the hash {hasher.hexdigest()}, not {sha256}"
            raise WrongHash(f"{found}. Check the file and its sha256.")
        return hasher.hexdigest()
    raise _fault(url, "the download was cut short")
