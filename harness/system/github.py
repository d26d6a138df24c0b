"""An issue on GitHub and its comments, through the REST API."""

from __future__ import annotations

import datetime as dt
import os
import re
import urllib.parse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from harness.errors import BadInput, HarnessError
from harness.model.text.redaction import redact
from harness.record import Record
from harness.system.http import Http, timeout_seconds

if TYPE_CHECKING:
    import requests

MOST_PAGES = 30

_PUBLIC_API = "https://api.github.com"
_PUBLIC_HOSTS = ("github.com", "www.github.com", "api.github.com")
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_FORBIDDEN = 403
_TOO_MANY_REQUESTS = 429
_REFUSED_OR_ABSENT = (401, 403, 404, 410)

# /pandas-dev/pandas/issues/123, or the API's /repos/pandas-dev/pandas/issues/123
_ISSUE_PATH = re.compile(
    r"""
    (?: /repos )?
    / (?P<repository> [\w.-]+ / [\w.-]+ )
    / (?: issues | pull )
    / (?P<number> \d+ ) /?
    """,
    re.VERBOSE,
)
JsonObject = dict[str, Any]


class Issue(Record, frozen=True):
    """One issue on GitHub, to read or to comment on."""

    api: _Api
    data: JsonObject
    comments_url: str

    def comments(self) -> Iterator[JsonObject]:
        may_have_comments = self.data.get("comments", True)  # a count, if the server gives one
        if may_have_comments:
            for page in self.api.pages(f"{self.comments_url}?per_page=100"):
                yield from page

    def put_comment(self, text: str, in_place_of: JsonObject | None) -> JsonObject:
        if in_place_of is None:
            return self.api.send("POST", self.comments_url, {"body": text})
        issues = self.comments_url.rsplit("/", maxsplit=2)[0]
        url = f"{issues}/comments/{int(in_place_of['id'])}"
        return self.api.send("PATCH", url, {"body": text})


@contextmanager
def open_issue(url: str, http: Http) -> Iterator[Issue]:
    path = _issue_path(url)
    root, token = _root_and_token(url)
    # A retry would sit out a rate limit, where the user should be told of it.
    with http.new_session(retries=False) as session:
        api = _Api(session, root, token)
        try:
            data = next(api.pages(root + path))
            # A transferred issue redirects, but its old address for comments does not.
            comments_url = str(data.get("comments_url"))
            if not comments_url.startswith(f"{root}/"):
                comments_url = f"{root}{path}/comments"
            yield Issue(api, data, comments_url)
        # The answer's structure is not checked first, so JSON of another shape raises any of these.
        except (KeyError, TypeError, AttributeError):
            fix = "Save it as text, and import that."
            raise BadInput(f"{redact(url)} does not answer like a GitHub issue. {fix}") from None


def _issue_path(url: str) -> str:
    """Where the issue is, below the API's root."""
    found = _ISSUE_PATH.fullmatch(urllib.parse.urlsplit(url).path)
    if not found:
        fix = "Save any other page as text, and import that."
        raise BadInput(f"{redact(url)} is not the address of a GitHub issue. {fix}")
    return f"/repos/{found['repository']}/issues/{found['number']}"


def _root_and_token(url: str) -> tuple[str, str | None]:
    """The API's root, and the token that belongs to that host and to no other."""
    parts = urllib.parse.urlsplit(url)
    configured_root = os.environ.get("GITHUB_API_URL", "").rstrip("/")
    is_configured_host = urllib.parse.urlsplit(configured_root).netloc == parts.netloc
    if parts.hostname in _PUBLIC_HOSTS or is_configured_host:
        token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
        return configured_root or _PUBLIC_API, token

    root = f"{parts.scheme}://{parts.netloc}"
    if not parts.path.startswith("/repos/"):
        root += "/api/v3"  # where GitHub Enterprise Server has its API
    if parts.scheme != "https":
        return root, None
    return root, os.environ.get("GH_ENTERPRISE_TOKEN")


class _Api(Record, frozen=True):
    """One host's REST API."""

    session: requests.Session
    root: str
    token: str | None

    def __repr__(self) -> str:
        return f"_Api({self.root!r})"  # never the token

    def pages(self, url: str) -> Iterator[Any]:
        """The JSON of each page. A link out of this API is not followed, as the token would go."""
        for _ in range(MOST_PAGES):
            response = self._request("GET", url)
            yield self._json(response, url)
            url = response.links.get("next", {}).get("url", "")
            if not url.startswith(f"{self.root}/"):
                return

    def send(self, method: str, url: str, body: JsonObject) -> JsonObject:
        answer: JsonObject = self._json(self._request(method, url, body), url)
        return answer

    def _request(self, method: str, url: str, body: JsonObject | None = None) -> requests.Response:
        import requests

        headers = dict(_HEADERS)
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        try:
            return self.session.request(
                method, url, json=body, headers=headers, timeout=timeout_seconds()
            )
        except requests.RequestException as error:
            problem = f"cannot reach {self.root} ({type(error).__name__})"
            fix = "Check the network, or save the issue as a file."
            raise HarnessError(redact(f"{problem}. {fix}")) from None

    def _json(self, response: requests.Response, url: str) -> Any:
        import requests

        status = response.status_code
        if _is_rate_limited(response):
            fix = f"Try again {_when_limit_ends(response)}"
            if not self.token:
                fix += ", or set GITHUB_TOKEN"
            raise HarnessError(f"GitHub's rate limit is used up. {fix}.")
        if status in _REFUSED_OR_ABSENT:
            fix = "Check the address, and that GITHUB_TOKEN is valid and has the right to this."
            raise BadInput(redact(f"GitHub answers {status} for {url}. {fix}"))
        try:
            response.raise_for_status()
            return response.json()
        except requests.RequestException:
            problem = f"GitHub gave no answer for {url} (HTTP {status})"
            raise HarnessError(redact(f"{problem}. Try again later.")) from None


def _is_rate_limited(response: requests.Response) -> bool:
    if response.status_code == _FORBIDDEN:
        none_left = response.headers.get("X-RateLimit-Remaining") == "0"
        return none_left or "rate limit" in response.text
    return response.status_code == _TOO_MANY_REQUESTS


def _when_limit_ends(response: requests.Response) -> str:
    if seconds := response.headers.get("Retry-After"):
        return f"in {seconds} s"
    timestamp = response.headers.get("X-RateLimit-Reset", "")
    if timestamp.isdigit():
        reset = dt.datetime.fromtimestamp(int(timestamp), dt.timezone.utc)
        return f"at {reset:%H:%M} UTC"
    return "later"
