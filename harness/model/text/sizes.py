"""Amounts of memory and disk."""

from __future__ import annotations

import re

KB = 2**10
MB = 2**20
GB = 2**30
TB = 2**40
_UNITS = {"k": KB, "m": MB, "g": GB, "t": TB}

# 2gb, 1.5g, 512 mib
_SIZE = re.compile(
    r"""
    (?P<number> [0-9]{1,15} (?: \. [0-9]+ )? )
    \s*
    (?P<unit> [kmgt] ) (?: i?b )?
    """,
    re.VERBOSE,
)


def parse_size(text: str) -> int:
    """Bytes in `2GB` or `512 MiB`. Every unit is a power of 1,024."""
    found = _SIZE.fullmatch(text.strip().lower())
    if not found:
        raise ValueError(f"'{text}' is not a size. Give it a unit, as in 512MB or 2GB.")
    return int(float(found["number"]) * _UNITS[found["unit"]])


def describe_size(size: float) -> str:
    if size >= GB:
        return f"{size / GB:.1f} GB"
    return f"{size / MB:.0f} MB"
