"""Watching an attempt's output and its time must not be fooled."""

import sys

import pytest

from harness.runners.observe.capture import Capture


def test_output_is_found_across_every_cut():
    for padding in range(2**20 - 12, 2**20 + 4):
        capture = Capture(["the needle", "^edle"])
        for chunk in (b"x" * padding, b"the ne", b"edle", b"y" * 2**20):
            capture.add(chunk)
        capture.close()
        assert capture.seen == {"the needle"}


def test_a_slow_pattern_cannot_hang_a_run(repro):
    repro.case("print('a' * 5000 + '!')", symptom={"output": "^(a|aa|a?a)+(?=b)\\1$"})
    cell = repro.run().cell
    assert cell["verdict"] == "error"
    assert "too slow" in cell["reason"]


@pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux says how long a process waited for a core"
)
def test_load_does_not_make_a_hang(repro):
    script = """
        import os, time
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        if not os.fork():
            while True: pass
        while time.process_time() < 2.4: pass
    """
    repro.case(script, timeout=4, symptom={"hang": True})
    cell = repro.run().cell
    assert cell["verdict"] == "pass"
    assert cell["attempts"][0]["seconds"] > 4
