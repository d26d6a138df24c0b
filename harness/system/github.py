"""An issue on GitHub and its comments, through the REST API."""

from __future__ import annotations

import datetime as dt
import math
import os
import re
import sys
import time
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from harness.errors import BadInput, HarnessError
from harness.model.text.display import describe_seconds, one_line
from harness.model.text.redaction import redact
from harness.record import Record
from harness.system import cancellation
from harness.system.http import Http, timeout_seconds

if TYPE_CHECKING:
    import requests

MOST_PAGES = 30

_PUBLIC_API = "https://api.github.com"
_PUBLIC_HOSTS = ("github.com", "www.github.com", "api.github.com")
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_MOST_TRIES = 4
_LONGEST_RATE_LIMIT = 3700  # seconds; GitHub counts by the hour
_SERVER_FAULT = 500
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
# /pandas-dev/pandas, perhaps with .git or /issues after it
_REPOSITORY_PATH = re.compile(r"(?:/repos)?/(?P<repository>[\w.-]+/[\w.-]+?)(?:\.git|/issues)?/?")
# /pandas-dev/pandas/pull/123, perhaps with /files or .diff after it
_PULL_PATH = re.compile(r"(?:/repos)?/(?P<repository>[\w.-]+/[\w.-]+)/pulls?/(?P<number>\d+)\b")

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
    # The session's own retries would sit out a long rate limit, of which the user should be told.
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


def list_issues(
    url: str, http: Http, state: str, labels: Sequence[str], say: Callable[[str], None]
) -> Iterator[object]:
    """The pages of a repository's issues, with its pull requests. A rate limit is waited out."""
    found = _REPOSITORY_PATH.fullmatch(urllib.parse.urlsplit(url).path)
    if not found:
        fix = "Write one like https://github.com/OWNER/NAME."
        raise BadInput(f"{redact(url)} is not the address of a repository. {fix}")
    root, token = _root_and_token(url)
    query = {"state": state, "per_page": "100"} | ({"labels": ",".join(labels)} if labels else {})
    first = f"{root}/repos/{found['repository']}/issues?{urllib.parse.urlencode(query)}"
    with http.new_session(retries=False) as session:
        yield from _Api(session, root, token, _LONGEST_RATE_LIMIT, say).pages(first, sys.maxsize)


def repository_name(url: str) -> str | None:
    """The NAME of an address such as https://github.com/OWNER/NAME/issues/1."""
    found = _REPOSITORY_PATH.fullmatch(re.sub(r"/issues/\d+$", "", urllib.parse.urlsplit(url).path))
    return found["repository"].partition("/")[2] if found and "://" in url else None


class PullRequest(Record, frozen=True):
    """Where git finds a pull request."""

    number: int
    repository: str  # the address of the one that it is to be merged into
    head: str  # both are commits
    base: str


def read_pull_request(url: str, http: Http) -> PullRequest:
    found = _PULL_PATH.match(urllib.parse.urlsplit(url).path)
    if not found:
        fix = "For a repository, write git+URL@REV. Save a patch or a wheel, and name the file."
        raise BadInput(f"{redact(url)} is not the address of a pull request. {fix}")
    root, token = _root_and_token(url)
    with http.new_session(retries=False) as session:
        pages = _Api(session, root, token).pages(
            f"{root}/repos/{found['repository']}/pulls/{found['number']}"
        )
        match next(pages):
            case {
                "head": {"sha": str(head)},
                "base": {"sha": str(base), "repo": {"clone_url": str(repository)}},
            }:
                return PullRequest(int(found["number"]), repository, head, base)
    raise BadInput(f"{redact(url)} does not answer like a pull request. Name its git+URL@REV.")


def _issue_path(url: str) -> str:
    """Where the issue is, below the API's root."""
    found = _ISSUE_PATH.fullmatch(urllib.parse.urlsplit(url).path)
    if not found:
        fix = "Save any other page as text, and import that."
        raise BadInput(f"{redact(url)} is not the address of a GitHub issue. {fix}")
    return f"/repos/{found['repository']}/issues/{found['number']}"


