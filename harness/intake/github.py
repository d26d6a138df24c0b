"""A GitHub issue with its comments, through the REST API."""

from __future__ import annotations

import datetime as dt
import os
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from harness.errors import BadInput, HarnessError
from harness.intake.report import Report
from harness.model.redaction import redact
from harness.model.text import unify_line_ends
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
# The start of 2021-03-04T05:06:07Z
_DAY = re.compile(r"\d{4}-\d\d-\d\d")

_JsonObject = dict[str, Any]


def read_issue(url: str, http: Http) -> Report:
    """An issue as one text.

    The reporter's own comments come first: other people's describe other machines.
    """
    path = _issue_path(url)
    root, token = _root_and_token(url)
    # A retry would sit out a rate limit, where the user should be told of it.
    with http.new_session(retries=False) as session:
        api = _Api(session, root, token)
        try:
            issue = next(api.pages(path))
            return _as_report(url, path, issue, _comments(api, path, issue))
        # The answer's structure is not checked first, so JSON of another shape raises any of these.
        except (KeyError, TypeError, AttributeError):
            cure = "Save it as text, and import that."
            raise BadInput(f"{redact(url)} does not answer like a GitHub issue. {cure}") from None


def _issue_path(url: str) -> str:
    """Where the issue is, below the API's root."""
    found = _ISSUE_PATH.fullmatch(urllib.parse.urlsplit(url).path)
    if not found:
        cure = "Save any other page as text, and import that."
        raise BadInput(f"{redact(url)} is not the address of a GitHub issue. {cure}")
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


def _comments(api: _Api, path: str, issue: _JsonObject) -> Iterator[_JsonObject]:
    may_have_comments = issue.get("comments", True)  # a count, if the server gives one
    if may_have_comments:
        for page in api.pages(f"{path}/comments?per_page=100"):
            yield from page


def _as_report(url: str, path: str, issue: _JsonObject, comments: Iterable[_JsonObject]) -> Report:
    title = str(issue["title"])
    by_reporter = [title, _body(issue)]
    by_others = []
    for comment in comments:
        if _author(comment) == _author(issue):
            by_reporter.append(_body(comment))
        else:
            by_others.append(_body(comment))

    own_text = _joined(by_reporter)
    own_lines = own_text.count("\n") + 1
    return Report(
        f"{own_text}\n\n{_joined(by_others)}",
        title,
        redact(url),
        _day_opened(issue),
        others_from=own_lines + 1,
        repository=path.split("/")[3],  # /repos/OWNER/NAME/issues/1
    )


def _author(post: _JsonObject) -> Any:
    user = post.get("user") or {}
    return user.get("login")


def _body(post: _JsonObject) -> str:
    return post.get("body") or ""


def _joined(texts: Iterable[str]) -> str:
    text = unify_line_ends("\n\n".join(texts))
    # JSON can spell half of a surrogate pair, which could not be written to a case's files.
    return text.encode("utf-8", "replace").decode()


def _day_opened(issue: _JsonObject) -> str | None:
    if found := _DAY.match(str(issue.get("created_at"))):
        return found[0]
    return None


@dataclass(frozen=True)
class _Api:
    """One host's REST API."""

    session: requests.Session
    root: str
    token: str | None = field(repr=False)

    def pages(self, path: str) -> Iterator[Any]:
        """The JSON of each page. A link out of this API is not followed, as the token would go."""
        url = self.root + path
        for _ in range(MOST_PAGES):
            response = self._get(url)
            yield self._json(response, url)
            url = response.links.get("next", {}).get("url", "")
            if not url.startswith(f"{self.root}/"):
                return

    def _get(self, url: str) -> requests.Response:
        import requests

        headers = dict(_HEADERS)
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        try:
            return self.session.get(url, headers=headers, timeout=timeout_seconds())
        except requests.RequestException as error:
            problem = f"cannot reach {self.root} ({type(error).__name__})"
            cure = "Check the network, or save the issue as a file."
            raise HarnessError(redact(f"{problem}. {cure}")) from None

    def _json(self, response: requests.Response, url: str) -> Any:
        import requests

        status = response.status_code
        if _is_rate_limited(response):
            cure = f"Try again {_when_limit_ends(response)}"
            if not self.token:
                cure += ", or set GITHUB_TOKEN"
            raise HarnessError(f"GitHub's rate limit is used up. {cure}.")
        if status in _REFUSED_OR_ABSENT:
            cure = "Check the address, and that GITHUB_TOKEN is valid and may read the repository."
            raise BadInput(redact(f"GitHub answers {status} for {url}. {cure}"))
        try:
            response.raise_for_status()
            return response.json()
        except requests.RequestException:
            problem = f"GitHub gave no issue for {url} (HTTP {status})"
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
