"""Days, as people write them and as they are stored."""

from __future__ import annotations

import datetime as dt
import re
from contextlib import suppress

# 2021-08-10, 2021/8/10, 2021年8月10日, 2021-08-10T00:00:00Z
_SEPARATED_DAY = re.compile(
    r"""
    (?P<year> \d{4} ) [-/.年]
    (?P<month> \d{1,2} ) [-/.月]
    (?P<day> \d{1,2} ) 日?
    (?: [T ] 00:00 (?: :00 )? Z? )?  # midnight, which spreadsheets and YAML writers add
    """,
    re.VERBOSE,
)
# 20210810
_COMPACT_DAY = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)")
_FORMATS_WITH_MONTH_NAME = (
    "%d %B %Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%d-%b-%Y",
)


def parse_day(text: str) -> dt.date:
    """Reads a day that starts with its year or names its month. 01/02/2021 is refused."""
    found = _SEPARATED_DAY.fullmatch(text) or _COMPACT_DAY.fullmatch(text)
    if found:
        with suppress(ValueError):
            return dt.date(int(found["year"]), int(found["month"]), int(found["day"]))
    for day_format in _FORMATS_WITH_MONTH_NAME:
        with suppress(ValueError):
            return dt.datetime.strptime(text, day_format).date()
    raise ValueError(
        f"'{text}' is not a day that can be read one way only. Write YYYY-MM-DD, release or today."
    )


def add_days(day: str, days: int) -> str:
    later = dt.date.fromisoformat(day) + dt.timedelta(days=days)
    return later.isoformat()
