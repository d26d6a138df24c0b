"""The probe inside an attempt must not change what it watches, and must not be fooled."""

import os

import pytest


@pytest.mark.parametrize("python", ["3.6", "3.14"])
def test_the_script_starts_as_it_would_by_hand(repro, index, python):
    index.add("lib", "1.0", files={"lib/unused.py": ""})
    repro.env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "") + os.pathsep + "/leak"
    repro.env["PYTHONOPTIMIZE"] = "1"
    repro.env["LEAK"] = "1"
    script = f"""
        import sys
        loaded = set(sys.modules)
        import importlib.util, os, subprocess

        list_modules = [sys.executable, "-c", "import sys; print(*sys.modules)"]
        added = loaded - set(subprocess.check_output(list_modules).decode().split())
        assert added <= {{"atexit", "faulthandler", "sitecustomize"}}, added

        assert __name__ == "__main__"
        assert sys.argv == ["repro.py"]
        assert sys.path[0] == os.getcwd()
        assert not any("probe" in path for path in sys.path)
        assert "%d.%d" % sys.version_info[:2] == "{python}"
        assert not sys.flags.optimize

        assert "LEAK" not in os.environ
        assert "PYTHONPATH" not in os.environ
        assert not any("REPRO" in name for name in os.environ)

        assert sorted(os.listdir(".")) == ["case.yaml", "repro.py"]
        open("left-behind", "w").close()
        assert importlib.util.find_spec("lib")
        raise KeyError("all is as it should be")
    """
    base = {"python": python, "packages": {"lib": "1.0"}}
    repro.case(script, base=base, repeat=2, symptom={"exception": "KeyError"})
    cell = repro.run().cell
    assert [attempt["outcome"] for attempt in cell["attempts"]] == ["fail", "fail"], repro.log(cell)
    assert cell["imported"] == []


def test_an_exception_in_a_doctest_under_pytest_is_the_symptom(repro):
    repro.use_real_index()
    command = ["python", "-m", "pytest", "--doctest-modules", "repro.py"]
    keys = {"symptom": {"exception": "KeyError"}, "base": {"packages": {"pytest": "8.3.4"}}}
    repro.case('def f():\n    """\n    >>> {}[1]\n    """\n', command=command, **keys)
    assert repro.run("bug").verdicts == ["fail"]


def test_a_subinterpreter_starts_in_silence(repro):
    script = "from concurrent import interpreters\ninterpreters.create().exec('print(1)')"
    repro.case(script, base={"python": "3.14"})
    assert repro.log(repro.run("bug").cell) == "1\n"
