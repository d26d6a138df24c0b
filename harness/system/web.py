"""HTTP, with retries. Every failure here is a fault of the network, and never a fact about a cell."""

from __future__ import annotations

import hashlib
import os
import threading
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import Unbuildable
from harness.model.redaction import redact
from harness.system import stopping

if TYPE_CHECKING:
    import requests

TRIES = 4
_BUSY = (408, 425, 429, 500, 502, 503, 504)
_local = threading.local()
Progress = Callable[[int, int], None]


def patience() -> float:
    return float(os.environ.get("UV_HTTP_TIMEOUT", "30").removesuffix("s") or 30)


def session() -> requests.Session:
    import requests

    if not hasattr(_local, "session"):
        _local.session = requests.Session()
        _local.session.headers["User-Agent"] = "repro-harness"
        bundle = os.environ.get("SSL_CERT_FILE") or os.environ.get("PIP_CERT")
        _local.session.verify = bundle if bundle and os.path.exists(bundle) else True
    found: requests.Session = _local.session
    return found


def local_path(url: str) -> Path | None:
    parts = urllib.parse.urlsplit(url)
    return Path(urllib.request.url2pathname(parts.path)) if parts.scheme == "file" else None


def _fault(url: str, what: object) -> Unbuildable:
    return Unbuildable(redact(f"cannot fetch {url}: {what}. Check the network, and run again."), transient=True)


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
            problem = "no answer in time" if isinstance(error, requests.Timeout) else type(error).__name__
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
            raise Unbuildable(f"{found}. Check the file and its sha256.", transient=True)
        return hasher.hexdigest()
    raise _fault(url, "the download was cut short")
