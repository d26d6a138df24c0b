"""A GitHub issue with its comments, through the REST API."""

from __future__ import annotations

import datetime as dt
import os
import re
import urllib.parse
from collections.abc import Iterator
from typing import Any

from harness.errors import BadInput, HarnessError
from harness.intake.report import Report
from harness.model.redaction import redact
from harness.system import web

MOST_PAGES = 30
_PUBLIC = "https://api.github.com"


def _api_for(url: str) -> tuple[str, str, str | None]:
    """The API's root, the issue's path, and the token that belongs to that host and to no other."""
    parts = urllib.parse.urlsplit(url)
    issue = re.fullmatch(r"(?:/repos)?(/[\w.-]+/[\w.-]+)/(?:issues|pull)/(\d+)/?", parts.path)
    if not issue:
        raise BadInput(
            f"{redact(url)} is not the address of a GitHub issue. Save any other page as text, and import that."
        )
    is_public = parts.hostname in ("github.com", "www.github.com", "api.github.com")
    chosen = os.environ.get("GITHUB_API_URL", "").rstrip("/")
    token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
    if is_public or urllib.parse.urlsplit(chosen).netloc == parts.netloc:
        return chosen or _PUBLIC, f"/repos{issue[1]}/issues/{issue[2]}", token
    root = f"{parts.scheme}://{parts.netloc}" + (
        "" if parts.path.startswith("/repos/") else "/api/v3"
    )
    return (
        root,
        f"/repos{issue[1]}/issues/{issue[2]}",
        os.environ.get("GH_ENTERPRISE_TOKEN") if parts.scheme == "https" else None,
    )


def _pages(url: str, root: str, token: str | None) -> Iterator[Any]:
    import requests

    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    for _ in range(MOST_PAGES):
        try:
            response = web.session().get(url, headers=headers, timeout=web.patience())
        except requests.RequestException as error:
            cure = "Check the network, or save the issue as a file."
            raise HarnessError(
                redact(f"cannot reach {root} ({type(error).__name__}). {cure}")
            ) from None
        status, said = response.status_code, response.headers
        if status == 429 or (
            status == 403
            and (said.get("X-RateLimit-Remaining") == "0" or "rate limit" in response.text)
        ):
            reset, wait = said.get("X-RateLimit-Reset", ""), said.get("Retry-After")
            when = (
                f"at {dt.datetime.fromtimestamp(int(reset), dt.timezone.utc):%H:%M} UTC"
                if reset.isdigit()
                else "later"
            )
            cure = f"Try again {f'in {wait} s' if wait else when}" + (
                "." if token else ", or set GITHUB_TOKEN."
            )
            raise HarnessError(f"GitHub's rate limit is used up. {cure}")
        if status in (401, 403, 404, 410):
            cure = "Check the address, and that GITHUB_TOKEN is valid and may read the repository."
            raise BadInput(redact(f"GitHub answers {status} for {url}. {cure}"))
        try:
            response.raise_for_status()
            yield response.json()
        except requests.RequestException:
            raise HarnessError(
                redact(f"GitHub gave no issue for {url} (HTTP {status}). Try again later.")
            ) from None
        url = response.links.get("next", {}).get("url", "")
        if not url.startswith(f"{root}/"):
            return


def read_issue(url: str) -> Report:
    """The reporter's own comments come first: other people's describe other machines."""
    root, path, token = _api_for(url)
    try:
        issue = next(_pages(root + path, root, token))
        pages = (
            _pages(f"{root}{path}/comments?per_page=100", root, token)
            if issue.get("comments", 1)
            else iter(())
        )
        own = [str(issue["title"]), issue.get("body") or ""]
        others: list[str] = []
        for comment in (comment for page in pages for comment in page):
            same = (comment.get("user") or {}).get("login") == (issue.get("user") or {}).get(
                "login"
            )
            (own if same else others).append(comment.get("body") or "")
        first, rest = (re.sub(r"\r\n?", "\n", "\n\n".join(texts)) for texts in (own, others))
    except (KeyError, TypeError, AttributeError):
        raise BadInput(
            f"{redact(url)} does not answer like a GitHub issue. Save it as text, and import that."
        ) from None
    day = re.match(r"\d{4}-\d\d-\d\d", str(issue.get("created_at")))
    return Report(
        f"{first}\n\n{rest}", own[0], redact(url), day[0] if day else None, first.count("\n") + 2
    )
