"""Giving an attempt its locale and time zone, whether or not the machine has them in use."""

from __future__ import annotations

import codecs
import shutil
import zoneinfo
from collections.abc import Iterable
from pathlib import Path

from harness.errors import Skipped
from harness.model.case.regional import Locale
from harness.model.results.lock import digest
from harness.model.text.display import one_line
from harness.store.core import Store
from harness.system import machine
from harness.system.packages import SystemPackage
from harness.system.tools import run_tool

STORE_KINDS = ("locales",)
_SOURCES = Path("/usr/share/i18n")
_LOCALE_PACKAGE = SystemPackage("glibc-locale-source", on_debian=("locales",))
_ZONE_PACKAGE = SystemPackage("tzdata")


def missing_packages() -> list[SystemPackage]:
    if machine.PLATFORM != "linux":
        return []
    missing = []
    # Other systems name this package in many ways, or ship it with glibc.
    if not _has_locale_sources() and shutil.which("apt-get"):
        missing.append(_LOCALE_PACKAGE)
    if zone_folder() is None:
        missing.append(_ZONE_PACKAGE)
    return missing


def zone_folder() -> Path | None:
    """This machine's time zone database, which an image may lack."""
    folders = map(Path, zoneinfo.TZPATH)
    return next((folder for folder in folders if (folder / "UTC").exists()), None)


def locale_folders(store: Store, locales: Iterable[Locale]) -> tuple[Path, ...]:
    """The folders for LOCPATH. Raises Skipped for a locale that cannot be had."""
    if machine.PLATFORM != "linux":
        return ()
    wanted = dict.fromkeys(locale for locale in locales if not locale.is_built_in)
    return tuple(_compiled(store, locale) for locale in wanted)


def _has_locale_sources() -> bool:
    return (_SOURCES / "locales" / "en_US").exists() and bool(shutil.which("localedef"))


def _compiled(store: Store, locale: Locale) -> Path:
    def build(folder: Path) -> None:
        if not _has_locale_sources():
            fix = "`repro doctor --install` adds them"
            raise Skipped(f"the locale {locale.name} needs glibc's locale sources; {fix}")
        source = f"{locale.language}{locale.modifier}"
        charmap = _charmap(locale)
        if not charmap or not (_SOURCES / "locales" / source).is_file():
            raise Skipped(f"there is no locale {locale.name}; write one such as zh_CN.GBK")
        # With -c it writes the locale in spite of warnings, such as of a character that it lacks.
        done = run_tool(["localedef", "-c", "-i", source, "-f", charmap, folder / locale.name])
        if not is_intact(folder):
            raise Skipped(f"the locale {locale.name} cannot be made: {one_line(done.errors)}")

    def is_intact(folder: Path) -> bool:
        return (folder / locale.name / "LC_CTYPE").exists()

    return store.get("locales", digest(locale.name, machine.kind()), build, is_intact)


def _charmap(locale: Locale) -> str | None:
    """glibc's name for the locale's character set."""
    if locale.charset is None:
        return _usual_charmap(locale.name)
    names = sorted(path.name.removesuffix(".gz") for path in (_SOURCES / "charmaps").iterdir())
    for spelling in (_letters_and_digits, codec_name):
        for name in names:
            if spelling(name) == spelling(locale.charset):
                return name
    return None


def _usual_charmap(name: str) -> str:
    supported = _SOURCES / "SUPPORTED"
    if supported.exists():
        for line in supported.read_text().splitlines():  # de_DE ISO-8859-1
            listed, _, charmap = line.partition(" ")
            if listed == name:
                return charmap
    return "UTF-8"


def _letters_and_digits(charset: str) -> str:
    return "".join(filter(str.isalnum, charset)).lower()


def codec_name(charset: str) -> str:
    """Python's name for a character set, by which cp936 and GBK are one."""
    try:
        return codecs.lookup(charset).name
    except LookupError:
        return charset
