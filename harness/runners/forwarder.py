"""A Windows DLL with no code of its own, whose one export names a function of another DLL."""

from __future__ import annotations

import struct

_BLOCK = 0x200  # the headers fill the file's first block, and the export table its second
_PAGE = 0x1000  # where that table lies once it is loaded


def _exports(library: str, function: str, target: str) -> bytes:
    """An address that points back into the table is, by the PE format, the name of a function elsewhere."""
    addresses, names, ordinals, texts = (_PAGE + offset for offset in (40, 44, 48, 50))
    at_function = texts + len(library) + 1
    at_target = at_function + len(function) + 1
    directory = struct.pack("<12x7I", texts, 1, 1, 1, addresses, names, ordinals)
    return (
        directory
        + struct.pack("<IIH", at_target, at_function, 0)
        + f"{library}\0{function}\0{target}\0".encode()
    )


def forwarder(library: str, function: str, target: str) -> bytes:
    """An x86-64 DLL named `library`. `target` is written `dll.function`."""
    table = _exports(library, function, target)
    stub = b"MZ".ljust(60, b"\0") + struct.pack("<I", 64)
    file = struct.pack(
        "<4sHH12xHH", b"PE", 0x8664, 1, 240, 0x2022
    )  # one section; a DLL with 64-bit addresses
    layout = struct.pack(
        "<H22xQIIH6xH6xII4xH", 0x20B, 0x1_8000_0000, _PAGE, _BLOCK, 6, 6, 2 * _PAGE, _BLOCK, 3
    )
    directories = struct.pack(
        "<H36xIII120x", 0x140, 16, _PAGE, len(table)
    )  # it may be loaded at any address
    section = struct.pack(
        "<8sIIII12xI", b".edata", len(table), _PAGE, _BLOCK, _BLOCK, 0x4000_0040
    )  # read-only data
    return (stub + file + layout + directories + section).ljust(_BLOCK, b"\0") + table.ljust(
        _BLOCK, b"\0"
    )