def _root_and_token(url: str) -> tuple[str, str | None]:
    """The API's root, and the token that belongs to that host and to no other.

    The user names a host of their own in GITHUB_API_URL, as Actions does, or in GH_HOST.
    """
    parts = urllib.parse.urlsplit(url)
    own_token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
    configured = os.environ.get("GITHUB_API_URL", "").rstrip("/")
    configured_host = urllib.parse.urlsplit(configured).netloc
    if parts.hostname in _PUBLIC_HOSTS or configured_host in (parts.netloc, f"api.{parts.netloc}"):
        return configured or _PUBLIC_API, own_token

    is_named = parts.scheme == "https" and parts.netloc.removeprefix("api.") == os.environ.get(
        "GH_HOST"
    )
    if parts.netloc.endswith(".ghe.com"):  # GitHub Enterprise Cloud
        return f"https://api.{parts.netloc.removeprefix('api.')}", own_token if is_named else None
    root = f"{parts.scheme}://{parts.netloc}"
    if not parts.path.startswith("/repos/"):
        root += "/api/v3"  # where GitHub Enterprise Server has its API
    return root, os.environ.get("GH_ENTERPRISE_TOKEN") if is_named else None


class _Api(Record, frozen=True):
    """One host's REST API."""

    session: requests.Session
    root: str
    token: str | None
    patience: float = 90  # the most seconds to wait for a rate limit to end
    say: Callable[[str], None] = lambda _: None

    def __repr__(self) -> str:
        return f"_Api({self.root!r})"  # never the token

    def pages(self, url: str, most: int = MOST_PAGES) -> Iterator[Any]:
        """The JSON of each page. A link out of this API is not followed, as the token would go."""
        for _ in range(most):
            response = self._request("GET", url)
            yield self._json(response, url)
            url = response.links.get("next", {}).get("url", "")
            if not url.startswith(f"{self.root}/"):
                return

    def send(self, method: str, url: str, body: JsonObject) -> JsonObject:
        answer: JsonObject = self._json(self._request(method, url, body), url)
        return answer

    def _request(self, method: str, url: str, body: JsonObject | None = None) -> requests.Response:
        """It is sent again after a short rate limit, and after a server's fault if that is safe."""
        for tries in range(_MOST_TRIES - 1):
            response = self._send(method, url, body)
            pause = None
            if _is_rate_limited(response):
                pause = _seconds_to_wait(response)
            elif (
                response.status_code >= _SERVER_FAULT and method != "POST"
            ):  # which may have posted
                pause = 2**tries / 2
            if pause is None or pause > self.patience:
                return response
            if _is_rate_limited(response):
                self.say(f"waiting {describe_seconds(pause)} for GitHub's rate limit to end")
            cancellation.sleep(pause)
        return self._send(method, url, body)

    def _send(self, method: str, url: str, body: JsonObject | None) -> requests.Response:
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
            raise BadInput(redact(f"GitHub answers {status} for {url}{_said(response)}. {fix}"))
        try:
            response.raise_for_status()
            return response.json()
        except requests.RequestException:
            problem = f"GitHub gave no answer for {url} (HTTP {status}){_said(response)}"
            raise HarnessError(redact(f"{problem}. Try again later.")) from None


def _is_rate_limited(response: requests.Response) -> bool:
    if response.status_code == _FORBIDDEN:
        none_left = response.headers.get("X-RateLimit-Remaining") == "0"
        return none_left or "Retry-After" in response.headers or "rate limit" in response.text
    return response.status_code == _TOO_MANY_REQUESTS


def _said(response: requests.Response) -> str:
    """GitHub's own words on an error, after a colon."""
    with suppress(ValueError, KeyError, TypeError):
        return f": {one_line(str(response.json()['message'])).rstrip('.')}"
    return ""


def _seconds_to_wait(response: requests.Response) -> float:
    """As GitHub's documentation on rate limits asks."""
    if (seconds := response.headers.get("Retry-After", "")).isdigit():
        return int(seconds)
    reset = response.headers.get("X-RateLimit-Reset", "")
    if response.headers.get("X-RateLimit-Remaining") == "0":
        return max(1, int(reset) - time.time()) if reset.isdigit() else math.inf
    return 60


def _when_limit_ends(response: requests.Response) -> str:
    if seconds := response.headers.get("Retry-After"):
        return f"in {seconds} s"
    timestamp = response.headers.get("X-RateLimit-Reset", "")
    if timestamp.isdigit():
        reset = dt.datetime.fromtimestamp(int(timestamp), dt.timezone.utc)
        return f"at {reset:%H:%M} UTC"
    return "later"
