"""`.pyc` files: where they lie, and whether they are current and the harness's own."""

from __future__ import annotations

import os

from harness.model.case.pythons import number_of

SEAL_SECONDS = 10**9
_NANOSECONDS = 10**9
_HASH_BASED = (b"\1\0\0\0", b"\3\0\0\0")  # the flags of PEP 552


def cache_path(source: str, minor: str) -> str:
    """Where the bytecode of a source lies. Both paths are relative, and written with `/`."""
    folder, slash, filename = source.rpartition("/")
    stem = filename.removesuffix(".py")
    digits = number_of(minor).replace(".", "")
    return f"{folder}{slash}__pycache__/{stem}.cpython-{digits}.pyc"


def is_sealed(size: int, time_ns: int) -> bool:
    """The compiler sets each file's time by its size, so that any later write to it shows."""
    return time_ns == (SEAL_SECONDS + size) * _NANOSECONDS


def is_current(bytecode: str, source: str) -> bool:
    """Whether Python would take this file for the source as it is now."""
    try:
        with open(bytecode, "rb") as file:
            header = file.read(12)
        seconds = int(os.stat(source).st_mtime)
    except OSError:
        return False
    stamp = (seconds & 0xFFFFFFFF).to_bytes(4, "little")
    # After the magic number, Python 3.6 has the source's time. Later ones have flags before it.
    second_word = header[4:8]
    third_word = header[8:12]
    return stamp in (second_word, third_word) or second_word in _HASH_BASED
