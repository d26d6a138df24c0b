"""Amounts of memory and disk."""

from __future__ import annotations

import re

MB = 2**20
_UNITS = {"k": 2**10, "m": MB, "g": 2**30, "t": 2**40}


def parse_size(text: str) -> int:
    """Bytes in `2GB` or `512 MiB`. Every unit is a power of 1,024."""
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?)\s*([kmgt])(?:i?b)?", text.strip().lower())
    if not found:
        raise ValueError(f"'{text}' is not a size. Give it a unit, as in 512MB or 2GB.")
    return int(float(found[1]) * _UNITS[found[2]])


def describe_size(size: float) -> str:
    return f"{size / 2**30:.1f} GB" if size >= 2**30 else f"{size / MB:.0f} MB"
