"""Which package indexes the user's own uv and pip settings name. uv's settings come before pip's."""

from __future__ import annotations

import configparser
import os
import re
import sys
import urllib.parse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs
import tomli

from harness.errors import BadInput


@dataclass(frozen=True)
class Settings:
    """A `default` of None means PyPI. `links` are flat lists of files. Any address may hold credentials."""

    default: str | None = None
    extra: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    insecure_hosts: tuple[str, ...] = ()
    no_index: bool = False


def _address(text: str) -> str:
    return text.rstrip("/") if "://" in text else Path(text).expanduser().resolve().as_uri()


def _pip_options() -> dict[str, str]:
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    chosen = os.environ.get("PIP_CONFIG_FILE")
    folders = [Path("/etc"), *map(Path, platformdirs.site_config_dir("pip", False, multipath=True).split(os.pathsep))]
    if not (chosen and os.path.exists(chosen)):
        folders += [Path.home() / ".pip", Path.home() / ".config/pip"]
        folders += [Path(platformdirs.user_config_dir("pip", False, roaming=True))]
    files = [*(folder / name for folder in (*folders, Path(sys.prefix))), *([Path(chosen)] if chosen else [])]
    options: dict[str, str] = {}
    for path in [] if chosen == os.devnull else files:
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            raise BadInput(f"{path}: pip's settings cannot be read. Check them with `pip config list`.") from None
        for section in filter(parser.has_section, ("global", "install")):
            options |= {key.replace("_", "-"): value for key, value in parser.items(section)}
    return options | {k[4:].lower().replace("_", "-"): v for k, v in os.environ.items() if k.startswith("PIP_") and v}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
    except (OSError, ValueError) as error:
        raise BadInput(f"{path}: uv's settings cannot be read ({error}). Mend the file.") from None


def _uv_tables() -> Iterator[Mapping[str, Any]]:
    """The strongest first."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield _read_toml(Path(chosen))
    elif not _is_on(os.environ.get("UV_NO_CONFIG")):
        for folder in (Path.cwd(), *Path.cwd().parents):
            if table := _read_toml(folder / "uv.toml") or _read_toml(folder / "pyproject.toml").get("tool", {}).get(
                "uv"
            ):
                yield table
                break
        own = os.environ.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME") or Path.home() / ".config"
        yield from (_read_toml(Path(folder, "uv", "uv.toml")) for folder in (own, "/etc"))


def _is_on(text: str | None) -> bool:
    return (text or "").lower() in ("1", "true", "yes", "on")


def _signed_in(name: str, url: str) -> str:
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    user, password = (urllib.parse.quote(os.environ.get(f"{prefix}_{k}", ""), "") for k in ("USERNAME", "PASSWORD"))
    return url.replace("://", f"://{user}:{password}@", 1) if name and (user or password) else url


def _uv_variable(*names: str) -> list[str]:
    found = (re.fullmatch(r"(?:([\w-]+)=)?(.+)", word) for name in names for word in os.environ.get(name, "").split())
    return [_signed_in(word[1] or "", word[2]) for word in found if word]


def read_settings() -> Settings:
    defaults = _uv_variable("UV_DEFAULT_INDEX", "UV_INDEX_URL")
    extra = _uv_variable("UV_INDEX", "UV_EXTRA_INDEX_URL")
    links = os.environ.get("UV_FIND_LINKS", "").replace(",", " ").split()
    pip = _pip_options()
    defaults += os.environ.get("PIP_INDEX_URL", "").split()  # a variable is stronger than any file
    for table in _uv_tables():
        for index in table.get("index", ()):
            if "url" in index and not index.get("explicit"):
                found = links if index.get("format") == "flat" else defaults if index.get("default") else extra
                found.append(_signed_in(index.get("name", ""), index["url"]))
        for section in (table.get("pip", {}), table):
            defaults += section.get("index-url", "").split()
            extra += section.get("extra-index-url", ())
            links += section.get("find-links", ())
    defaults += pip.get("index-url", "").split()
    extra += pip.get("extra-index-url", "").split()
    links += pip.get("find-links", "").split()
    return Settings(
        default=_address(defaults[0]) if defaults else None,
        extra=tuple(dict.fromkeys(map(_address, extra))),
        links=tuple(dict.fromkeys(_address(link) for link in links if "://" in link or os.path.exists(link))),
        insecure_hosts=(*os.environ.get("UV_INSECURE_HOST", "").split(), *pip.get("trusted-host", "").split()),
        no_index=_is_on(pip.get("no-index")),
    )
