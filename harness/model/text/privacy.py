"""The gate for all that leaves this machine: it takes secrets and local paths out of any text.

It removes values that it was told of. It guesses nothing from the shape of a text, since a
script that parses an address with a password in it must be posted as it ran.
"""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable
from typing import TypeVar, cast

import msgspec

from harness.model.case.axis import Axes, Axis
from harness.model.case.definition import Case
from harness.model.results.run import PlannedCell
from harness.record import Record

T = TypeVar("T")

HIDDEN = "..."
LOCAL = "(local)"  # stands where a folder was

# API_TOKEN, DB_PASSWORD or OPENAI_API_KEY; not TOKENIZERS_PARALLELISM or MAX_TOKENS
_SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|APIKEY|(?:^|_)(?:KEY|AUTH|PASS))(?:$|_)",
    re.IGNORECASE,
)
# A switch or a count is no secret, whatever its variable is called.
_SETTING = re.compile(r".{0,3}|\d{1,5}|true|false|none|null|pass|fail|error", re.IGNORECASE)
# The `secret` of postgres://me:secret@host/db
_PASSWORD_IN_ADDRESS = re.compile(r"://(?:[^/\s:@]*:)?(?P<password>[^/\s]+)@")
# The tokens of GitHub, PyPI and Hugging Face say what they are, so this is no guess.
_ISSUED_TOKEN = (
    r"(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40}|pypi-AgE[\w-]{40}|hf_[A-Za-z]{34})[\w-]*"
)
# Files that hold credentials. A case may use them, but no run keeps them and nothing shows them.
_PRIVATE_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".pypirc", ".npmrc"),
    *(".git-credentials", "credentials", "credentials.json", "secrets.*", "id_rsa", "id_ed25519"),
)
# NAME=value, export NAME="value", NAME: value, or .netrc's `password value`
_ASSIGNMENT = re.compile(
    r"""
      (?P<name> [\w.-]+ ) ["']? [ \t]* [=:] [ \t]* ["']? (?P<value> [^"'\s]+ )
    | password \s+ (?P<word> \S+ )
    """,
    re.VERBOSE,
)


def is_private_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_template = name.endswith((".example", ".sample", ".py"))
    return not is_template and any(fnmatch.fnmatchcase(name, one) for one in _PRIVATE_FILES)


def secrets_among(variables: Iterable[tuple[str, str]]) -> set[str]:
    """The values of the variables that are named like a secret, and any address's password."""
    found: set[str] = set()
    for name, value in variables:
        found.update(one["password"] for one in _PASSWORD_IN_ADDRESS.finditer(value))
        if _SECRET_NAME.search(name) and not value.startswith(("/", "~")):  # SSH_AUTH_SOCK
            found.add(value)
    return {value for value in found if not _SETTING.fullmatch(value)}


def secrets_of(case: Case, cells: Iterable[Axes] = ()) -> set[str]:
    """The secrets in a case's variables, addresses and private files, and in its cells' axes."""
    values = [*case.base.items(), *(pair for axes in cells for pair in axes.items())]
    for block in case.matrix.blocks:
        values += [(key, one) for key, some in block.axes.items() for one in some if one]
    pairs = [
        (Axis.parse(key).name if Axis.parse(key).is_variable else "", one) for key, one in values
    ]
    pairs += [("", address) for address in (*case.all_indexes, *case.all_channels)]
    for name in filter(is_private_file, case.contents):
        for found in _ASSIGNMENT.finditer(case.contents[name].decode("utf-8", "replace")):
            pairs.append((found["name"] or "PASSWORD", found["value"] or found["word"]))
    return secrets_among(pairs)


class Censor:
    """Replaces these secrets and these folders, wherever one stands as a whole."""

    def __init__(self, secrets: Iterable[str], folders: Iterable[str] = ()) -> None:
        self._secrets = set(secrets)
        self._folders = {folder for folder in folders if len(folder) > 1}
        self._pattern = re.compile(
            rf"(?P<secret>(?<![A-Za-z0-9])(?:{_any_of(self._secrets)}|{_ISSUED_TOKEN})(?![A-Za-z0-9]))"
            rf"|(?:file://)?(?<![\w.])(?:{_any_of(self._folders)})(?![\w-])"
        )

    def knowing(self, secrets: Iterable[str], folders: Iterable[str] = ()) -> Censor:
        return Censor({*self._secrets, *secrets}, {*self._folders, *folders})

    def for_secrets(self) -> Censor:
        """The same, but it leaves paths alone."""
        return Censor(self._secrets)

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: HIDDEN if found["secret"] else LOCAL, text)

    def data(self, data: bytes) -> bytes:
        """Bytes that are no UTF-8 stay as they are."""
        return self.text(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")

    def stored(self, value: T) -> T:
        """A stored structure, with every text in it censored. Its cells keep their ids."""
        if isinstance(value, str):
            return cast(T, self.text(value))
        if isinstance(value, tuple | list):
            return cast(T, type(value)(map(self.stored, value)))
        if isinstance(value, dict):
            return cast(T, {self.stored(key): self.stored(one) for key, one in value.items()})
        if not isinstance(value, Record):
            return value
        fields = {name: self.stored(one) for name, one in msgspec.structs.asdict(value).items()}
        if isinstance(value, PlannedCell) and fields["axes"] != value.axes:
            fields["true_id"] = value.id
        return type(value)(**fields)


def _any_of(texts: Iterable[str]) -> str:
    """A pattern for any of some texts: the longest first, and nothing if there are none."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
