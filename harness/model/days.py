"""Days, as people write them and as they are stored."""

from __future__ import annotations

import datetime as dt
import re

_DAY = re.compile(
    r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?(?:[T ]00:00(?::00)?Z?)?|(\d{4})(\d\d)(\d\d)"
)


def parse_day(text: str) -> dt.date:
    if found := _DAY.fullmatch(text):
        try:
            return dt.date(*(int(part) for part in found.groups() if part))
        except ValueError:
            pass
    for spelling in (
        "%d %B %Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%b %d, %Y",
        "%B %d %Y",
        "%b %d %Y",
        "%d-%b-%Y",
    ):
        try:
            return dt.datetime.strptime(text, spelling).date()
        except ValueError:
            continue
    raise ValueError(
        f"'{text}' is not a day that can be read one way only. Write YYYY-MM-DD, release or today."
    )


def add_days(day: str, days: int) -> str:
    return (dt.date.fromisoformat(day) + dt.timedelta(days)).isoformat()
