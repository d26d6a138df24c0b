"""The user's own uv and pip settings: which package indexes, and how to reach them. uv's come before pip's."""

from __future__ import annotations

import configparser
import os
import re
import sys
import urllib.parse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import msgspec
import platformdirs
import tomli

from harness.errors import BadInput, suggest
from harness.model.redaction import quote_credentials, redact

FIRST_INDEX = "first-index"
_STRATEGIES = (FIRST_INDEX, "unsafe-first-match", "unsafe-best-match")
Table = Mapping[str, Any]


@dataclass(frozen=True)
class Settings:
    """A `default` of None means PyPI. `links` are flat lists of files. Any address may hold credentials.

    `strategy` is uv's word for choosing among indexes; None stands for pip's way, where the best version wins.
    """

    default: str | None = None
    extra: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    no_index: bool = False
    strategy: str | None = None


@dataclass(frozen=True)
class Access:
    """`variables` say the certificates, the proxy and the keyring in the way that uv and py-rattler read them."""

    insecure_hosts: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


def is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")


def _address(text: str, folder: Path = Path()) -> str:
    if not text or ("://" in text and not text[0].isalpha()):
        cure = "Mend it in your uv or pip settings; pip's take no quotes."
        raise BadInput(f"'{redact(text)}' is not the address of an index. {cure}")
    return (
        quote_credentials(text.rstrip("/"))
        if "://" in text
        else (folder / Path(text).expanduser()).resolve().as_uri()
    )


def _pip_options() -> dict[str, str]:
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    chosen = os.environ.get("PIP_CONFIG_FILE")
    folders = [
        *platformdirs.site_config_dir("pip", False, multipath=True).split(os.pathsep),
        "/etc",
    ]
    if not (chosen and os.path.exists(chosen)):
        folders += [os.path.expanduser(f"~/{folder}") for folder in (".pip", ".config/pip")]
        folders += [platformdirs.user_config_dir("pip", False, roaming=True)]
    files = [
        *(Path(folder, name) for folder in (*folders, sys.base_prefix, sys.prefix)),
        *([Path(chosen)] if chosen else []),
    ]
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in [] if chosen == os.devnull else files:
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            raise BadInput(
                f"{path}: pip's settings cannot be read. Check them with `pip config list`."
            ) from None
        for section in filter(parser.has_section, sections):
            sections[section] |= {
                key.replace("_", "-"): value for key, value in parser.items(section)
            }
    variables = {
        k[4:].lower().replace("_", "-"): v
        for k, v in os.environ.items()
        if k.startswith("PIP_") and v
    }
    return sections["global"] | sections["install"] | variables


class _UvIndex(TypedDict, total=False):
    url: str
    name: str


_UvKeys = TypedDict(
    "_UvKeys",
    {
        "index": list[_UvIndex],
        "index-url": str,
        "extra-index-url": list[str],
        "find-links": list[str],
        "allow-insecure-host": list[str],
        "pip": dict[str, Any],
    },
    total=False,
)


def _read_uv(path: Path, *keys: str) -> Table | None:
    """The table under these keys, if the file has one."""
    try:
        table = tomli.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else None
        for key in keys:
            table = table.get(key) if isinstance(table, dict) else None
        if table is not None:
            msgspec.convert(msgspec.convert(table, _UvKeys).get("pip", {}), _UvKeys)
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        raise BadInput(f"{path}: uv's settings cannot be read ({error}). Mend the file.") from None
    return table


def _uv_files() -> Iterator[tuple[Path, Table]]:
    """Each file's folder and table, the strongest first."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield Path(chosen).parent, _read_uv(Path(chosen)) or {}
        return
    if is_on(os.environ.get("UV_NO_CONFIG")):
        return
    for folder in (Path.cwd(), *Path.cwd().parents):
        plain = _read_uv(folder / "uv.toml")
        if (
            table := _read_uv(folder / "pyproject.toml", "tool", "uv") if plain is None else plain
        ) is not None:
            yield folder, table
            break
    if os.name == "nt":
        own, shared = os.environ.get("APPDATA", ""), [os.environ.get("PROGRAMDATA", "")]
    else:
        own = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        shared = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    for name in (own, *[name for name in shared if Path(name, "uv", "uv.toml").is_file()][:1]):
        yield Path(name, "uv"), _read_uv(Path(name, "uv", "uv.toml")) or {}


def _uv_tables() -> list[tuple[Path, Table]]:
    """A file's `pip` section is stronger than the rest of it."""
    return [
        (folder, section)
        for folder, table in _uv_files()
        for section in (table.get("pip", {}), table)
    ]


