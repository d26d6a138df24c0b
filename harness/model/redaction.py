"""Keeping credentials out of everything that is shown or stored."""

from __future__ import annotations

import re
import urllib.parse

_USER = re.compile(r"(?<=://)[^/\s]{1,4096}@")
_TOKEN = re.compile(r"(?i)([?&][\w-]{0,40}(?:token|signature|sig|key|password|credential)=)[^&\s]+")


def redact(text: str) -> str:
    """Removes user names, passwords and tokens from every address in a text."""
    return _TOKEN.sub(r"\1...", _USER.sub(lambda user: "git@" if user[0] == "git@" else "", text))


def quote_credentials(url: str) -> str:
    """pip and uv take a password as it is typed, with brackets or in any script. Python's own parser does not."""
    return _USER.sub(lambda user: urllib.parse.quote(user[0][:-1], safe="%:") + "@", url, count=1)
