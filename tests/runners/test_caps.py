"""A stranger's code has caps unasked, and a cap that is hit is an error which names its key."""

import sys

import pytest

from harness.model.case.definition import Case
from harness.model.text.sizes import GB
from harness.system.caps import Caps, caps_of
from support.needs import need_sandbox

FILL = (
    "import tempfile, time\nfile = {}\nfile.write(bytes(30 * 2**20))\nfile.flush()\ntime.sleep({})"
)


def test_only_a_strangers_case_has_them_and_a_case_can_raise_them():
    assert caps_of(Case("bug", "")) == Caps()
    usual = caps_of(Case("bug", "", trusted=False))
    assert usual.memory and usual.disk
    assert caps_of(Case("bug", "", trusted=False, disk=99 * GB)) == Caps(usual.memory, 99 * GB)


@pytest.mark.parametrize(
    ("file", "seconds"),
    [
        ("open('big', 'wb')", 0),
        ("open('/dev/shm/big', 'wb')", 60),
        ("tempfile.TemporaryFile()", 60),
    ],
)
def test_the_disk(repro, file, seconds):
    need_sandbox()
    repro.case(FILL.format(file, seconds), trusted=False, disk="10MB")
    cell = repro.run("bug").cell
    assert cell["verdict"] == "error"
    assert "raise `disk`" in cell["reason"]


def test_the_default_on_memory_is_no_reproduction_of_a_kill(repro):
    need_sandbox()
    script = "import time\ndata = b'x' * 200 * 2**20\ntime.sleep(60)"
    repro.case(script, trusted=False, symptom={"signal": "SIGKILL"})
    lowered = "import harness.cli.main as m, harness.system.caps as c; "
    lowered += "c._DEFAULT_MEMORY = 10**8; m.main()"
    cell = repro.call(sys.executable, "-c", lowered, "run", "bug", "--json").cell
    assert cell["verdict"] == "error"
    assert "raise `memory`" in cell["reason"]


def test_there_is_no_other_place_to_fill(repro):
    need_sandbox()
    repro.case("open('/dev/big', 'wb')", trusted=False)
    assert "Read-only file system" in repro.run("bug").cell["reason"]