def _uv_value(tables: list[tuple[Path, Table]], key: str) -> Any:
    variable = os.environ.get(f"UV_{key.replace('-', '_').upper()}")
    return variable or next((table[key] for _, table in tables if key in table), None)


def _signed_in(name: str, url: str) -> str:
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    user, password = (
        urllib.parse.quote(os.environ.get(f"{prefix}_{k}", ""), "")
        for k in ("USERNAME", "PASSWORD")
    )
    return (
        url.replace("://", f"://{user}:{password}@", 1)
        if name and (user or password) and "@" not in url
        else url
    )


def _uv_variable(*names: str) -> list[str]:
    found = (
        re.fullmatch(r"(?:([\w.-]+)=)?(.+)", word)
        for name in names
        for word in os.environ.get(name, "").split()
    )
    return [_signed_in(word[1] or "", word[2]) for word in found if word]


def read_settings() -> Settings:
    pip, tables = _pip_options(), _uv_tables()
    defaults = _uv_variable("UV_DEFAULT_INDEX", "UV_INDEX_URL")
    defaults += os.environ.get("PIP_INDEX_URL", "").split()  # a variable is stronger than any file
    extra = _uv_variable("UV_INDEX", "UV_EXTRA_INDEX_URL")
    links = os.environ.get("UV_FIND_LINKS", "").replace(",", " ").split()
    for folder, table in tables:
        for index in table.get("index", ()):
            if "url" in index and (index.get("default") or not index.get("explicit")):
                found = (
                    links
                    if index.get("format") == "flat"
                    else defaults
                    if index.get("default")
                    else extra
                )
                found.append(_signed_in(index.get("name", ""), _address(index["url"], folder)))
        defaults += [_address(table["index-url"], folder)] if "index-url" in table else []
        extra += [_address(text, folder) for text in table.get("extra-index-url", ())]
        links += [_address(text, folder) for text in table.get("find-links", ())]
    # Who lists an index for uv counts on it to hide a stranger's package of the same name elsewhere.
    strategy = _uv_value(tables, "index-strategy") or (FIRST_INDEX if extra else None)
    if strategy not in (None, *_STRATEGIES):
        raise BadInput(
            f"unknown uv index-strategy '{strategy}'. {suggest(str(strategy), _STRATEGIES)}"
        )
    defaults += pip.get("index-url", "").split()
    extra += pip.get("extra-index-url", "").split()
    links += pip.get("find-links", "").split()
    return Settings(
        default=_address(defaults[0]) if defaults else None,
        extra=tuple(dict.fromkeys(map(_address, extra))),
        links=tuple(
            dict.fromkeys(_address(link) for link in links if "://" in link or os.path.exists(link))
        ),
        no_index=is_on(pip.get("no-index")) or is_on(_uv_value(tables, "no-index")),
        strategy=strategy,
    )


def read_access() -> Access:
    pip, tables, env = _pip_options(), _uv_tables(), os.environ
    hosts = [*env.get("UV_INSECURE_HOST", "").split(), *pip.get("trusted-host", "").split()]
    hosts += [host for _, table in tables for host in table.get("allow-insecure-host", ())]
    files = {
        "SSL_CERT_FILE": env.get("SSL_CERT_FILE")
        or pip.get("cert")
        or env.get("REQUESTS_CA_BUNDLE"),
        "SSL_CERT_DIR": env.get("SSL_CERT_DIR"),
        "SSL_CLIENT_CERT": env.get("SSL_CLIENT_CERT") or pip.get("client-cert"),
    }
    variables = {
        name: os.path.abspath(os.path.expanduser(path)) for name, path in files.items() if path
    }
    if not os.path.exists(own := variables.get("SSL_CLIENT_CERT", os.curdir)):
        raise BadInput(
            f"{own}: the client certificate is missing. Mend SSL_CLIENT_CERT, or pip's client-cert."
        )
    if any(is_on(_uv_value(tables, key)) for key in ("system-certs", "native-tls")):
        variables["UV_SYSTEM_CERTS"] = "true"
    if provider := _uv_value(tables, "keyring-provider"):
        variables["UV_KEYRING_PROVIDER"] = str(provider)
    if pip.get("proxy") and not any(
        name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in env
    ):
        variables |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), pip["proxy"])
    return Access(tuple(hosts), variables)


@dataclass(frozen=True)
class UserSettings:
    indexes: Settings
    access: Access


def read_user_settings() -> UserSettings:
    return UserSettings(read_settings(), read_access())
