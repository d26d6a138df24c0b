"""Checking that a cell's locale and time zone are really in force. If not, it is skipped."""

from __future__ import annotations

import datetime as dt
import zoneinfo
from collections.abc import Callable, Sequence

import msgspec

from harness.errors import Skipped
from harness.model.case.axis import Axes
from harness.model.case.regional import Locale, locales_of, main_locale, time_zone_of
from harness.record import Record
from harness.runners.regional import codec_name

# A day of January and one of July 2023, so that summer time counts on both sides of the equator.
_MOMENTS = (1_673_784_000, 1_689_422_400)
# The character sets that a Windows code page stands for, beside itself.
_WITHIN_CODE_PAGE = {
    "gbk": ("gb2312",),
    "cp950": ("big5",),
    "cp932": ("shift_jis",),
    "cp949": ("euc_kr",),
    "cp874": ("tis-620",),
    "cp1250": ("iso8859-2",),
    "cp1251": ("iso8859-5",),
    "cp1252": ("iso8859-1", "iso8859-15"),
    "cp1253": ("iso8859-7",),
    "cp1254": ("iso8859-9",),
    "cp1255": ("iso8859-8",),
    "cp1256": ("iso8859-6",),
    "cp1257": ("iso8859-13",),
}


class _Facts(Record):
    """What `inside/regional_check.py` prints."""

    locale: str | None
    offsets: list[int]  # from UTC, in seconds
    language: str | None = None  # this and the next are Windows'
    code_page: str | None = None


def check_regional_settings(axes: Axes, run_check: Callable[[Sequence[str]], bytes]) -> None:
    """Raises Skipped unless a cell's locale and time zone are in force.

    `run_check` runs the check in the cell, with some arguments, and gives its output.
    """
    locale = main_locale(axes)
    zone = time_zone_of(axes)
    if locale is None and zone is None:
        return
    expected_offsets = _offsets_in(zone) if zone else None
    last_line = run_check(list(map(str, _MOMENTS))).strip().rpartition(b"\n")[2]
    try:
        facts = msgspec.json.decode(last_line, type=_Facts)
    except msgspec.DecodeError:
        return  # Python does not start with these settings, which the attempt will show

    if expected_offsets and facts.offsets != expected_offsets:
        raise Skipped(f"the time zone {zone} does not take effect on this runner")
    if locale and facts.code_page:
        _check_on_windows(locale, facts.language, facts.code_page)
    elif locale and facts.locale is None:
        names = ", ".join(dict.fromkeys(each.name for each in locales_of(axes).values()))
        raise Skipped(f"the locale {names} does not take effect on this runner")


def _offsets_in(zone: str) -> list[int]:
    try:
        rules = zoneinfo.ZoneInfo(zone)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        fix = "write one such as Asia/Shanghai, or run `repro doctor --install`"
        raise Skipped(f"this machine knows no time zone {zone}; {fix}") from None
    offsets = [dt.datetime.fromtimestamp(moment, rules).utcoffset() for moment in _MOMENTS]
    return [int(offset.total_seconds()) for offset in offsets if offset is not None]


def _check_on_windows(locale: Locale, language: str | None, code_page: str) -> None:
    if language != locale.language:
        raise Skipped(f"the locale {locale.name} does not take effect: Windows has {language}")
    if locale.charset is None:
        return
    own = codec_name(code_page)
    if codec_name(locale.charset) not in (own, *_WITHIN_CODE_PAGE.get(own, ())):
        problem = f"Windows gives {language} the code page {code_page}, not {locale.charset}"
        raise Skipped(f"{problem}; write {language} alone, and for UTF-8 add PYTHONUTF8=1")
