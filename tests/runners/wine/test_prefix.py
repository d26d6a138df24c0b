"""Making Wine's prefix, and `doctor`'s proof that a Windows program starts in it."""

from pathlib import Path

import pytest

from harness.runners.wine.installation import find_loader
from support.needs import axes_of, need_wine

pytestmark = pytest.mark.wine

# The real Wine, but for one of its programs.
BROKEN_WINE = """#!/bin/sh
case "$1" in {program}*) echo "free(): invalid pointer" >&2; exit 134;; esac
exec {loader} "$@"
"""


def break_wine(repro, program):
    need_wine()
    repro.use_own_store()
    loader = find_loader()
    script = BROKEN_WINE.format(program=program, loader=loader)
    stand_in = repro.write(repro.root.parent / "wine/bin/wine", script)
    stand_in.chmod(0o755)
    repro.env["PATH"] += f":{loader.parent}"  # for its server
    repro.env["REPRO_WINE"] = str(stand_in)


def test_doctor_says_yes_to_a_wine_that_works(repro):
    need_wine()
    check = repro("doctor", "--json").json["checks"]["windows"]
    assert check["ok"], check
    assert check["detail"].startswith("wine-")


def test_doctor_says_no_to_a_wine_that_starts_no_program(repro):
    break_wine(repro, "cmd")
    check = repro("doctor", "--json").json["checks"]["windows"]
    assert not check["ok"]
    assert "cannot start a Windows program: free(): invalid pointer" in check["detail"]


def test_a_prefix_whose_boot_failed_is_not_kept(repro):
    break_wine(repro, "winecfg")  # by then the registry's files are there
    check = repro("doctor", "--json").json["checks"]["windows"]
    assert "Wine cannot make its prefix" in check["detail"]
    assert repro("cache", "info", "--json").json["kinds"]["wine"]["count"] == 0


def test_wine_runs_with_no_sandbox_and_leaves_no_server_folder(repro):
    repro.case("import sys; assert sys.platform == 'win32'", base=axes_of("wine"))
    before = set(Path("/tmp").glob("wine-*"))
    cell = repro.run("--no-sandbox").cell
    assert (cell["verdict"], cell["sandboxed"]) == ("pass", False)
    assert set(Path("/tmp").glob("wine-*")) <= before
