"""An exported script does what its cell does, or the export is refused with the reason."""

import os
import subprocess
import sys

import pytest

from support.needs import axes_of

pytestmark = pytest.mark.skipif(os.name == "nt", reason="a cell for Windows has a further check")

DOCKERFILE = ("--format", "dockerfile")
WINDOWS = {"platform": "windows", "python": "3.8"}


@pytest.fixture
def run_export(repro, tmp_path):
    """A function that exports the case, and runs the result with uv in an empty folder."""
    repro.use_real_index()

    def run(*axes):
        exported = repro("export", "bug", f"python={sys.executable}", *axes)
        assert exported.code == 0, exported.err
        script = repro.write(tmp_path / "elsewhere/out.py", exported.out.encode())
        command = [sys.executable, "-m", "uv", "run", "-q", "-p", sys.executable, script]
        return subprocess.run(
            command, cwd=script.parent, capture_output=True, encoding="utf-8", timeout=200
        )

    return run


@pytest.mark.parametrize(
    "script",
    [
        "# coding: cp1251\nprint('привет')".encode("cp1251"),
        "#!/usr/bin/python\r\n# coding: koi8-r\r\nprint('привет')".encode("koi8-r"),
        "print('привет')".encode("utf-8-sig"),
        "print('привет')".encode("utf-16"),
        "# /// script\n# dependencies = []\n# ///\nprint('привет')".encode(),
    ],
)
def test_the_text_survives_any_encoding_and_header(repro, run_export, script):
    repro.case(script)
    assert run_export().stdout == "привет\n"


def test_setting_variables_keeps_the_docstring_and_adds_no_name(repro, run_export):
    script = '''
        """
        >>> 1 + 1
        3
        """
        from __future__ import annotations
        assert not {"os", "sys"} & set(globals())
        import doctest
        raise SystemExit(7 * doctest.testmod().failed)
    '''
    repro.case(script, base={"env": {"K": "1"}})
    assert run_export().returncode == 7


def test_variables_that_are_read_at_the_start_take_effect_once(repro, run_export):
    script = """
        import os, subprocess, sys, time
        print(time.strftime("%z"), sys.flags.optimize, os.environ["K"], flush=True)
        if os.environ["K"] == "parent":
            subprocess.run([sys.executable, __file__], env={**os.environ, "K": "child"})
    """
    variables = {"TZ": "Asia/Shanghai", "PYTHONOPTIMIZE": "1", "LC_CTYPE": "C", "K": "parent"}
    repro.case(script, base={"env": variables})
    assert run_export().stdout.splitlines() == ["+0800 1 parent", "+0800 1 child"]


def test_a_warning_that_python_hides_is_shown(repro, run_export):
    script = "import warnings; warnings.warn('soon gone', PendingDeprecationWarning)"
    repro.case(script, symptom={"warning": "PendingDeprecationWarning"})
    assert "PendingDeprecationWarning: soon gone" in run_export().stderr


def test_the_header_says_what_is_wrong_and_what_is_right(repro):
    repro.case("print(4)", symptom={"prints": "4"}, healthy={"prints": "5"})
    lines = repro("export", "bug").out.splitlines()
    assert '# Symptom: prints "4"' in lines
    assert '# Once it is fixed: prints "5"' in lines


def test_a_cells_own_script_replaces_the_command(repro, run_export):
    repro.case("print('bug')", command=["python", "-X", "dev", "repro.py"])
    repro.write("cases/bug/control.py", "print('control')")
    repro.write("cases/bug/README.md", "Notes")
    assert run_export("script=control.py").stdout == "control\n"
    assert "python control.py" in repro("export", "bug", "script=control.py", *DOCKERFILE).out


@pytest.mark.parametrize(
    ("script", "file", "keys", "reason"),
    [
        ("open('data/in.csv')", "data/in.csv", {}, "such as data/in.csv"),
        ("import glob; glob.glob('*.csv')", "in.csv", {}, "such as in.csv"),
        ("from helper import x", "helper.py", {}, "such as helper.py"),
        ("import tempfile", "random.py", {}, "such as random.py"),
        ("", None, {"command": ["python", "-O", "repro.py"]}, "a command of its own"),
        ("", None, {"base": {"env": {"LC_ALL": "zh_CN.GBK"}}}, "the locale zh_CN.GBK"),
        ("", None, {"base": {**WINDOWS, "env": {"TZ": "Asia/Tokyo"}}}, "time zone Asia/Tokyo"),
        ("", None, {"memory": "1GB", "symptom": {"memory_over": "500MB"}}, "memory cap"),
        ('"""\n# /// script\n# ///\n"""', None, {}, "script metadata"),
        (b"print('\xe9')", None, {"symptom": {"exception": "SyntaxError"}}, "Python can read"),
    ],
)
def test_what_one_script_cannot_carry_is_refused(repro, script, file, keys, reason):
    repro.case(script, **keys)
    if file:
        repro.write(f"cases/bug/{file}", "")
    done = repro("export", "bug")
    assert done.code == 2
    assert reason in done.err


@pytest.mark.wine
def test_a_script_for_windows_runs_there_and_nowhere_else(repro):
    script = "import os; os._exit(-1073741819 if os.environ['K'] == '1' else 0)"
    repro.case(script, base={**axes_of("wine"), "env": {"K": "1"}})
    exported = repro("export", "bug").out.encode()
    here = repro.call(sys.executable, repro.write("out.py", exported))
    assert "only on windows" in here.err

    repro.case(exported, "exported", base=axes_of("wine"), symptom={"exit_code": 0xC0000005})
    assert repro.run("exported").verdicts == ["fail"]
