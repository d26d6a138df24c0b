"""Keeping credentials out of everything that is shown or stored."""

from __future__ import annotations

import re

_USER = re.compile(r"(?<=://)[^/\s]{1,4096}@")
_TOKEN = re.compile(r"(?i)([?&][\w-]{0,40}(?:token|signature|sig|key|password|credential)=)[^&\s]+")


def redact(text: str) -> str:
    """Removes user names, passwords and tokens from every address in a text."""
    return _TOKEN.sub(r"\1...", _USER.sub(lambda user: "git@" if user[0] == "git@" else "", text))
