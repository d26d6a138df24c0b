"""`fetch_issue` and `post_reply`: the two steps of a workflow that need a token."""

from __future__ import annotations

from typing import Any

from harness.api.assembly import Assembly
from harness.errors import BadInput
from harness.intake.github import REPLY_MARK, is_reply
from harness.system.github import open_issue

_MOST_CHARACTERS = 65_536
_ACTIONS = "github-actions[bot]"  # who a workflow's own token is


def fetch_issue(url: str) -> dict[str, Any]:
    """An issue and its comments. Saved as JSON, it is a report that needs no token to be read."""
    with Assembly() as parts, open_issue(url, parts.http) as issue:
        return {"issue": issue.data, "comments": list(issue.comments())}


def post_reply(url: str, text: str, *, author: str = _ACTIONS) -> str:
    """Comments on an issue, or edits the reply that `author` has there. Gives its address."""
    body = f"{REPLY_MARK}\n\n{text}"
    if not text.strip() or len(body) > _MOST_CHARACTERS:
        raise BadInput("the reply is empty, or too long for a comment. Post one of `repro reply`.")
    with Assembly() as parts, open_issue(url, parts.http) as issue:
        # Anybody can copy the mark, so only the author's own comment counts.
        own = [one for one in issue.comments() if (one.get("user") or {}).get("login") == author]
        earlier = next(filter(is_reply, own), None)
        return str(issue.put_comment(body, in_place_of=earlier).get("html_url", url))
