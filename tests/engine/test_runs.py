import json
import os
import random
import shutil
import signal
import sys
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.engine.planning import shard
from harness.engine.slots import Slots
from harness.model.case import Case, Cell
from support.project import eventually, processes_with

SWITCH = "import os, sys\nsys.exit(int(os.environ['N']) % 2)"


def test_exit_codes(repro):
    repro.case(
        SWITCH,
        matrix=[{"env": {"N": ["0", "1"]}}],
        expect=[{"verdict": "pass"}, {"where": {"env": {"N": "1"}}, "verdict": "fail"}],
    )
    done = repro.run()
    assert (done.code, [cell["expected"] for cell in done.cells]) == (0, ["pass", "fail"])
    assert done.json == json.loads((repro.last_run / "run.json").read_text())
    assert repro.run("env.N=3").code == 1
    assert repro.run("env.N=0", "cuda=null,99.0").code == 0
    assert repro.run("env.N=0", "cuda=null,99.0", "--strict").code == 1
    assert repro.run("cuda=99.0").code == 3
    assert [
        repro.run(word).code for word in ("bgu", "pyhton=3.8", "matrix=none", "--shard=3/2")
    ] == [2] * 4


def test_a_draft_never_passes(repro):
    repro.case(draft=True)
    assert repro.run().verdicts == ["skipped"]


def test_flaky(repro):
    repro.case("import random; assert random.random() < 0.5", repeat=30)
    cell = repro.run().cell
    assert cell["verdict"] == "flaky" and " of 30 attempts" in cell["reason"]


def test_changed_runs_only_what_differs(repro, index):
    index.add("lib", "1.0")
    repro.case("print('hello')", matrix=[{"packages": {"lib": ["1.0", "latest"]}}])
    first = repro.run().json["id"]
    assert [cell["carried_from"] for cell in repro.run("--changed").cells] == [first, first]
    index.add("lib", "2.0")
    carried, fresh = repro.run("--changed").cells
    assert (carried["carried_from"], fresh["carried_from"], repro.log(carried)) == (
        first,
        None,
        "hello\n",
    )
    repro.write("cases/bug/repro.py", "print('edited')")
    assert [cell["carried_from"] for cell in repro.run("--changed").cells] == [None, None]


def test_a_budget_goes_to_new_and_least_recently_run_cells(repro):
    repro.case("import time; time.sleep(3.5)", matrix=[{"env": {"N": ["1", "2"]}}])
    repro("shell", "bug", "env.N=1", "--", "python", "-V")
    runs = [repro.run("--budget", "3s", "-j", "1").verdicts for _ in range(3)]
    assert runs == [["pass", "skipped"], ["skipped", "pass"], ["pass", "skipped"]]


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)]
)
def test_resume_runs_only_the_rest(repro, number):
    repro.case(
        "import time; print(time.time()); time.sleep(0.4)",
        matrix=[{"env": {"N": list("12345678")}}],
    )
    process = repro.start("run", "-j", "1")
    eventually(
        lambda: any(
            path.read_bytes().count(b"verdict") > 1
            for path in repro.root.glob("reports/runs/*/journal.jsonl")
        )
    )
    process.send_signal(number)
    assert repro.finish(process).code in (130, -9)
    kept = repro("report", "--json").json
    logs = [repro.log(cell) for cell in kept["cells"]]
    assert 2 <= len(logs) < 8 and not kept["finished"]
    done = repro.run("--resume")
    assert (done.json["id"], done.verdicts) == (kept["id"], ["pass"] * 8)
    assert [repro.log(cell) for cell in done.cells[: len(logs)]] == logs
    assert repro.run("--resume").json["id"] != kept["id"]


