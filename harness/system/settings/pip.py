"""The options that `pip install` would get from the user's files and environment variables."""

from __future__ import annotations

import codecs
import configparser
import locale
import os
import sys
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from harness.errors import BadInput
from harness.system import machine

# Values by the name of pip's long option: {"index-url": "https://example.org/simple"}.
PipOptions = Mapping[str, str]

_SECTIONS = ("global", "install")  # the weaker one first
_VARIABLE_PREFIX = "PIP_"


def read_pip_options() -> PipOptions:
    """pip's options, merged as pip does it.

    A variable beats any file, and `[install]` in any file beats `[global]` in any other.
    """
    files = [_read_file(path) for path in _config_paths()]
    options = {}
    for section in _SECTIONS:
        for file in files:
            if not file.has_section(section):
                continue
            for key, value in file.items(section):
                options[_option_name(key)] = value

    for variable, value in os.environ.items():
        if variable.startswith(_VARIABLE_PREFIX) and value:
            key = variable.removeprefix(_VARIABLE_PREFIX)
            options[_option_name(key)] = value
    return options


def _option_name(key: str) -> str:
    """`INDEX_URL` and `index_url` are both `index-url`."""
    return key.lower().replace("_", "-")


def _config_paths() -> list[Path]:
    """Where pip looks for its files, the weakest first."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:  # pip's way to say "read no file"
        return []

    is_windows = machine.PLATFORM == "windows"
    system_folders = platformdirs.site_config_dir("pip", appauthor=False, multipath=True)
    folders = system_folders.split(os.pathsep)
    folders.append("/etc")
    replaces_user_files = chosen and os.path.exists(chosen)
    if not replaces_user_files:
        legacy_folder = "~/pip" if is_windows else "~/.pip"
        folders.append(os.path.expanduser(legacy_folder))
        folders.append(os.path.expanduser("~/.config/pip"))
        folders.append(platformdirs.user_config_dir("pip", appauthor=False, roaming=True))
    folders.append(sys.base_prefix)
    folders.append(sys.prefix)

    filename = "pip.ini" if is_windows else "pip.conf"
    paths = [Path(folder, filename) for folder in folders]
    if chosen:
        paths.append(Path(chosen))
    return paths


def _read_file(path: Path) -> configparser.RawConfigParser:
    """One file's sections. A missing file has none."""
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read(path, encoding=_encoding_of(path))
    except (configparser.Error, UnicodeDecodeError):
        fix = "Check them with `pip config list`."
        raise BadInput(f"{path}: pip's settings cannot be read. {fix}") from None
    return parser


def _encoding_of(path: Path) -> str:
    """The locale's, as for pip; but UTF-8 for a file that is marked so, or that fits no other."""
    encoding = locale.getpreferredencoding(do_setlocale=False)
    try:
        content = path.read_bytes()
        content.decode(encoding)
    except (OSError, UnicodeDecodeError):
        return "utf-8-sig"
    if content.startswith(codecs.BOM_UTF8):  # which Windows editors may write
        return "utf-8-sig"
    return encoding
