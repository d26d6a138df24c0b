"""A GitHub issue with its comments as one report."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Iterable

from harness.intake.report.text import Report
from harness.model.text.display import unify_line_ends
from harness.model.text.redaction import redact
from harness.system.github import JsonObject, open_issue
from harness.system.http import Http

# By which the harness knows its own comment, to edit it and never to read it as part of the report.
REPLY_MARK = "<!-- repro-harness reply -->"

# The start of 2021-03-04T05:06:07Z
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# pandas-dev/pandas/issues/123
_REPOSITORY = re.compile(r"(?P<name>[\w.-]+)/(?:issues|pull)/\d+")


def read_issue(url: str, http: Http) -> Report:
    with open_issue(url, http) as issue:
        return as_report(url, issue.data, issue.comments())


def is_reply(comment: JsonObject) -> bool:
    return _body(comment).startswith(REPLY_MARK)


def as_report(url: str, issue: JsonObject, comments: Iterable[JsonObject]) -> Report:
    """An issue and its comments as one report.

    The reporter's own comments come first: other people's describe other machines.
    """
    repository = _REPOSITORY.search(urllib.parse.urlsplit(issue.get("html_url") or url).path)
    title = str(issue.get("title") or "")
    by_reporter = [title, _body(issue)]
    by_others: list[str] = []
    for comment in comments:
        if not is_reply(comment):
            is_reporters = _author(comment) == _author(issue)
            (by_reporter if is_reporters else by_others).append(_body(comment))

    own_text = _joined(by_reporter)
    own_lines = own_text.count("\n") + 1
    return Report(
        f"{own_text}\n\n{_joined(by_others)}",
        title,
        redact(url) or None,
        _day_opened(issue),
        others_from=own_lines + 1,
        repository=repository["name"] if repository else None,
    )


def _author(post: JsonObject) -> object:
    user = post.get("user") or post.get("author") or {}  # as the API calls it, or gh
    return user.get("login")


def _body(post: JsonObject) -> str:
    return post.get("body") or ""


def _joined(texts: Iterable[str]) -> str:
    text = unify_line_ends("\n\n".join(texts))
    # JSON can spell half of a surrogate pair, which could not be written to a case's files.
    return text.encode("utf-8", "replace").decode()


def _day_opened(issue: JsonObject) -> str | None:
    if found := _DAY.match(str(issue.get("created_at") or issue.get("createdAt"))):
        return found[0]
    return None
