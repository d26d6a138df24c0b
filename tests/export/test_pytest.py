"""A regression test, run by the real pytest."""

import os
import subprocess
import sys

import pytest

from support.shop import BAD, GOOD, SCRIPT


def run_against(repro, code):
    """pytest's exit code, where `shop` is this code."""
    library = repro.write("../library/shop.py", code).parent
    command = [sys.executable, "-B", "-m", "pytest", "test_bug.py"]
    env = os.environ | {"PYTHONPATH": str(library), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(command, cwd=repro.root, env=env, capture_output=True).returncode


@pytest.mark.parametrize(
    ("symptom", "bad"),
    [
        ({"exception": "KeyError", "message": "no shelf"}, BAD),
        ({"signal": "SIGABRT"}, "import os\ndef total(prices): os.abort()"),
        ({"prints": "one too many"}, "def total(prices): print('one too many')"),
        ({"warning": "UserWarning"}, "import warnings\ndef total(prices): warnings.warn('old')"),
    ],
    ids=["exception", "crash", "wrong result", "warning"],
)
def test_it_fails_on_the_bad_release_and_passes_on_the_good(repro, index, symptom, bad):
    index.add("shop", "1.1", bad)
    repro.case(SCRIPT, symptom=symptom, base={"packages": {"shop": "1.1"}})
    assert repro("export", "bug", "--format", "pytest", "-o", "test_bug.py").code == 0
    assert run_against(repro, bad) == pytest.ExitCode.TESTS_FAILED
    assert run_against(repro, GOOD) == pytest.ExitCode.OK
    assert run_against(repro, "raise OSError") == pytest.ExitCode.TESTS_FAILED


def test_what_a_test_cannot_tell_is_refused(repro):
    repro.case(symptom={"memory_over": "1GB"})
    done = repro("export", "bug", "--format", "pytest")
    assert done.code == 2
    assert "cannot be a test" in done.err
