"""`pass` and `fail` both need evidence."""

import json
import os
import sys

import pytest

from support.needs import RUNNERS, axes_of, need_program, need_sandbox
from support.verdicts import Row, check_table

BUG = {"symptom": {"output": "BUG"}}
FOUR = {"symptom": {"prints": "4"}}
FOUR_OR_FIVE = FOUR | {"healthy": [{"prints": "5"}, {"exception": "TypeError"}]}
OS_ERROR = {"symptom": {"exception": "OSError"}}
SEGFAULT = {"symptom": {"signal": "SIGSEGV"}}
CRASH = "import ctypes; ctypes.string_at(0)"
HOG = "import time\nkept = []\nwhile True: kept.append(b'x' * 2**23); time.sleep(0.005)"


def in_shell(line):
    return {"command": ["sh", "-c", line]}


def test_output_is_what_the_script_printed(repro):
    rows = {
        "echo": Row("error", "import math\nprint('BUG' if math.nope(1) else 'ok')", BUG),
        "echo_of_handled": Row(
            "error",
            "import traceback\ntry:\n  print('BUG' if 1 / 0 else 'ok')\n"
            "except Exception:\n  traceback.print_exc()",
            BUG,
            says="only a line of source",
        ),
        "echo_of_warning": Row(
            "pass", "import warnings\nprint('BUG' if warnings.warn('old') else 'ok')", BUG
        ),
        "printed_and_echoed": Row("fail", "print('BUG') or 1 / 0", BUG),
        "in_the_message": Row("fail", "raise ValueError('BUG')", BUG),
        "indented": Row("fail", 'print("""\n    BUG\n""")', BUG),
        "erased": Row("fail", r"print('\x1b[01;31m\x1b[KB\x1b(B\x1b[m\x1b[KUG')", BUG),
        "after_a_bar": Row("fail", r"print('50%\rBUG')", {"symptom": {"output": "^BUG"}}),
    }
    check_table(repro, rows, base={"python": sys.executable})


@pytest.mark.parametrize("runner", RUNNERS)
def test_prints_and_healthy(repro, runner):
    rows = {
        "wrong": Row("fail", "print('total:', 2 + 2)", FOUR, says='prints "4"'),
        "longer": Row("pass", "print(42, 4.5, -4, 0.4)", FOUR),
        "on_stderr": Row("pass", "import sys; print(4, file=sys.stderr)", FOUR),
        "late": Row("fail", "print('x' * 3_000_000); print(4)", FOUR),
        "chinese": Row("fail", "print('结果是4')", {"symptom": {"prints": "结果是4"}}),
        "healthy": Row("pass", "print(5)", FOUR_OR_FIVE),
        "clean_error": Row("pass", "len(5)", FOUR_OR_FIVE),
        "neither": Row("error", "print(6)", FOUR_OR_FIVE, says='it printed "6"'),
        "both": Row("fail", "print(5, 4)", FOUR_OR_FIVE),
    }
    cells = check_table(repro, rows, base=axes_of(runner))
    assert cells["wrong"]["attempts"][0]["printed"] == "total: 4\n"
    assert "4" in repro.log(cells["on_stderr"])


@pytest.mark.parametrize("runner", ["local", "docker"])
def test_a_signal_below_the_first_process(repro, runner):
    rows = {
        "shell": Row("fail", CRASH, SEGFAULT | in_shell("python repro.py; exit $?")),
        "shell_goes_on": Row("fail", CRASH, SEGFAULT | in_shell("python repro.py; true")),
        "shells_code": Row(
            "fail", CRASH, {"symptom": {"exit_code": 139}} | in_shell("python repro.py; exit $?")
        ),
        "not_python": Row("fail", "", SEGFAULT | in_shell("sh -c 'kill -SEGV $$'; exit $?")),
        "chosen_code": Row("error", "exit(139)", SEGFAULT | in_shell("python repro.py; exit $?")),
        "worker": Row("fail", f"import os\nif os.fork(): os.wait()\nelse: {CRASH}", SEGFAULT),
        "other_in_worker": Row(
            "error", "import os; os.wait() if os.fork() else os.abort()", SEGFAULT
        ),
    }
    check_table(repro, rows, base=axes_of(runner))


def test_a_few_clean_attempts_among_crashes_are_no_pass(repro):
    script = "import os\nif os.urandom(1)[0] < 200: os.abort()"
    repro.case(script, symptom={"exception": "ValueError"}, repeat=24)
    cell = repro.run().cell
    assert cell["verdict"] == "error"
    assert "SIGABRT" in cell["reason"]


def test_what_the_sandbox_causes_is_no_failure(repro):
    need_sandbox()
    outside = repro.write("outside.txt", "")
    write = "import sys; open(sys.prefix + '/x.cache', 'w')"
    fetch = "import urllib.request; urllib.request.urlopen('http://example.invalid')"
    rows = {
        "read_only": Row("error", write, OS_ERROR, says="the sandbox"),
        "no_symptom": Row("error", write, says="the sandbox"),
        "as_output": Row("error", write, {"symptom": {"output": "OSError"}}, says="the sandbox"),
        "read_only_is_the_bug": Row("fail", write, {"symptom": {"message": "Read-only file"}}),
        "network": Row("error", fetch, OS_ERROR, says="the network"),
        "hidden_file": Row("error", f"open({str(outside)!r})", OS_ERROR, says="the sandbox"),
        "absent_file": Row("fail", "open('/no/such/file')", OS_ERROR),
        "handled_before": Row(
            "fail", f"try: {write}\nexcept OSError as e: print(e)\nopen('nope')", OS_ERROR
        ),
        "etc": Row("pass", "import socket; socket.getprotobyname('tcp')"),
        "cap": Row("error", HOG, {"memory": "100MB"}, says="out of memory"),
        "cap_is_the_bug": Row("fail", HOG, {"memory": "100MB", "symptom": {"memory_over": "90MB"}}),
        "full_is_the_bug": Row(
            "fail",
            "print(file=open('/dev/full', 'w'), flush=True)",
            {"symptom": {"message": "No space"}},
        ),
    }
    check_table(repro, rows, base={"python": sys.executable})
    assert repro.run("--changed", "read_only").cell["carried_from"] is None


def test_a_full_disk_is_an_error_and_never_reused(repro):
    need_program("unshare")
    need_sandbox()
    repro.use_own_store()
    repro.store.mkdir()
    script = "import tempfile\nwith tempfile.TemporaryFile() as f: f.write(b'x' * 30_000_000)"
    repro.case(script, base={"python": sys.executable})
    harness = f"{sys.executable} -m harness run --json --no-sandbox"
    steps = f"""
        mount -t tmpfs -o size=20m tmpfs "$REPRO_CACHE"
        {harness} > full.json
        mount -o remount,size=200m "$REPRO_CACHE"
        {harness} --changed > freed.json
    """
    as_root = [] if os.getuid() == 0 else ["--map-root-user"]
    repro.call("unshare", "--mount", *as_root, "sh", "-c", steps)
    full, freed = (
        json.loads((repro.root / name).read_text())["cells"][0]
        for name in ("full.json", "freed.json")
    )
    assert full["verdict"] == "error"
    assert "disk was full" in full["reason"]
    assert full["transient"]
    assert freed["verdict"] == "pass"
