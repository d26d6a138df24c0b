"""The hosts that a script may download from, and the addresses that it may not reach."""

from __future__ import annotations

import ipaddress
import re
import urllib.parse
from collections.abc import Iterable, Sequence

from harness.record import Record

_USUAL_PORTS = {"http": 80, "https": 443}
_MOST_NAMED = 3
_NAME = re.compile(r"(?:\*\.(?=.+\.))?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
# Python counts the ranges for examples (RFC 5737) as private, but no network has them for its own.
_FOR_EXAMPLES = tuple(
    map(ipaddress.ip_network, ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"))
)

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


class Host(Record, frozen=True):
    """A host's name or address. In a list of allowed ones, `*.example.org` stands for all below."""

    name: str
    port: int | None = None  # None allows any

    @classmethod
    def parse(cls, text: str) -> Host:
        """Takes `example.org`, `example.org:8080` or `https://example.org/`. Raises ValueError."""
        problem = f"'{text}' is not a host. Write one like models.example.org or *.example.org"
        try:
            parts = urllib.parse.urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
            name, port = (parts.hostname or "").rstrip("."), parts.port
        except ValueError:
            raise ValueError(problem) from None
        if parts.path.strip("/") or parts.query or "@" in parts.netloc:
            raise ValueError(f"{problem}, with no path or password")
        if not (_NAME.fullmatch(name) or as_address(name)):
            raise ValueError(problem)
        return cls(name, port)

    @classmethod
    def of_url(cls, url: str) -> Host:
        """With its port, even if the scheme implies that. Raises ValueError."""
        parts = urllib.parse.urlsplit(url)
        host = cls.parse(parts.netloc.rpartition("@")[2])
        if parts.scheme not in _USUAL_PORTS or host.name.startswith("*"):
            raise ValueError(f"'{url}' is no HTTP address")
        return cls(host.name, host.port or _USUAL_PORTS[parts.scheme])

    def url(self, scheme: str, target: str) -> str:
        """The one spelling of an address on it."""
        host = Host(self.name) if self.port == _USUAL_PORTS[scheme] else self
        return f"{scheme}://{host}{target}"

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port is None else f"{name}:{self.port}"

    @property
    def label(self) -> str:
        """As a user would allow it."""
        return str(Host(self.name) if self.port in _USUAL_PORTS.values() else self)

    @property
    def is_loopback(self) -> bool:
        address = as_address(self.name)
        return (
            address.is_loopback or address.is_unspecified if address else self.name == "localhost"
        )

    def is_among(self, allowed: Iterable[Host]) -> bool:
        return any(one._covers(self) for one in allowed)

    def _covers(self, other: Host) -> bool:
        is_below = self.name.startswith("*.") and other.name.endswith(self.name[1:])
        return (is_below or self.name == other.name) and self.port in (None, other.port)


def describe_blocked(hosts: Sequence[str]) -> str:
    flags = " ".join(f"--allow-download {host}" for host in hosts[:_MOST_NAMED])
    named = ", ".join(hosts[:_MOST_NAMED])
    return f"the sandbox does not let the script use the network to reach {named}. Add {flags}"


def as_address(name: str) -> Address | None:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def may_connect(host: Host, address: Address, allowed: Iterable[Host]) -> bool:
    """Whether an allowed host may be reached at an address that its name resolved to.

    Whoever owns a name can point it at the user's own network, so that must be named itself.
    """
    if address.is_global or any(address in network for network in _FOR_EXAMPLES):
        return True
    is_this_machine = host.name == "localhost" and address.is_loopback
    return is_this_machine or Host(str(address), host.port).is_among(allowed)
