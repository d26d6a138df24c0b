"""The locale and the time zone that a cell's variables ask for."""

from __future__ import annotations

import re

from harness.model.case.axis import Axes, variables_of
from harness.record import Record

# zh_CN.GBK, de_DE, sr_RS.UTF-8@latin, C.UTF-8
_LOCALE = re.compile(
    r"""
    (?P<language> [A-Za-z]{1,8} (?: _ [A-Za-z0-9]{2,3} )? )
    (?: \. (?P<charset> [\w-]+ ) )?
    (?P<modifier> @ \w+ )?
    """,
    re.ASCII | re.VERBOSE,
)
# JST-9, <+03>-3, CET-1CEST,M3.5.0,M10.5.0/3: a rule that the C library reads with no database.
_TIME_ZONE_RULE = re.compile(r"(?:[A-Za-z]{3,}|<[^>]+>)[-+]?\d.*")


class Locale(Record, frozen=True):
    """A locale's name, parsed."""

    name: str
    language: str | None = None  # None if the name is no locale's
    charset: str | None = None
    modifier: str = ""

    @staticmethod
    def parse(name: str) -> Locale:
        found = _LOCALE.fullmatch(name)
        if not found:
            return Locale(name)
        return Locale(name, found["language"], found["charset"], found["modifier"] or "")

    @property
    def is_built_in(self) -> bool:
        return self.language in ("C", "POSIX")


def locales_of(axes: Axes) -> dict[str, Locale]:
    """The locales that a cell sets, by variable. An empty variable counts as unset."""
    return {
        name: Locale.parse(value)
        for name, value in variables_of(axes).items()
        if value and (name == "LANG" or name.startswith("LC_"))
    }


def main_locale(axes: Axes) -> Locale | None:
    """The one that decides the encoding, or else any: Windows has one locale for everything."""
    locales = locales_of(axes)
    for variable in ("LC_ALL", "LC_CTYPE", "LANG", *locales):
        if variable in locales:
            return locales[variable]
    return None


def unix_twin(axes: Axes) -> Locale | None:
    """The locale from which a Windows on Linux takes its language, and with it its code page.

    It is a UTF-8 one, since it also spells the names of this machine's files.
    """
    locale = main_locale(axes)
    if locale is None or locale.language is None or locale.is_built_in:
        return None
    return Locale.parse(f"{locale.language}.UTF-8{locale.modifier}")


def time_zone_of(axes: Axes) -> str | None:
    """The name of a zone, such as Asia/Shanghai. None where `TZ` is unset, a rule or a file."""
    value = variables_of(axes).get("TZ", "").removeprefix(":")
    if not value or value.startswith("/") or _TIME_ZONE_RULE.fullmatch(value):
        return None
    return value
