"""A run that is interrupted or killed loses no finished cell."""

import random
import signal
import sys
import time

import pytest

from support.project import eventually, processes_with

SIGKILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # Windows has none


def two_cells_are_journalled(repro):
    journals = repro.root.glob("reports/runs/*/journal.jsonl")
    return any(path.read_bytes().count(b"verdict") > 1 for path in journals)


def start_round(repro, number):
    """Start or resume a run of three cells whose package belongs to this round alone."""
    name = f"lib{number}"
    repro.case(
        f"import {name}.m0, {name}.m29",
        base={"python": sys.executable},
        matrix=[{"packages": {name: ["1.0", "1.1", "1.2"]}}],
    )
    return repro.start("run", "--resume", "--json")


def sessions_of(repro):
    return set(repro.store.glob("sessions/*"))


def wait_for_its_session(repro, process):
    earlier = sessions_of(repro)
    eventually(lambda: process.poll() is not None or sessions_of(repro) - earlier)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, SIGKILL])
def test_resume_runs_only_the_rest(repro, number):
    script = "import time; print(time.time()); time.sleep(0.4)"
    repro.case(script, matrix=[{"env": {"N": list("12345678")}}])
    process = repro.start("run", "-j", "1")
    eventually(lambda: two_cells_are_journalled(repro))
    process.send_signal(number)
    assert repro.finish(process).code in (130, -9)

    kept = repro("report", "--json").json
    logs = [repro.log(cell) for cell in kept["cells"]]
    assert 2 <= len(logs) < 8
    assert not kept["finished"]

    done = repro.run("--resume")
    assert done.json["id"] == kept["id"]
    assert done.verdicts == ["pass"] * 8
    assert [repro.log(cell) for cell in done.cells[: len(logs)]] == logs
    assert repro.run("--resume").json["id"] != kept["id"]


@pytest.mark.skipif(
    sys.platform != "linux", reason="elsewhere a killed harness's tools run to their end"
)
@pytest.mark.slow
def test_a_hundred_kills_at_seeded_moments(repro, index):
    """Each round has new locks, so a kill can meet resolving, installing, running or writing."""
    repro.use_own_store()
    for number in range(100):
        modules = {f"lib{number}/m{n}.py": "" for n in range(30)}
        for version in ("1.0", "1.1", "1.2"):
            index.add(f"lib{number}", version, files=modules)

    began = time.monotonic()
    repro.finish(start_round(repro, 0))
    seconds_per_run = time.monotonic() - began

    chance = random.Random(8)
    rounds = 0
    kills = 0
    finished = {}
    while kills < 100:
        process = start_round(repro, rounds)
        wait_for_its_session(repro, process)
        time.sleep(chance.random() * seconds_per_run * 0.4)
        if process.poll() is None:
            kills += 1
        process.send_signal(chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL]))
        done = repro.finish(process)
        eventually(lambda: not processes_with(str(repro.store)), 20)

        printed_its_result = done.out.endswith("}\n") and "error" not in done.json
        if printed_its_result:
            for cell in done.cells:
                assert cell["verdict"] == "pass", cell["reason"]
                first_seen = finished.setdefault((done.json["id"], cell["lock"]), cell)
                assert cell == first_seen
        if done.code == 0 or kills % 4 == 0:
            rounds += 1

    assert repro.finish(start_round(repro, rounds)).verdicts == ["pass"] * 3
    assert finished
    assert not sessions_of(repro)
