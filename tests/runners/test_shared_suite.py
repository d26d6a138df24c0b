"""One set of scripts, which must give equal verdicts on every runner."""

import signal
import uuid
from dataclasses import dataclass

import docker
import psutil
import pytest

from harness.runners.docker.client import connect
from harness.runners.docker.daemon import LABEL
from support.index import Index
from support.needs import axes_of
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
        child = [sys.executable, '-c', 'import time; time.sleep(600)', '{MARK}']
        subprocess.Popen(child, start_new_session=True)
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


# A group keeps a runner's tests on one xdist worker, so that its scripts run only once.
@pytest.fixture(
    scope="module",
    params=[
        pytest.param("local", marks=pytest.mark.xdist_group("local")),
        pytest.param("wine", marks=[pytest.mark.xdist_group("wine"), pytest.mark.wine]),
        pytest.param("docker", marks=pytest.mark.xdist_group("docker")),
    ],
)
def suite(request, tmp_path_factory, store):
    base = {**axes_of(request.param), "packages": {"lib": "1.0"}}
    index = Index()
    index.add("lib", "1.0")
    repro = Project(tmp_path_factory.mktemp("suite"), store, index.url)
    for name, (script, keys) in SCRIPTS.items():
        repro.case(script, name, base=base, **keys)
    cells = {cell["case"]: cell for cell in repro.run().cells}
    index.stop()
    assert {cell["runner"] for cell in cells.values()} == {request.param}
    return Suite(repro, cells)


def top(container):
    try:
        return connect().top(container, ps_args="-efww")["Processes"] or []
    except docker.errors.APIError:  # another test's, and gone already
        return []


@dataclass
class Suite:
    """The results of all the scripts on one runner, by the name of the script."""

    repro: Project
    cells: dict

    def attempt(self, name):
        return self.cells[name]["attempts"][0]

    def log(self, name):
        return self.repro.log(self.cells[name])


def is_alive(process):
    return process.is_running() and process.status() != "zombie"


def containers_with(mark):
    """The ids of the harness's containers in which some command line holds `mark`."""
    found = []
    for container in connect().containers(filters={"label": LABEL}):
        if any(mark in row[-1] for row in top(container["Id"])):
            found.append(container["Id"])
    return found


def test_verdicts(suite):
    expected = dict.fromkeys(SCRIPTS, "fail")
    expected |= dict.fromkeys(["pass", "orphans", "reserved", "spawn"], "pass")
    expected |= dict.fromkeys(["other_exception", "exit_139", "hog"], "error")
    verdicts = {name: cell["verdict"] for name, cell in suite.cells.items()}
    reasons = {name: cell["reason"] for name, cell in suite.cells.items()}
    assert verdicts == expected, reasons


def test_the_exception_is_seen_from_inside(suite):
    found = suite.attempt("exception")
    assert found["exception"]["type"] == "RuntimeError"
    assert found["exception"]["message"] == "the effect"
    assert found["exit_code"] == 1
    assert "sitecustomize" not in suite.log("exception")


def test_a_crash_keeps_its_status_stack_and_imports(suite):
    found = suite.attempt("crash")
    if suite.cells["crash"]["runner"] == "wine":
        assert found["signal"] is None
        assert found["exit_code"] == 0xC0000005
    else:
        assert found["signal"] == "SIGSEGV"
        assert found["exit_code"] is None
    assert "line 2 in deep" in found["stack"]
    assert suite.cells["crash"]["imported"] == ["lib"]
    assert suite.cells["pass"]["imported"] == []


def test_a_hang_shows_where(suite):
    assert suite.attempt("hang")["timed_out"]
    assert "in stuck" in suite.attempt("hang")["stack"]


def test_no_process_is_left(suite):
    assert suite.cells["orphans"]["verdict"] == "pass"
    assert not processes_with(MARK)


def test_a_flood_keeps_its_head_and_tail(suite):
    log = suite.log("flood")
    assert len(log) < 1_100_000
    assert "needle" not in log
    assert log.startswith("the head")
    assert log.rstrip().endswith("the tail")
    assert "bytes cut" in log


def test_memory(suite):
    assert suite.attempt("hog")["out_of_memory"]
    assert "out of memory" in suite.cells["hog"]["reason"]
    assert 400 <= suite.attempt("big")["peak_memory_mb"] < 480
    assert max(size for _, size in suite.attempt("big")["memory"]) >= 400
    assert suite.attempt("pass")["peak_memory_mb"] < 60


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize(
    ("runner", "flags"),
    [
        ("local", []),
        pytest.param("wine", [], marks=pytest.mark.wine),
        ("docker", []),
        ("local", ["--no-sandbox"]),
        pytest.param("wine", ["--no-sandbox"], marks=pytest.mark.wine),
    ],
)
def test_nothing_outlives_the_harness(repro, runner, flags, number):
    mark = uuid.uuid4().hex
    script = f"""
        import subprocess, sys
        child = [sys.executable, '-c', 'import time; time.sleep(600)', '{mark}']
        subprocess.run(child, start_new_session=True)
    """
    repro.case(script, base=axes_of(runner))
    process = repro.start("run", *flags)
    eventually(lambda: processes_with(mark))
    descendants = psutil.Process(process.pid).children(recursive=True)
    if runner == "docker":
        (container,) = containers_with(mark)

    process.send_signal(number)
    expected_code = 130 if number == signal.SIGINT else -9
    assert repro.finish(process).code == expected_code
    eventually(lambda: not processes_with(mark), 20)
    eventually(lambda: not any(map(is_alive, descendants)), 20)
    if runner == "docker":
        eventually(lambda: not connect().containers(all=True, filters={"id": container}), 20)
