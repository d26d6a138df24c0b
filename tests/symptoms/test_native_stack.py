"""The native stack of a crash, and the Python stacks of a hang."""

import os
import shutil

import pytest

from support.needs import RUNNERS, axes_of, need_program

ANY_CRASH = [{"signal": "SIGSEGV"}, {"exit_code": "0xC0000005"}]
CRASH = "import faulthandler; faulthandler._read_null()"


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_crash_has_its_frames_and_a_clean_run_has_none(repro, runner):
    if runner != "wine":
        need_program("gdb")
    repro.case(CRASH, base={"python": "3.8", **axes_of(runner)}, symptom=ANY_CRASH)
    repro.case("", "clean", base=axes_of(runner), symptom=ANY_CRASH)
    crashed, clean = repro.run().cells
    (attempt,) = crashed["attempts"]
    assert crashed["verdict"] == "fail"
    assert attempt["native_stack"][0]["module"].startswith("python3"), crashed["notes"]
    assert "repro.py" in attempt["stack"]
    assert clean["attempts"][0]["native_stack"] == []


@pytest.mark.slow
def test_the_reason_names_the_package_and_the_function(repro):
    need_program("gdb")
    repro.use_real_index()
    script = "import io, pandas; pandas.read_csv(io.StringIO('a\\n10E-617\\n50060e8007123400'))"
    base = {"python": "3.8", "packages": {"pandas": "1.2.0"}}
    repro.case(script, base=base, symptom={"signal": "SIGSEGV"})
    assert repro.run().cell["reason"] == "killed by SIGSEGV in pandas (precise_xstrtod)"


def test_with_no_debugger_the_verdict_stands_and_a_note_says_why(repro, tmp_path):
    programs = tmp_path / "programs"
    programs.mkdir()
    for name in filter(shutil.which, ("bwrap", "git", "sh", "true")):
        os.symlink(shutil.which(name), programs / name)
    repro.env["PATH"] = str(programs)
    repro.case(CRASH, symptom=ANY_CRASH)
    cell = repro.run().cell
    assert cell["verdict"] == "fail"
    assert any("no native stack" in note and "doctor --install" in note for note in cell["notes"])


def test_a_further_run_that_does_not_crash_leaves_the_verdict(repro, tmp_path):
    need_program("gdb")
    mark = str(tmp_path / "ran")
    script = f"import os\nif not os.path.exists({mark!r}):\n    os.mkdir({mark!r}); {CRASH}"
    repro.case(script, symptom=ANY_CRASH)
    cell = repro.run("--no-sandbox").cell
    assert cell["verdict"] == "fail"
    assert cell["attempts"][0]["native_stack"] == []


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_hang_shows_every_thread(repro, runner):
    script = """
        import threading, time
        def in_the_background(): time.sleep(600)
        def in_front(): time.sleep(600)
        threading.Thread(target=in_the_background).start()
        in_front()
    """
    repro.case(script, base=axes_of(runner), symptom={"hang": True}, timeout=12)
    stack = repro.run().cell["attempts"][0]["stack"]
    assert "in_the_background" in stack
    assert "in_front" in stack
