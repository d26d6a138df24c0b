"""From a client's arguments to the API's. They name no address, and no outside path."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.errors import BadInput
from harness.model.case.axis import package_key
from harness.model.text.display import one_line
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


def side_word(what: str, workspace: Path) -> str:
    """Raises BadInput unless it is a version, a revision of this repository, or a path inside."""
    if Path(what).expanduser().exists() or what.lower().endswith((".patch", ".diff")):
        what = what if "://" in what else str(Path(what).expanduser().resolve())
    try:
        check_strangers_axis(package_key("the-subject"), what, inside=workspace)
    except (BadInput, ValueError):
        forms = "a version, latest, git+.@REV, or a wheel, folder or patch inside the workspace"
        raise BadInput(f"'{one_line(what, 80)}' cannot be a side. Give {forms}.") from None
    return what


def case_words(cases: Sequence[str], workspace: Path) -> list[str]:
    """Raises BadInput for a case or a script that lies outside the workspace."""
    for name in cases:
        is_name = re.fullmatch(r"\w[\w.-]*", name) and not Path(name).exists()
        if "=" in name or not (is_name or Path(name).resolve().is_relative_to(workspace)):
            raise BadInput(f"'{one_line(name, 80)}' is no case of this workspace. Give its name.")
    return list(cases)
