"""One set of scripts, which must give equal verdicts on every runner."""

import signal
import uuid

import docker
import psutil
import pytest

from harness.runners import images
from support.index import Index
from support.needs import RUNNERS, axes_of
from support.project import Project, eventually, processes_with

MARK = uuid.uuid4().hex
SCRIPTS = {
    "pass": ("print('fine')", {}),
    "exception": (
        """
        def inner():
            raise KeyError('the cause')
        try:
            inner()
        except KeyError as error:
            raise RuntimeError('the effect') from error
        """,
        {"symptom": {"exception": "LookupError", "message": "the cause"}},
    ),
    "other_exception": (
        "print('KeyError: the cause'); 1 / 0",
        {"symptom": {"exception": "KeyError"}},
    ),
    "crash": (
        "import faulthandler, lib\ndef deep(): faulthandler._read_null()\ndeep()",
        {"symptom": [{"signal": "SIGSEGV"}, {"exit_code": "-1073741819"}]},
    ),
    "exit_139": (
        "raise SystemExit(139)",
        {"symptom": [{"signal": "SIGSEGV"}, {"exit_code": "0xC0000005"}]},
    ),
    "hang": (
        """
        import signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        def stuck():
            time.sleep(600)
        stuck()
        """,
        {"symptom": {"hang": True}, "timeout": 4},
    ),
    "orphans": (
        f"""
        import subprocess, sys
        subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)', '{MARK}'], start_new_session=True)
        """,
        {},
    ),
    "flood": (
        """
        import sys
        print('the head')
        for number in range(300):
            sys.stdout.write('x' * 999_999 + ('\\nneedle 42\\n' if number == 150 else '\\n'))
        print('the tail')
        """,
        {"symptom": {"output": r"^needle \d+$"}},
    ),
    "hog": (
        "import time\nkept = []\nwhile True: kept.append(b'x' * 2**23); time.sleep(0.005)",
        {"memory": "300MB", "symptom": {"exception": "KeyError"}},
    ),
    "big": (
        "import time\nkept = b'x' * 400 * 2**20\ntime.sleep(1.5)",
        {"symptom": {"memory_over": "300MB"}},
    ),
    "reserved": (
        "import mmap\nspace = [mmap.mmap(-1, 2**29) for _ in range(4)]",
        {"memory": "300MB"},
    ),
    "bytes": (
        "import os\nos.write(1, b'\\xff\\xfe\\x00 caf\\xe9 found')\nprint('中文')",
        {"symptom": {"output": "found中文"}},
    ),
    "closed": (
        "import os, time\nos.close(1); os.close(2); time.sleep(0.3); raise KeyError(1)",
        {"symptom": {"exception": "KeyError"}},
    ),
    "spawn": (
        """
        import multiprocessing, sys
        def double(number):
            import lib
            return 2 * number
        if __name__ == '__main__':
            assert sys.stdin.read() == ''
            with multiprocessing.get_context('spawn').Pool(2) as pool:
                assert pool.map(double, [1, 2]) == [2, 4]
        """,
        {},
    ),
}


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in RUNNERS],
)
def suite(request, tmp_path_factory, store):
    base, index = axes_of(request.param), Index()
    index.add("lib", "1.0")
    repro = Project(tmp_path_factory.mktemp("suite"), store, index.url)
    for name, (script, keys) in SCRIPTS.items():
        repro.case(script, name, base={**base, "packages": {"lib": "1.0"}}, **keys)
    cells = {cell["case"]: cell for cell in repro.run().cells}
    index.stop()
    assert {cell["runner"] for cell in cells.values()} == {request.param}
    return repro, cells


def attempt(suite, name):
    return suite[1][name]["attempts"][0]


def test_verdicts(suite):
    verdicts = {name: (cell["verdict"], cell["reason"]) for name, cell in suite[1].items()}
    expected = dict.fromkeys(SCRIPTS, "fail") | dict.fromkeys(
        ("pass", "orphans", "reserved", "spawn"), "pass"
    )
    expected |= dict.fromkeys(("other_exception", "exit_139", "hog"), "error")
    assert {name: verdict for name, (verdict, _) in verdicts.items()} == expected, verdicts


def test_the_exception_is_seen_from_inside(suite):
    found = attempt(suite, "exception")
    assert (found["exception"]["type"], found["exception"]["message"], found["exit_code"]) == (
        "RuntimeError",
        "the effect",
        1,
    )
    assert "sitecustomize" not in suite[0].log(suite[1]["exception"])


def test_a_crash_keeps_its_status_stack_and_imports(suite):
    found, is_windows = attempt(suite, "crash"), suite[1]["crash"]["runner"] == "wine"
    assert (found["signal"], found["exit_code"]) == (
        (None, 0xC0000005) if is_windows else ("SIGSEGV", None)
    )
    assert "line 2 in deep" in found["stack"]
    assert (suite[1]["crash"]["imported"], suite[1]["pass"]["imported"]) == (["lib"], [])


def test_a_hang_shows_where(suite):
    assert attempt(suite, "hang")["timed_out"]
    assert "in stuck" in attempt(suite, "hang")["stack"]


def test_no_process_is_left(suite):
    assert suite[1]["orphans"]["verdict"] == "pass"
    assert not processes_with(MARK)


def test_a_flood_keeps_its_head_and_tail(suite):
    log = suite[0].log(suite[1]["flood"])
    assert len(log) < 1_100_000 and "needle" not in log
    assert log.startswith("the head") and log.rstrip().endswith("the tail") and "bytes cut" in log


def test_memory(suite):
    assert attempt(suite, "hog")["out_of_memory"] and "out of memory" in suite[1]["hog"]["reason"]
    assert 400 <= attempt(suite, "big")["peak_memory_mb"] < 480
    assert max(size for _, size in attempt(suite, "big")["memory"]) >= 400
    assert attempt(suite, "pass")["peak_memory_mb"] < 60


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize(
    ("runner", "flags"),
    [*((name, []) for name in RUNNERS), ("local", ["--no-sandbox"]), ("wine", ["--no-sandbox"])],
)
def test_nothing_outlives_the_harness(repro, runner, flags, number):
    mark = uuid.uuid4().hex
    child = f"[sys.executable, '-c', 'import time; time.sleep(600)', '{mark}']"
    repro.case(
        f"import subprocess, sys\nsubprocess.run({child}, start_new_session=True)",
        base=axes_of(runner),
    )
    process = repro.start("run", *flags)
    eventually(lambda: processes_with(mark))
    tree = psutil.Process(process.pid).children(recursive=True)
    containers = (
        images.client().containers(filters={"label": images.LABEL}) if runner == "docker" else []
    )
    mine = [c["Id"] for c in containers if any(mark in row[-1] for row in top(c["Id"]))]
    assert len(mine) == (runner == "docker")
    process.send_signal(number)
    assert repro.finish(process).code == (130 if number == signal.SIGINT else -9)
    eventually(lambda: not processes_with(mark), 20)
    eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in tree), 20)
    eventually(
        lambda: not any(images.client().containers(all=True, filters={"id": one}) for one in mine),
        20,
    )


def top(container):
    try:
        return images.client().top(container, ps_args="-efww")["Processes"] or []
    except docker.errors.APIError:  # another test's, and gone already
        return []
