"""One attempt's requests: which of them are answered, and with what."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import wait

from harness.errors import BadInput, Refused, Unbuildable
from harness.model.case.hosts import Host, describe_blocked
from harness.model.results.downloads import Recorded, describe_change
from harness.model.text.sizes import describe_size, parse_size
from harness.runners.base import Served
from harness.store.recordings import Permit, Recordings, Request, Transfer
from harness.system import cancellation

_DEFAULT_LIMIT = "5GB"
_MOST_REQUESTS = 2000


def download_limit() -> int:
    """The bytes that one attempt may make the harness fetch."""
    try:
        return parse_size(os.environ.get("REPRO_DOWNLOAD_LIMIT") or _DEFAULT_LIMIT)
    except ValueError as error:
        raise BadInput(f"REPRO_DOWNLOAD_LIMIT: {error}") from None


class Traffic:
    """Decides on each request of one attempt. `pins` are the answers that a replayed run had."""

    def __init__(
        self, recordings: Recordings, allowed: Sequence[Host], pins: Sequence[Recorded]
    ) -> None:
        self._recordings = recordings
        self._allowed = allowed
        self._pins = {pin.request: pin for pin in pins}
        self.hosts = [*allowed, *dict.fromkeys(Host.of_url(pin.url) for pin in pins)]
        self._limit = download_limit()
        self._charged = 0
        self._transfers: dict[Request, Transfer] = {}
        self._blocked: deque[Host] = deque(maxlen=_MOST_REQUESTS)
        self._refusals: deque[BaseException] = deque(maxlen=_MOST_REQUESTS)
        self._had_to_wait = False
        self._guard = threading.Lock()

    def admits(self, host: Host) -> bool:
        """Whether to open a tunnel. Any client takes a refusal of that for an error."""
        if not host.is_among(self.hosts):
            self._blocked.append(host)
        return host.is_among(self.hosts)

    def answer(self, method: str, url: str) -> Transfer:
        """Returns once the answer's head is known. Raises HarnessError if there will be none."""
        try:
            transfer = self._start((method, url))
        except Refused as refusal:
            self._refusals.append(refusal)
            raise
        self._transfers[method, url] = transfer
        self._had_to_wait |= not transfer.whole.done()
        transfer.head.result()
        return transfer

    def _start(self, request: Request) -> Transfer:
        method, url = request
        host = Host.of_url(url)
        if transfer := self._recordings.replaying(self._pins.get(request)):
            return transfer
        if not host.is_among(self._allowed):
            self._blocked.append(host)
            raise Refused(describe_blocked([host.label]))
        if method not in ("GET", "HEAD"):
            self._blocked.append(host)
            raise Refused(
                f"the script sent a {method} to {host.label}; only GET and HEAD are served"
            )
        if len(self._transfers) >= _MOST_REQUESTS and request not in self._transfers:
            raise Refused(f"the script made more than {_MOST_REQUESTS:,} requests")
        return self._recordings.fetch(request, Permit(self._allowed, self._charge))

    def _charge(self, size: int) -> None:
        with self._guard:
            self._charged += size
            if self._charged > self._limit:
                cap = describe_size(self._limit)
                raise Refused(f"its downloads pass the cap of {cap}; raise REPRO_DOWNLOAD_LIMIT")

    def served(self) -> Served:
        """Waits for the rest of each file of which the script read only a part."""
        futures = {request: one.whole for request, one in dict(self._transfers).items()}
        while wait(futures.values(), timeout=0.1).not_done:
            cancellation.check()
        # A transfer that failed, and that the script then repeated with success, did no harm.
        faults = [*self._refusals, *filter(None, (one.exception() for one in futures.values()))]
        downloads = [one.result() for _, one in sorted(futures.items()) if not one.exception()]
        for new in downloads:
            old = self._pins.get(new.request, new)
            if old.sha256 != new.sha256:
                faults.insert(0, Refused(describe_change(new.url, old.sha256, new.sha256)))
        return Served(
            tuple(downloads),
            tuple(dict.fromkeys(self._blocked)),
            problem=str(faults[0]) if faults else None,
            is_transient=bool(faults) and isinstance(faults[0], Unbuildable),
            had_to_wait=self._had_to_wait,
        )
