"""Taking a machine's paths and secrets out of what is to be posted in public."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

import msgspec
import regex

from harness.model.case.axis import Axes, Axis
from harness.model.text.redaction import redact

T = TypeVar("T")

_SHORTEST_SECRET = 4
HIDDEN = "..."
LOCAL = "(local)"  # stands where a folder was

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|(?:^|_)KEY(?:$|_)", re.IGNORECASE)
# The tokens of GitHub, PyPI, Hugging Face, OpenAI and AWS.
_TOKEN = re.compile(
    r"\b(?:gh[pousr]_|github_pat_|pypi-AgE|hf_|sk-|AKIA)(?=[\w-]*[\dA-Z])[\w-]{16,}"
)
# /home/me/work/ of /home/me/work/x.py, or the same on Windows
_FOLDERS = regex.compile(
    r"""
      (?<! output[ ] | message[ ] | fails[ ]with[ ] )  # a symptom's /pattern/
      (?: file:// | (?<! [\w.:/)\]-] ) ) (?: / [^\s/'"<>:]+ )+ /
    | \b [A-Za-z]: (?: \\+ [^\s\\'"<>:]+ )+ \\+
    """,
    regex.VERBOSE,
)


def is_secret(axis: str) -> bool:
    parsed = Axis.parse(axis)
    return parsed.is_variable and bool(_SECRET_NAME.search(parsed.name))


class Censor:
    """Takes paths and secrets out of text that is to be posted.

    `folders` and `secrets` are this machine's. Any other absolute path is found by its form.
    """

    def __init__(self, folders: Sequence[str], secrets: Sequence[str]) -> None:
        self._folders = sorted(filter(lambda path: len(path) > 1, folders), key=len, reverse=True)
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)

    @classmethod
    def for_axes(cls, cells: Iterable[Axes], folders: Sequence[str]) -> Censor:
        """A censor for results with these axes.

        Its secrets are the values of those variables of these cells that are named like one.
        """
        secrets = {value for axes in cells for key, value in axes.items() if is_secret(key)}
        return cls(folders, [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET])

    def script(self, text: str) -> str:
        """Censors a script. Paths that are not this machine's may be part of its bug."""
        for secret in self._secrets:
            text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?![\w.])", HIDDEN, text)
        for folder in self._folders:
            text = re.sub(rf"(?:file://)?(?<![\w.]){re.escape(folder)}(?![\w-])", LOCAL, text)
        return _TOKEN.sub(HIDDEN, redact(text))

    def text(self, text: str) -> str:
        return _FOLDERS.sub(f"{LOCAL}/", self.script(text))

    def stored(self, value: T) -> T:
        """A stored structure, with every text in it treated so."""
        return msgspec.convert(self._all(msgspec.to_builtins(value)), type(value))

    def _all(self, value: object) -> object:
        if isinstance(value, dict):
            return {
                self.text(key): HIDDEN
                if is_secret(key) and isinstance(one, str)
                else self._all(one)
                for key, one in value.items()
            }
        if isinstance(value, list | tuple):
            return list(map(self._all, value))
        return self.text(value) if isinstance(value, str) else value
