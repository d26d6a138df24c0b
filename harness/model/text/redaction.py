"""Keeping credentials out of everything that is shown or stored."""

from __future__ import annotations

import re
import urllib.parse

# The `me:secret@` of https://me:secret@host/simple
_USER_INFO = re.compile(r"(?<=://)(?P<credentials>[^/\s]{1,4096})@")

# The `?access_token=abc` of https://host/file?access_token=abc&page=1
_SECRET_PARAMETER = re.compile(
    r"""
    (?P<name>
        [?&] [\w-]{0,40}
        (?: token | signature | sig | key | password | credential ) =
    )
    [^&\s]+
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The `/t/abc` of https://host/t/abc/channel
_CONDA_TOKEN = re.compile(r"(?P<root>://[^/\s]{1,300})/t/[\w-]{8,200}(?=/)")


def redact(text: str) -> str:
    """Removes user names, passwords and tokens from every address in a text."""
    text = _USER_INFO.sub(_drop_user_info, text)
    text = _CONDA_TOKEN.sub(r"\g<root>", text)
    return _SECRET_PARAMETER.sub(r"\g<name>...", text)


def _drop_user_info(found: re.Match[str]) -> str:
    if found["credentials"] == "git":  # no secret, and ssh://git@host does not work without it
        return found[0]
    return ""


def quote_credentials(url: str) -> str:
    """Percent-encodes the user name and password of an address.

    pip and uv take a password as it is typed, with brackets or in any script. urllib does not.
    """
    return _USER_INFO.sub(_quote_user_info, url, count=1)


def _quote_user_info(found: re.Match[str]) -> str:
    return urllib.parse.quote(found["credentials"], safe="%:") + "@"
