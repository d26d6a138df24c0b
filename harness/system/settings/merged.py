"""The user's own uv and pip settings, merged: which package indexes, and how to reach them.

uv's settings come before pip's.
"""

from __future__ import annotations

import os
from collections.abc import Mapping

from harness.errors import BadInput, suggest
from harness.record import Record
from harness.system.settings.pip import PipOptions, read_pip_options
from harness.system.settings.uv import UvSettings, read_uv_settings
from harness.system.settings.values import index_url, is_on, is_url

__all__ = ["FIRST_INDEX", "Access", "Settings", "UserSettings", "is_on", "read_user_settings"]

FIRST_INDEX = "first-index"
_STRATEGIES = (FIRST_INDEX, "unsafe-first-match", "unsafe-best-match")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


class Settings(Record, frozen=True):
    """The indexes that packages come from. Any address may hold credentials."""

    # None means PyPI.
    default: str | None = None
    extra: tuple[str, ...] = ()
    # Flat lists of files, as for `--find-links`.
    links: tuple[str, ...] = ()
    no_index: bool = False
    # uv's `index-strategy`. None stands for pip's way, where the best version on any index wins.
    strategy: str | None = None


class Access(Record, frozen=True):
    """What it takes to reach the indexes."""

    # Hosts whose certificates are not checked.
    insecure_hosts: tuple[str, ...] = ()
    # The certificates, the proxy and the keyring, as the variables that uv and py-rattler read.
    variables: Mapping[str, str] = {}


class UserSettings(Record, frozen=True):
    """All that the harness takes from the user's uv and pip settings."""

    indexes: Settings
    access: Access


def read_user_settings() -> UserSettings:
    """Read the environment variables, and each of uv's and pip's files once."""
    pip = read_pip_options()
    uv = read_uv_settings()
    return UserSettings(indexes=_merge_indexes(pip, uv), access=_merge_access(pip, uv))


def _merge_indexes(pip: PipOptions, uv: UvSettings) -> Settings:
    uv_variables = uv.indexes_in_variables()
    uv_files = uv.indexes_in_files()
    uv_extra = uv_variables.extra + uv_files.extra
    strategy = _index_strategy(uv, has_extra_index=bool(uv_extra))

    defaults = [
        *uv_variables.defaults,
        *_words(os.environ, "PIP_INDEX_URL"),  # a variable beats any file, even uv's
        *uv_files.defaults,
        *_words(pip, "index-url"),
    ]
    default = None
    if defaults:
        default = index_url(defaults[0])

    extra = uv_extra + _words(pip, "extra-index-url")
    links = uv_variables.links + uv_files.links + _words(pip, "find-links")
    # pip passes over a folder of links that does not exist.
    usable_links = [link for link in links if is_url(link) or os.path.exists(link)]

    return Settings(
        default=default,
        extra=_unique_urls(extra),
        links=_unique_urls(usable_links),
        no_index=is_on(pip.get("no-index")) or is_on(uv.value("no-index")),
        strategy=strategy,
    )


def _index_strategy(uv: UvSettings, *, has_extra_index: bool) -> str | None:
    chosen = uv.value("index-strategy")
    if not chosen:
        # Whoever lists an index for uv counts on uv's default, which hides a stranger's package
        # of the same name on another index (dependency confusion).
        return FIRST_INDEX if has_extra_index else None
    if chosen not in _STRATEGIES:
        hint = suggest(str(chosen), _STRATEGIES)
        raise BadInput(f"unknown uv index-strategy '{chosen}'. {hint}")
    return str(chosen)


def _merge_access(pip: PipOptions, uv: UvSettings) -> Access:
    insecure_hosts = (
        *_words(os.environ, "UV_INSECURE_HOST"),
        *_words(pip, "trusted-host"),
        *uv.insecure_hosts_in_files(),
    )
    variables = _certificate_variables(pip)

    # `native-tls` is the older name of the same setting.
    if is_on(uv.value("system-certs")) or is_on(uv.value("native-tls")):
        variables["UV_SYSTEM_CERTS"] = "true"

    keyring_provider = uv.value("keyring-provider")
    if keyring_provider:
        variables["UV_KEYRING_PROVIDER"] = str(keyring_provider)

    proxy = pip.get("proxy")
    if proxy and not _environment_has_proxy():
        variables["HTTP_PROXY"] = proxy
        variables["HTTPS_PROXY"] = proxy

    return Access(insecure_hosts, variables)


def _certificate_variables(pip: PipOptions) -> dict[str, str]:
    """The `SSL_*` variables. Their paths are absolute, as the tools run in other folders."""
    env = os.environ
    paths = {
        "SSL_CERT_FILE": env.get("SSL_CERT_FILE")
        or pip.get("cert")
        or env.get("REQUESTS_CA_BUNDLE"),
        "SSL_CERT_DIR": env.get("SSL_CERT_DIR"),
        "SSL_CLIENT_CERT": env.get("SSL_CLIENT_CERT") or pip.get("client-cert"),
    }
    variables = {}
    for name, path in paths.items():
        if path:
            variables[name] = os.path.abspath(os.path.expanduser(path))

    client_certificate = variables.get("SSL_CLIENT_CERT")
    if client_certificate and not os.path.exists(client_certificate):
        fix = "Mend SSL_CLIENT_CERT, or pip's client-cert."
        raise BadInput(f"{client_certificate}: the client certificate is missing. {fix}")
    return variables


def _environment_has_proxy() -> bool:
    return any(name.lower() in _PROXY_VARIABLES for name in os.environ)


def _words(options: Mapping[str, str], name: str) -> list[str]:
    """The values of an option that holds a list, separated by white space."""
    return options.get(name, "").split()


def _unique_urls(addresses: list[str]) -> tuple[str, ...]:
    """Addresses as URLs, in order, each once."""
    urls = []
    for address in addresses:
        url = index_url(address)
        if url not in urls:
            urls.append(url)
    return tuple(urls)
