"""What the command prints when its output is a terminal."""

import os
import sys

import pytest

pytestmark = pytest.mark.skipif(
    os.name == "nt", reason="they look for programs where Unix has them"
)

GREEN = "\x1b[32m"


@pytest.mark.parametrize("colour", [True, False])
def test_a_terminal_gets_colours_unless_no_color_is_set(repro, colour):
    repro.case()
    repro.env["TERM"] = "xterm"
    repro.env.pop("NO_COLOR", None)
    if not colour:
        repro.env["NO_COLOR"] = "1"
    in_a_terminal = "import pty, sys; pty.spawn([sys.executable, '-m', 'harness', 'run'])"
    out = repro.call(sys.executable, "-c", in_a_terminal).out
    assert "1 pass" in out
    assert (GREEN in out) == colour
