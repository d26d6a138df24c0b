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
    assert run_against(repro, "def total(_): raise OSError") == pytest.ExitCode.TESTS_FAILED
    assert ("subprocess" in (repro.root / "test_bug.py").read_text()) == ("signal" in symptom)


@pytest.mark.parametrize(
    ("script", "keys", "bad", "good", "body"),
    [
        (
            'print("<<", repr(shop.total([1, 2])), ">>")',
            {"symptom": {"prints": "<< 4 >>"}, "healthy": {"prints": "<< 3 >>"}},
            "def total(prices): return 4",
            GOOD,
            "assert shop.total([1, 2]) == 3",
        ),
        (
            "print(shop.total([1, 2]))",
            {"symptom": {"prints": "4"}, "healthy": {"prints": "3"}},
            "def total(prices): return '4'",
            "def total(prices): return '3'",
            "assert str(shop.total([1, 2])) == '3'",
        ),
        (
            "shop.total([1])",
            {"symptom": {"exit_code": 0}, "healthy": {"exception": "KeyError"}},
            GOOD,
            BAD,
            "with pytest.raises(KeyError):\n        shop.total([1])",
        ),
        ("", {"symptom": {"exception": "OSError"}}, "raise OSError", GOOD, "import shop"),
    ],
    ids=["a value", "a text that looks like one", "an error that is wanted", "an import"],
)
def test_it_is_the_plainest_test_that_holds_up(repro, index, script, keys, bad, good, body):
    index.add("shop", "1.1", bad)
    index.add("shop", "1.2", good)
    repro.case(
        f"import shop\n{script}\n",
        base={"packages": {"shop": "1.1"}},
        matrix=[{"packages": {"shop": ["1.1", "1.2"]}}],
        **keys,
    )
    repro("export", "bug", "--format", "pytest", "-o", "test_bug.py")
    assert (repro.root / "test_bug.py").read_text().endswith(f"def test_bug():\n    {body}\n")
    assert run_against(repro, bad) == pytest.ExitCode.TESTS_FAILED
    assert run_against(repro, good) == pytest.ExitCode.OK


def test_what_a_test_cannot_tell_is_refused(repro):
    repro.case(symptom={"memory_over": "1GB"})
    done = repro("export", "bug", "--format", "pytest")
    assert done.code == 2
    assert "cannot be a test" in done.err
