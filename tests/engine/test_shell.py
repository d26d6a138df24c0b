"""`repro shell` opens a cell's environment, on every runner."""

import pytest

from support.needs import RUNNERS, axes_of


@pytest.mark.parametrize("runner", RUNNERS)
def test_shell(repro, index, runner):
    index.add("lib", "1.0")
    repro.case(base={**axes_of(runner), "packages": {"lib": "1.0"}})
    code = "import lib; print(lib.VERSION, input()); exit(7)"
    done = repro("shell", "bug", "--", "python", "-c", code, given=b"typed\n")
    assert done.code == 7, done.err
    assert done.out.strip() == "1.0 typed"
    assert "repro.py" in repro("shell", "bug", given=b"dir\nexit\n").out
