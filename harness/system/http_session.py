"""An HTTP session that reaches an index on the same terms as uv does, and its rule for retries."""

from __future__ import annotations

import os
import ssl
import urllib.parse
from collections.abc import Callable
from typing import Any, TypeVar

import requests
import urllib3

from harness.system import cancellation
from harness.system.settings.merged import Access

T = TypeVar("T")
_LONGEST_PAUSE = 30


class _CancellableRetry(urllib3.Retry):
    """urllib3 pauses with time.sleep, which Ctrl-C cannot end in a worker thread."""

    def sleep(self, response: urllib3.BaseHTTPResponse | None = None) -> None:
        pause = self.get_backoff_time()
        if response is not None:
            pause = self.get_retry_after(response) or pause
        cancellation.sleep(min(pause, _LONGEST_PAUSE))


RETRY = _CancellableRetry(
    total=3,
    backoff_factor=0.35,
    status_forcelist=(408, 425, 429, 500, 502, 503, 504),
    raise_on_status=False,
)


def retry_transfer(transfer: Callable[[], T]) -> T:
    """Repeats a transfer whose body breaks off: a session retries only until it has the headers.

    Raises urllib3's MaxRetryError when RETRY allows no more.
    """
    retry = RETRY
    while True:
        try:
            return transfer()
        except (urllib3.exceptions.HTTPError, requests.RequestException) as error:
            retry = retry.increment("GET", error=error)
            retry.sleep()


def describe_failure(error: requests.RequestException) -> str:
    # Once its retries are used up, requests reports a silent server as a ConnectionError.
    cause = getattr(next(iter(error.args), None), "reason", None)
    was_silent = isinstance(cause, urllib3.exceptions.ReadTimeoutError)
    if was_silent or isinstance(error, requests.Timeout):
        return "no answer in time"
    return type(error).__name__


def _authorities(access: Access) -> str | None:
    """The file or folder of the certificate authorities that the user trusts."""
    places = []
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        places += access.variables.get(name, "").split(os.pathsep)[:1]
    if "UV_SYSTEM_CERTS" in access.variables:
        system = ssl.get_default_verify_paths()
        places += [system.cafile, system.capath]
    for place in places:
        if place and os.path.exists(place):
            return place
    return None


def _host_of(setting: str) -> str:
    """A trusted host may be written as an address."""
    return setting.rpartition("://")[2].rstrip("/").lower()


class Session(requests.Session):
    """A session with the user's certificates, trusted hosts and proxy."""

    def __init__(self, access: Access, *, retries: bool) -> None:
        super().__init__()
        self.headers["User-Agent"] = "repro-harness"
        self.cert = access.variables.get("SSL_CLIENT_CERT")
        self._authorities = _authorities(access)
        self._proxy = access.variables.get("HTTPS_PROXY")
        self._insecure_hosts = set(map(_host_of, access.insecure_hosts))
        if self._insecure_hosts:  # the user has asked for it
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        if retries:
            for scheme in ("http://", "https://"):
                self.mount(scheme, requests.adapters.HTTPAdapter(max_retries=RETRY))

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """Credentials in an address come before those of `.netrc`, which requests would prefer."""
        user, password = requests.utils.get_auth_from_url(str(request.url))
        if user or password:
            request.auth = requests.auth.HTTPBasicAuth(user.encode(), password.encode())
        return super().prepare_request(request)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Called again for each redirect, so that trusting one host says nothing of the next."""
        # A request cannot be interrupted, so it must end by itself at the deadline.
        if isinstance(timeout := options.get("timeout"), int | float):
            options["timeout"] = min(timeout, cancellation.seconds_left() + 1)
        url = request.url or ""
        parts = urllib.parse.urlsplit(url)
        host_and_port = parts.netloc.rpartition("@")[2].lower()
        if self._insecure_hosts & {"*", parts.hostname, host_and_port}:
            options["verify"] = False
        else:
            options["verify"] = self._authorities or True
        if self._proxy and not requests.utils.should_bypass_proxies(url, None):
            options["proxies"] = {"all": self._proxy}
        return super().send(request, **options)
