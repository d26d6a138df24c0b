"""Where pip's files lie on Windows, and how they are decoded."""

import locale
import os

import pytest

from harness.system import machine
from harness.system.settings.pip import read_pip_options


@pytest.fixture
def pip_ini(tmp_path, monkeypatch):
    """The file in the profile of a user of Chinese Windows."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(machine, "PLATFORM", "windows")
    monkeypatch.setattr(locale, "getpreferredencoding", lambda do_setlocale: "cp936")
    (tmp_path / "pip").mkdir()
    return tmp_path / "pip" / "pip.ini"


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig"])
def test_the_file_in_the_profile_is_read_in_its_encoding(pip_ini, encoding):
    pip_ini.write_text("[global]\nfind-links = D:/轮子\n", encoding)
    assert read_pip_options()["find-links"] == "D:/轮子"
