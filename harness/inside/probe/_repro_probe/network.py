"""Noting which hosts the script asks for. With no network, its error often names none."""

from _repro_probe import imports, journal


def note_host(host, port, *_, **__):
    if host and port:  # with no port, it only looks a name up
        name = host.decode() if isinstance(host, bytes) else host
        journal.add("asked for", name, str(port))


@imports.after_import("socket")
def watch(socket):
    imports.call_first(socket, "getaddrinfo", note_host)
    imports.call_first(socket.socket, "listen", lambda *_: journal.add("listens"))
