"""A Windows DLL with no code of its own, whose one export names a function of another DLL.

The layout is that of https://learn.microsoft.com/windows/win32/debug/pe-format. An `x` in a format
stands for fields that stay zero.
"""

from __future__ import annotations

import struct

_BLOCK = 0x200  # the headers fill the file's first block, and the export table its second
_PAGE = 0x1000  # where that table lies once it is loaded

_X86_64 = 0x8664
_PE32_PLUS = 0x20B
_IMAGE_BASE = 0x1_8000_0000
_EXECUTABLE_LARGE_ADDRESS_DLL = 0x2022
_RELOCATABLE_AND_NO_EXECUTE = 0x140
_READ_ONLY_DATA = 0x4000_0040
_CONSOLE = 3
_WINDOWS_VISTA = 6
_DIRECTORY_COUNT = 16
_DIRECTORY_BYTES = 40


def _export_table(library: str, function: str, target: str) -> bytes:
    """An export whose address points back into this table is the name of a function elsewhere."""
    addresses_at = _PAGE + _DIRECTORY_BYTES
    names_at = addresses_at + 4
    ordinals_at = names_at + 4
    library_at = ordinals_at + 2
    function_at = library_at + len(library) + 1
    target_at = function_at + len(function) + 1

    directory = struct.pack("<12xI", library_at)
    directory += struct.pack("<3I", 1, 1, 1)  # the first ordinal; one address; one name
    directory += struct.pack("<3I", addresses_at, names_at, ordinals_at)
    lists = struct.pack("<IIH", target_at, function_at, 0)
    return directory + lists + f"{library}\0{function}\0{target}\0".encode()


def _optional_header(table_size: int) -> bytes:
    header = struct.pack("<H22xQ", _PE32_PLUS, _IMAGE_BASE)
    header += struct.pack("<II", _PAGE, _BLOCK)  # the alignment in memory, and in the file
    header += struct.pack("<H6xH6x", _WINDOWS_VISTA, _WINDOWS_VISTA)  # the oldest system
    header += struct.pack("<II4x", 2 * _PAGE, _BLOCK)  # the size in memory, and of the headers
    header += struct.pack("<HH36x", _CONSOLE, _RELOCATABLE_AND_NO_EXECUTE)
    header += struct.pack("<III120x", _DIRECTORY_COUNT, _PAGE, table_size)  # exports come first
    return header


def forwarder(library: str, function: str, target: str) -> bytes:
    """An x86-64 DLL named `library`. `target` is written `dll.function`."""
    table = _export_table(library, function, target)
    dos_header = b"MZ".ljust(60, b"\0") + struct.pack("<I", 64)  # ends with the next one's place
    optional_header = _optional_header(len(table))
    sections = 1
    file_header = struct.pack("<4sHH12x", b"PE", _X86_64, sections)
    file_header += struct.pack("<HH", len(optional_header), _EXECUTABLE_LARGE_ADDRESS_DLL)
    section = struct.pack("<8sII", b".edata", len(table), _PAGE)  # its size and place in memory
    section += struct.pack("<II12xI", _BLOCK, _BLOCK, _READ_ONLY_DATA)  # and in the file
    headers = dos_header + file_header + optional_header + section
    return headers.ljust(_BLOCK, b"\0") + table.ljust(_BLOCK, b"\0")
