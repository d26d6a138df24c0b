"""What a script downloaded, as a run records it."""

from __future__ import annotations

import urllib.parse
from collections.abc import Iterable

from harness.record import Record

_MOST_REDIRECTS = 20


class Recorded(Record, frozen=True):
    """A server's answer to one request. Its body is in the store, under its hash."""

    method: str
    url: str
    status: int
    headers: tuple[tuple[str, str], ...] = ()
    size: int | None = None  # None if a HEAD did not say
    sha256: str | None = None  # None for a HEAD or a redirect

    @property
    def request(self) -> tuple[str, str]:
        return self.method, self.url

    @property
    def location(self) -> str | None:
        """Where it redirects to."""
        targets = [value for name, value in self.headers if name.lower() == "location"]
        is_redirect = targets and self.status // 100 == 3
        return urllib.parse.urljoin(self.url, targets[0]) if is_redirect else None


def contents_of(downloads: Iterable[Recorded]) -> dict[str, str]:
    """The hash of what each address gave in the end. A redirect's target is often new each time."""
    by_url = {one.url: one for one in sorted(downloads, key=lambda one: one.method == "GET")}
    contents = {}
    for url, answer in by_url.items():
        for _ in range(_MOST_REDIRECTS):
            answer = by_url.get(answer.location or "", answer)
        if answer.sha256:
            contents[url] = answer.sha256
    return contents


def describe_change(url: str, old: str | None, new: str | None) -> str:
    address = url.partition("?")[0]
    hashes = f"its sha256 was {old or 'none':.12}, and is {new or 'none':.12}"
    return f"{address} has changed upstream: {hashes}"
