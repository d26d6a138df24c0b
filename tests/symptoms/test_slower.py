"""`slower`. Most scripts here print their time, so that no test depends on the machine's load."""

import pytest

from support.needs import RUNNERS, axes_of

SLOWER = {"slower": {"than": {"packages": {"app": "1.0"}}, "by": 3}}
PRINTS_ITS_TIME = "import app\nunused = 1\nprint('seconds:', app.COST)\n"


@pytest.fixture(autouse=True)
def releases(index):
    for number, cost in enumerate([1, 1, 2, 10, 10]):
        index.add("app", f"1.{number}", f"COST = {cost}")


def write_case(repro, script=PRINTS_ITS_TIME, symptom=SLOWER, **axes):
    repro.case(script, symptom=symptom, base={"packages": {"app": "1.4"}, **axes})


@pytest.mark.parametrize("runner", RUNNERS)
def test_the_ratio_decides_on_every_runner(repro, runner):
    write_case(repro, **axes_of(runner))
    itself, slightly, slow = repro.run("app=1.0,1.2,1.3").cells
    assert (itself["verdict"], itself["reason"]) == ("pass", "it is the reference")
    assert (slightly["verdict"], slightly["timing"]["ratio"]) == ("pass", 2), slightly["reason"]
    assert (slow["verdict"], slow["timing"]["spread"]) == ("fail", [10, 10])
    assert slow["reason"].startswith("10 times as long as with app 1.0")


def test_imports_are_not_timed(repro, index):
    index.add("app", "2.0", "import time; time.sleep(0.4); COST = 1")
    index.add("app", "2.1", "COST = 40")
    write_case(repro, "import time, app\ntime.sleep(app.COST / 50)")
    assert repro.run("app=2.0,2.1").verdicts == ["pass", "fail"]


def test_an_answer_that_stays_unclear_is_an_error_and_is_not_reused(repro, tmp_path):
    script = f"""
        import app
        seconds = 1
        if app.COST > 1:
            with open({str(tmp_path / "rounds")!r}, "a") as rounds:
                seconds = 2 if rounds.tell() % 2 else 4
                rounds.write(".")
        print("seconds:", seconds)
    """
    write_case(repro, script, {"slower": {**SLOWER["slower"], "budget": 1}})
    cell = repro.run("--no-sandbox").cell
    assert cell["verdict"] == "error"
    assert cell["reason"].startswith("unclear whether it reaches 3")
    assert cell["key"] is None


def test_a_reference_that_does_not_run_gives_no_verdict(repro):
    write_case(repro, "import app\nassert app.COST > 1\nprint('seconds: 1')")
    cell = repro.run().cell
    assert cell["verdict"] == "error"
    assert cell["reason"] == "nothing to compare with: with app 1.0, AssertionError"

    write_case(repro, symptom={"slower": {"than": {"packages": {"app": "7.0"}}, "by": 3}})
    cell = repro.run().cell
    assert cell["verdict"] == "unbuildable"
    assert cell["reason"].startswith("the reference cell, with app 7.0: app 7.0 does not exist")


def test_searches_replay_and_export(repro):
    write_case(repro)
    first = repro.run().json["id"]
    assert repro.run("--changed").cell["carried_from"] == first
    assert repro.run("--replay", first).cell["timing"]["ratio"] == 10

    (edge,) = repro("bisect", "bug", "--json").json["edges"]
    assert (edge["before"], edge["after"]) == ("1.2", "1.3")
    assert repro("explain", "bug", "--json").json["pin"] == "app==1.2"
    shrunk = repro("shrink", "bug", "-o", "small.py", "--json").json
    assert shrunk["script"] == "import app\nprint('seconds:', app.COST)\n"
    assert "against the export of the cell with app 1.0" in repro("export", "bug").out
