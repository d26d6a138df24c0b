"""Which cells run first, and how many at once."""

import threading

from harness.engine.execute.slots import Slots


def test_a_budget_goes_to_new_and_least_recently_run_cells(repro):
    repro.case("import time; time.sleep(3.5)", matrix=[{"env": {"N": ["1", "2"]}}])
    # Builds the environment, so that none of the budget goes to that.
    repro("shell", "bug", "env.N=1", "--", "python", "-V")
    budget = ["--budget", "3s", "-j", "1"]
    assert repro.run(*budget).verdicts == ["pass", "skipped"]
    assert repro.run(*budget).verdicts == ["skipped", "pass"]
    assert repro.run(*budget).verdicts == ["pass", "skipped"]


def test_memory_limits_how_many_run_at_once():
    slots = Slots(4, memory_mb=1000)
    second = threading.Event()
    slots.expect("heavy", 600)

    def take(case):
        with slots.take(case):
            second.set()

    with slots.take("heavy"):
        take("light")
        second.clear()
        threading.Thread(target=take, args=("heavy",)).start()
        assert not second.wait(0.3)
    assert second.wait(10)


def test_the_longest_cells_start_first(repro):
    script = "import os, time\nprint(time.time())\ntime.sleep(int(os.environ['SECONDS']))"
    repro.case(script, matrix=[{"env": {"SECONDS": ["0", "3"]}}])

    def start_times():
        return [float(repro.log(cell)) for cell in repro.run("-j", "1").cells]

    short, long = start_times()  # no duration is known yet
    assert short < long
    short, long = start_times()
    assert long <= short


def test_one_job_runs_one_script_at_a_time_and_in_order(repro):
    script = "import time\nprint(time.time())\ntime.sleep(0.1)\nprint(time.time())"
    repro.case(script, matrix=[{"env": {"N": list("12345678")}}])

    logs = [repro.log(cell) for cell in repro.run("-j", "1").cells]

    times = [float(word) for log in logs for word in log.split()]
    assert times == sorted(times)
