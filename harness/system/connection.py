"""An HTTP session that reaches an index on the same terms as uv does. Loading it is slow, so `web` does that late."""

from __future__ import annotations

import os
import ssl
import urllib.parse
from typing import Any

import requests
import urllib3

from harness.system.settings import Access


def _authorities(access: Access) -> str | None:
    places = [
        access.variables.get(name, "").split(os.pathsep)[0]
        for name in ("SSL_CERT_FILE", "SSL_CERT_DIR")
    ]
    if "UV_SYSTEM_CERTS" in access.variables:
        places += [ssl.get_default_verify_paths().cafile, ssl.get_default_verify_paths().capath]
    return next((place for place in places if place and os.path.exists(place)), None)


class Session(requests.Session):
    def __init__(self, access: Access) -> None:
        super().__init__()
        self._insecure = {
            host.rpartition("://")[2].rstrip("/").lower() for host in access.insecure_hosts
        }
        if self._insecure:  # the user has asked for it
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self._authorities = _authorities(access)
        self.headers["User-Agent"] = "repro-harness"
        self.cert = access.variables.get("SSL_CLIENT_CERT")
        self._proxy = access.variables.get("HTTPS_PROXY")

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """Credentials in an address come before those of `.netrc`, which requests would prefer."""
        if any(given := requests.utils.get_auth_from_url(str(request.url))):
            request.auth = requests.auth.HTTPBasicAuth(*(part.encode() for part in given))
        return super().prepare_request(request)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Called again for each redirect, so that trusting one host says nothing of the next."""
        parts = urllib.parse.urlsplit(request.url or "")
        is_trusted = self._insecure & {"*", parts.hostname, parts.netloc.rpartition("@")[2].lower()}
        options["verify"] = False if is_trusted else self._authorities or True
        if self._proxy and not requests.utils.should_bypass_proxies(request.url or "", None):
            options["proxies"] = {"all": self._proxy}
        return super().send(request, **options)
