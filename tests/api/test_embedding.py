"""The harness inside someone else's program: threads, cancellation, logging and nox."""

import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import harness
from harness import api
from harness.engine.events import Doing

HERE = {"python": sys.executable}


@pytest.fixture
def root(repro, monkeypatch):
    monkeypatch.setattr(os, "environ", repro.env)
    return repro.root


class Watcher:
    """A listener that knows when a script has begun."""

    def __init__(self):
        self.running = threading.Event()

    def __call__(self, event):
        if isinstance(event, Doing) and event.what == "running":
            self.running.set()


def test_a_finished_bisect_does_not_cancel_another_threads_run(repro, root, index, tmp_path):
    for number in range(4):
        index.add("lib", f"1.{number}")
    repro.case("import lib; assert lib.VERSION < '1.2'", base={**HERE, "packages": {"lib": "1.3"}})
    flag = tmp_path / "the bisect is over"
    waiting = f"import os, time\nwhile not os.path.exists({str(flag)!r}): time.sleep(0.05)"
    repro.case(waiting, "waits", base=HERE)

    watcher = Watcher()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(harness.run, "waits", root=root, sandbox=False, listener=watcher)
        try:
            assert watcher.running.wait(120)
            assert harness.bisect("bug", root=root).edges[0].after == "1.2"
            assert not run.done()
        finally:
            flag.touch()
    assert [cell.verdict for cell in run.result().cells] == ["pass"]


def test_a_cancellation_stops_its_own_run_and_no_later_one(repro, root):
    repro.case("import time; time.sleep(300)", "sleeps", base=HERE)
    repro.case("", "quick", base=HERE)
    token = api.Cancellation()
    watcher = Watcher()

    def run_under_token():
        with token.applied():
            return api.run("sleeps", root=root, listener=watcher, raise_on_interrupt=False)

    with ThreadPoolExecutor() as pool:
        run = pool.submit(run_under_token)
        assert watcher.running.wait(120)
        token.cancel()
    assert not run.result().finished
    assert run.result().cells == ()
    assert api.run("quick", root=root).finished


def test_the_api_logs_its_commands_and_prints_nothing(repro, root, caplog, capfd):
    repro.case("print('hello')", base=HERE)
    with caplog.at_level(logging.DEBUG, "harness"):
        api.run("bug", root=root)
    assert any(line.endswith("repro.py") for line in caplog.messages)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("words", [["-v", "run"], ["run", "--verbose"]])
def test_verbose_shows_commands_without_credentials(repro, words):
    address = "https://me:hunter2@example.invalid/data"
    repro.case("", base=HERE, command=["python", "repro.py", address])
    err = repro(*words).err
    assert "example.invalid/data" in err
    assert "hunter2" not in err
    assert "example.invalid" not in repro("run").err


def test_the_nox_sessions_ignore_a_projects_own_harness_folder(repro):
    repro.case("", base=HERE)
    for name in ("__init__", "__main__"):
        repro.write(f"harness/{name}.py", "raise SystemExit('this is the wrong harness')")
    repro.write("noxfile.py", "import harness\nharness.register_sessions()\n")
    # -I keeps the folder off nox's own path, as its console script does.
    done = repro.call(sys.executable, "-I", "-m", "nox", "-s", "repro", "--", "--json")
    assert done.verdicts == ["pass"]
