"""A script's inline metadata (PEP 723), read as uv reads it. What cannot be honoured is refused."""

from __future__ import annotations

import datetime as dt
import re
from pathlib import Path
from typing import Any

import tomli
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from harness.errors import BadInput, suggest
from harness.model.case.days import add_days, parse_day
from harness.model.case.pythons import OLDEST_MINOR, nearest_allowed, newest_patch
from harness.model.text.display import one_line
from harness.model.text.source import METADATA_BLOCK
from harness.record import Record
from harness.system import machine

Table = dict[str, Any]

_OPENING = re.compile(r"^#[ \t]*///[ \t]*script\b", re.MULTILINE)

_KNOWN = ("dependencies", "requires-python", "tool")
_HONOURED_OF_UV = ("exclude-newer", "constraint-dependencies", "sources")
_REVISIONS = ("rev", "tag", "branch")

# 7 days, 24 hours, or ISO 8601's P7D
_AGE = re.compile(r"P?T?(?P<number>\d{1,5}) ?(?P<unit>w|d|h)[a-z]*(?: ago)?", re.IGNORECASE)
_HOURS_IN = {"w": 168, "d": 24, "h": 1}
# 2024-12-04T00:00:00Z, 2024-12-04T23:59:59.999+00:00
_MOMENT = re.compile(r"(?P<time>.{10}[T ][\d:]+)(?:\.\d+)?(?P<zone>Z|[-+][\d:]+)")


class Header(Record, frozen=True):
    """What a header asks for."""

    python: str | None = None
    as_of: str | None = None
    requirements: tuple[Requirement, ...] = ()
    constraints: tuple[Requirement, ...] = ()


def read_header(text: str, path: Path) -> Header:
    """Raises BadInput, with the line."""
    openings = list(_OPENING.finditer(text))
    if not openings:
        return Header()
    first_line = text.count("\n", 0, openings[0].start()) + 1
    block = METADATA_BLOCK.search(text)
    if not block:
        fix = "Start it with '# /// script' and end it with '# ///', with only comments between."
        raise BadInput(f"{path}:{first_line}: the script's header is not closed. {fix}")
    if len(METADATA_BLOCK.findall(text)) > 1:
        raise BadInput(f"{path}:{first_line}: the script has two headers. Keep one.")

    lines = [line.removeprefix("#").removeprefix(" ") for line in block[0].splitlines()[1:-1]]
    try:
        return _from_metadata(tomli.loads("\n".join(lines)), path.parent)
    except tomli.TOMLDecodeError as error:
        problem = f"the script's header is not TOML: {error.msg}"
        fix = 'Write it as in: # dependencies = ["numpy==2.0"]'
        raise BadInput(f"{path}:{first_line + error.lineno}: {problem}. {fix}") from None
    except ValueError as error:
        said = one_line(str(error).partition("\n")[0])
        raise BadInput(f"{path}:{first_line}: in the script's header: {said}") from None


def _from_metadata(metadata: Table, folder: Path) -> Header:
    for key in metadata.keys() - set(_KNOWN):
        raise ValueError(f"unknown key '{key}'. {suggest(key, _KNOWN)}")
    for_uv = _table(_table(metadata, "tool"), "uv")
    for key in sorted(for_uv.keys() - set(_HONOURED_OF_UV)):
        raise ValueError(f"tool.uv.{key} cannot be honoured. Remove it, or write a case.")

    sources = {str(canonicalize_name(name)): one for name, one in _table(for_uv, "sources").items()}
    requirements = _requirements(metadata, "dependencies")
    for requirement in requirements:
        if (source := sources.get(canonicalize_name(requirement.name))) is not None:
            requirement.url = _address(requirement.name, source, folder)
            requirement.specifier = SpecifierSet()
    return Header(
        python=_python(str(metadata["requires-python"])) if "requires-python" in metadata else None,
        as_of=_last_day(str(for_uv["exclude-newer"])) if for_uv.get("exclude-newer") else None,
        requirements=requirements,
        constraints=_requirements(for_uv, "constraint-dependencies"),
    )


def _table(parent: Table, key: str) -> Table:
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise ValueError(f"{key} must be a table. Write it as in [tool.uv].")
    return table


def _requirements(table: Table, key: str) -> tuple[Requirement, ...]:
    lines = table.get(key, [])
    if not isinstance(lines, list):
        raise ValueError(f'{key} must be a list. Write one like ["numpy==2.0"].')
    found = []
    for line in map(str, lines):
        try:
            found.append(Requirement(line))
        except ValueError:
            raise ValueError(f"'{line}' is not a requirement. Write one like numpy==2.0.") from None
    return tuple(found)


def _python(requires_python: str) -> str:
    allowed = SpecifierSet(requires_python)
    python = nearest_allowed(machine.PYTHON, allowed)
    if newest_patch(python) not in allowed:
        raise ValueError(f"requires-python {allowed} allows no Python from 3.{OLDEST_MINOR} on.")
    return python


def _address(name: str, source: object, folder: Path) -> str:
    """An entry of `[tool.uv.sources]` as a requirement's address."""
    if isinstance(source, dict) and "path" in source and source.keys() <= {"path", "editable"}:
        return (folder / str(source["path"])).resolve().as_uri()
    if (
        isinstance(source, dict)
        and "git" in source
        and source.keys() <= {"git", "subdirectory", *_REVISIONS}
    ):
        revision = next((source[key] for key in _REVISIONS if key in source), "HEAD")
        inside = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
        return f"git+{str(source['git']).removeprefix('git+')}@{revision}{inside}"
    problem = f"tool.uv.sources.{name} cannot be honoured: only one `path` or `git` can"
    raise ValueError(f"{problem}. For an index, write a case with `indexes`.")


def _last_day(exclude_newer: str) -> str:
    """The last whole day, in UTC, that `exclude-newer` lets in."""
    if age := _AGE.fullmatch(exclude_newer):
        hours = int(age["number"]) * _HOURS_IN[age["unit"].lower()]
        moment = dt.datetime.now(dt.timezone.utc) - dt.timedelta(hours=hours)
        return add_days(moment.date().isoformat(), -1)
    written = _MOMENT.fullmatch(exclude_newer)
    if not written:
        return parse_day(exclude_newer).isoformat()

    zoned = dt.datetime.fromisoformat(written["time"] + written["zone"].replace("Z", "+00:00"))
    moment = zoned.astimezone(dt.timezone.utc)
    day = moment.date().isoformat()
    if moment.time() == dt.time():
        return add_days(day, -1)
    if moment.time() == dt.time(23, 59, 59):
        return day
    problem = f"exclude-newer {exclude_newer} cannot be honoured: packages are dated by the day"
    raise ValueError(f"{problem}. Write {day}T00:00:00Z.")