@pytest.mark.skipif(
    sys.platform != "linux", reason="elsewhere a killed harness's tools run to their end"
)
@pytest.mark.slow
def test_a_hundred_kills_at_seeded_moments(repro, index):
    """Each round has new locks, so that a kill can meet resolving, installing, running or writing."""
    repro.use_own_store()
    for number in range(300):
        index.add(
            f"lib{number // 3}",
            f"1.{number % 3}",
            files={f"lib{number // 3}/m{n}.py": "" for n in range(30)},
        )
    chance, rounds, finished = random.Random(8), 0, {}

    def start():
        name = f"lib{rounds}"
        repro.case(
            f"import {name}.m0, {name}.m29",
            base={"python": sys.executable},
            matrix=[{"packages": {name: ["1.0", "1.1", "1.2"]}}],
        )
        return repro.start("run", "--resume", "--json")

    began = time.monotonic()
    repro.finish(start())
    span, kills = time.monotonic() - began, 0
    while kills < 100:
        process, sessions = start(), set(repro.store.glob("sessions/*"))
        eventually(
            lambda: process.poll() is not None or set(repro.store.glob("sessions/*")) - sessions
        )  # noqa: B023
        time.sleep(chance.random() * span * 0.4)
        kills += process.poll() is None
        process.send_signal(chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL]))
        done = repro.finish(process)
        eventually(lambda: not processes_with(str(repro.store)), 20)
        for cell in done.cells if done.out.endswith("}\n") else ():
            assert cell["verdict"] == "pass", cell["reason"]
            assert finished.setdefault((done.json["id"], cell["lock"]), cell) == cell
        rounds += done.code == 0 or kills % 4 == 0
    assert repro.finish(start()).verdicts == ["pass"] * 3
    assert finished and not list(repro.store.glob("sessions/*"))


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), unique=True, max_size=40),
    st.integers(1, 6),
    st.randoms(),
)
def test_shards_cover_each_cell_once_and_split_no_environment(pairs, count, chance):
    cells = [Cell(Case("c", "t"), {"packages.x": str(a), "env.N": str(b)}) for a, b in pairs]
    shards = [shard(cells, number + 1, count) for number in range(count)]
    assert sorted(cell.id for part in shards for cell in part) == sorted(cell.id for cell in cells)
    assert sum(len({cell.axes["packages.x"] for cell in part}) for part in shards) == len(
        {a for a, _ in pairs}
    )
    assert {cell.id for cell in shard(chance.sample(cells, len(cells)), 1, count)} == {
        cell.id for cell in shards[0]
    }


def test_merge(repro, index):
    for number in range(3):
        index.add("lib", f"1.{number}")
    repro.case("import lib; print(lib.VERSION)", matrix=[{"packages": {"lib": "1.0..1.2"}}])
    files = [
        repro.root / "reports/runs" / repro.run("--shard", f"{n}/3").json["id"] / "run.json"
        for n in (1, 2, 3)
    ]
    done = repro("merge", "--json", *files)
    assert done.code == 0 and [repro.log(cell) for cell in done.cells] == [
        "1.0\n",
        "1.1\n",
        "1.2\n",
    ]
    done = repro(
        "merge", "--json", files[0], files[0], shutil.copy(files[2], repro.root / "alone.json")
    )
    assert (
        (done.code, len(done.cells)) == (1, 2)
        and "2/3 is missing" in done.err
        and "1/3 is doubled" in done.err
    )
    skipped = repro.run("--budget", "0s").json["id"]
    assert repro("merge", "--json", skipped, *files).verdicts == ["pass"] * 3


def test_memory_limits_how_many_run_at_once():
    slots, second = Slots(4, memory_mb=1000), threading.Event()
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


def test_the_api(repro, index, monkeypatch):
    for number in range(4):
        index.add("lib", f"1.{number}")
    repro.case("import lib; assert lib.VERSION < '1.2'", base={"packages": {"lib": "1.3"}})
    monkeypatch.setattr(os, "environ", repro.env)
    run = harness.run("bug", "lib=1.0,1.3", root=repro.root)
    assert isinstance(run, harness.Run) and [cell.verdict for cell in run.cells] == ["pass", "fail"]
    assert harness.bisect("bug", root=repro.root).edges[0].after == "1.2"
    assert harness.explain("bug", root=repro.root).pin == "lib==1.1"


def test_the_longest_cells_start_first(repro):
    script = "import os, time\nprint(time.time())\ntime.sleep(int(os.environ['SECONDS']))"
    repro.case(script, matrix=[{"env": {"SECONDS": ["0", "3"]}}])
    starts = [[float(repro.log(cell)) for cell in repro.run("-j", "1").cells] for _ in range(2)]
    assert [short < long for short, long in starts] == [True, False]
