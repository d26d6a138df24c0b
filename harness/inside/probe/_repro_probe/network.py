"""Noting which hosts the script asks for, since with no network its error often names none.

A client that ignores HTTPS_PROXY, such as aiohttp, is sent to the harness's proxy from here.
"""

import os

from _repro_probe import imports, journal
from _repro_probe.journal import ORDERS

PROXY = ("127.0.0.1", ORDERS["proxy"])
AUTHORITY = os.environ.get("SSL_CERT_FILE")


def is_served(name, port):
    for allowed, allowed_port in ORDERS["served"]:
        is_below = allowed.startswith("*.") and name.endswith(allowed[1:])
        if (is_below or name == allowed) and allowed_port in (None, port):
            return True
    return False


@imports.after_import("socket")
def watch(socket):
    original = socket.getaddrinfo

    def getaddrinfo(host, port, *arguments, **keywords):
        name = host.decode("latin-1") if isinstance(host, bytes) else host
        is_outward = isinstance(name, str) and port and (name, port) != PROXY
        if is_outward and is_served(name.lower().rstrip("."), port):
            host, port = PROXY
        elif is_outward and ORDERS["offline"]:
            journal.add("asked for", name, str(port))
        return original(host, port, *arguments, **keywords)

    imports.replace(socket, "getaddrinfo", getaddrinfo)
    imports.call_first(socket.socket, "listen", lambda *_: journal.add("listens"))


if ORDERS["proxy"]:

    @imports.after_import("certifi")
    def trust_the_proxy(certifi):
        imports.replace(certifi, "where", lambda: AUTHORITY)
