"""The settings that `uv pip install` would get from the user's files and environment variables."""

from __future__ import annotations

import os
import re
import urllib.parse
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

import msgspec
import tomli

from harness.errors import BadInput
from harness.record import Record
from harness.system.settings.values import index_url, is_on

Table = Mapping[str, Any]

# in-house=https://example.org/simple
_INDEX_WITH_OPTIONAL_NAME = re.compile(r"(?: (?P<name> [\w.-]+ ) = )? (?P<url> .+ )", re.VERBOSE)


class _IndexShape(TypedDict, total=False):
    """An `[[index]]` table of uv's settings."""

    url: str
    name: str


# The keys whose types are checked as a file is read. Others are uv's business.
_TableShape = TypedDict(
    "_TableShape",
    {
        "index": list[_IndexShape],
        "index-url": str,
        "extra-index-url": list[str],
        "find-links": list[str],
        "allow-insecure-host": list[str],
        "pip": dict[str, Any],
    },
    total=False,
)


class _Section(Record, frozen=True):
    """A table of settings, and the folder from which its relative paths start."""

    folder: Path
    table: Table


class Indexes(Record):
    """The addresses of indexes by their role, the strongest first."""

    defaults: list[str] = []
    extra: list[str] = []
    links: list[str] = []


class UvSettings:
    """uv's files, read once, and the `UV_*` variables, which beat them."""

    def __init__(self, sections: list[_Section]) -> None:
        self._sections = sections  # the strongest first

    def value(self, key: str) -> Any:
        """The strongest value of a setting such as `index-strategy`, or None."""
        variable = "UV_" + key.replace("-", "_").upper()
        if os.environ.get(variable):
            return os.environ[variable]
        for section in self._sections:
            if key in section.table:
                return section.table[key]
        return None

    def insecure_hosts_in_files(self) -> list[str]:
        hosts = []
        for section in self._sections:
            hosts += section.table.get("allow-insecure-host", [])
        return hosts

    def indexes_in_files(self) -> Indexes:
        found = Indexes()
        for section in self._sections:
            folder, table = section.folder, section.table
            for entry in table.get("index", ()):
                _add_index_entry(found, entry, folder)
            if "index-url" in table:
                found.defaults.append(index_url(table["index-url"], folder))
            for text in table.get("extra-index-url", ()):
                found.extra.append(index_url(text, folder))
            for text in table.get("find-links", ()):
                found.links.append(index_url(text, folder))
        return found

    def indexes_in_variables(self) -> Indexes:
        links = os.environ.get("UV_FIND_LINKS", "")
        return Indexes(
            defaults=_indexes_in("UV_DEFAULT_INDEX") + _indexes_in("UV_INDEX_URL"),
            extra=_indexes_in("UV_INDEX") + _indexes_in("UV_EXTRA_INDEX_URL"),
            links=links.replace(",", " ").split(),
        )


def read_uv_settings() -> UvSettings:
    sections = []
    for file in _read_files():
        # A file's `[pip]` table beats the rest of it.
        sections.append(_Section(file.folder, file.table.get("pip", {})))
        sections.append(file)
    return UvSettings(sections)


def _add_index_entry(found: Indexes, entry: Table, folder: Path) -> None:
    """File one `[[index]]` table under its role."""
    is_default = entry.get("default")
    # An explicit index serves only the packages that a project pins to it.
    is_for_pinned_only = entry.get("explicit") and not is_default
    if "url" not in entry or is_for_pinned_only:
        return

    url = index_url(entry["url"], folder)
    url = _with_credentials(url, entry.get("name"))
    if entry.get("format") == "flat":
        found.links.append(url)
    elif is_default:
        found.defaults.append(url)
    else:
        found.extra.append(url)


def _indexes_in(variable: str) -> list[str]:
    urls = []
    for word in os.environ.get(variable, "").split():
        index = _INDEX_WITH_OPTIONAL_NAME.fullmatch(word)
        if index:
            urls.append(_with_credentials(index["url"], index["name"]))
    return urls


def _with_credentials(url: str, name: str | None) -> str:
    """A named index's URL, with `UV_INDEX_<NAME>_USERNAME` and `_PASSWORD` if it has no login."""
    if not name or "@" in url:
        return url
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    user = _quoted_variable(f"{prefix}_USERNAME")
    password = _quoted_variable(f"{prefix}_PASSWORD")
    if not user and not password:
        return url
    return url.replace("://", f"://{user}:{password}@", 1)


def _quoted_variable(name: str) -> str:
    return urllib.parse.quote(os.environ.get(name, ""), safe="")


def _read_files() -> list[_Section]:
    """The project's, the user's and the system's settings, the strongest first."""
    chosen = os.environ.get("UV_CONFIG_FILE")
    if chosen:
        return [_read_uv_toml(Path(chosen))]
    if is_on(os.environ.get("UV_NO_CONFIG")):
        return []

    files = []
    project = _read_project_file()
    if project is not None:
        files.append(project)
    files.append(_read_uv_toml(Path(_user_folder(), "uv", "uv.toml")))
    for folder in _system_folders():
        path = Path(folder, "uv", "uv.toml")
        if path.is_file():
            files.append(_read_uv_toml(path))
            break  # uv reads only the first one
    return files


def _user_folder() -> str:
    if os.name == "nt":
        return os.environ.get("APPDATA", "")
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def _system_folders() -> list[str]:
    if os.name == "nt":
        return [os.environ.get("PROGRAMDATA", "")]
    folders = os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg"
    return [*folders.split(":"), "/etc"]


def _read_project_file() -> _Section | None:
    """The nearest `uv.toml`, or `pyproject.toml` with a `[tool.uv]`, here or in a folder above."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        table = _read_table(folder / "uv.toml")
        if table is None:
            table = _read_table(folder / "pyproject.toml", "tool", "uv")
        if table is not None:
            return _Section(folder, table)
    return None


def _read_uv_toml(path: Path) -> _Section:
    """A file's settings. A missing file has none."""
    return _Section(path.parent, _read_table(path) or {})


def _read_table(path: Path, *keys: str) -> Table | None:
    """The table under these nested keys, or None if the file or the table does not exist."""
    try:
        if not path.is_file():
            return None
        text = path.read_text(encoding="utf-8-sig")  # Windows editors may write a byte order mark
        table = tomli.loads(text)
        for key in keys:
            if not isinstance(table, dict) or key not in table:
                return None
            table = table[key]
        _check_types(table)
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        raise BadInput(f"{path}: uv's settings cannot be read ({error}). Mend the file.") from None
    return table


def _check_types(table: object) -> None:
    checked = msgspec.convert(table, _TableShape)
    msgspec.convert(checked.get("pip", {}), _TableShape)
