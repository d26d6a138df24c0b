"""The kinds of value that uv's and pip's settings share: switches and addresses."""

from __future__ import annotations

from pathlib import Path

from harness.errors import BadInput
from harness.model.text.redaction import quote_credentials, redact


def is_on(value: object) -> bool:
    """Whether a switch, from a file or an environment variable, is turned on."""
    return str(value).lower() in ("1", "true", "yes", "on")


def is_url(text: str) -> bool:
    return "://" in text


def index_url(text: str, folder: Path = Path()) -> str:
    """The URL of an index that was given as a URL, or as a path from `folder`."""
    # Quotes around a value in pip.conf become part of it, and are the usual cause of this.
    has_bad_scheme = is_url(text) and not text[0].isalpha()
    if not text or has_bad_scheme:
        fix = "Mend it in your uv or pip settings; pip's take no quotes."
        raise BadInput(f"'{redact(text)}' is not the address of an index. {fix}")

    if is_url(text):
        return quote_credentials(text.rstrip("/"))
    path = folder / Path(text).expanduser()
    return path.resolve().as_uri()
