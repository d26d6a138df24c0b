"""The one kind of record in this package: a msgspec struct.

    class Point(Record, frozen=True):
        x: int

Structs are quick to define, which a command's start needs, and they are read from JSON with their
types checked, which stored results need.
"""

from typing import TYPE_CHECKING

from msgspec import Struct as Record, field

if TYPE_CHECKING:
    # mypy checks the keywords of this `replace` against a record's fields, and not msgspec's.
    from dataclasses import replace
else:
    from msgspec.structs import replace

__all__ = ["Record", "field", "replace"]
