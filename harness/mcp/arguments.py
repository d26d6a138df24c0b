"""From a client's arguments to the API's. They name no address, and no outside path."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from harness.errors import BadInput
from harness.workspace.cases.submission import check_strangers_axis, one_value_each, pairs_of

Values = Mapping[str, str | int | float | bool]


def as_words(values: Values | None) -> list[str]:
    """`KEY=VALUE` words, as on a command line."""
    return [
        f"{key}={str(one).lower() if isinstance(one, bool) else one}"
        for key, one in (values or {}).items()
    ]


def axis_words(axes: Values | None, workspace: Path) -> list[str]:
    """Raises BadInput for an axis that a client may not set."""
    for key, value in (axes or {}).items():
        if isinstance(value, float):  # JSON has turned 3.10 into 3.1
            raise BadInput(f'give the value of {key} as a string, such as "3.10".')
    words = as_words(axes)
    for key, value in one_value_each(pairs_of(words)).items():
        check_strangers_axis(key, value, inside=workspace)
    return words


def as_bytes(text: str) -> bytes:
    """The API takes bytes for the text itself, and never for a path or an address."""
    return text.encode("utf-8", "replace")
