"""A run's verdicts, and what it carries over from an earlier run."""


def test_a_draft_never_passes(repro):
    repro.case(draft=True)
    assert repro.run().verdicts == ["skipped"]


def test_flaky(repro):
    repro.case("import random; assert random.random() < 0.5", repeat=30)
    cell = repro.run().cell
    assert cell["verdict"] == "flaky"
    assert " of 30 attempts" in cell["reason"]


def test_changed_runs_only_what_differs(repro, index):
    index.add("lib", "1.0")
    repro.case("print('hello')", matrix=[{"packages": {"lib": ["1.0", "latest"]}}])
    first = repro.run().json["id"]
    assert [cell["carried_from"] for cell in repro.run("--changed").cells] == [first, first]
    index.add("lib", "2.0")
    carried, fresh = repro.run("--changed").cells
    assert carried["carried_from"] == first
    assert fresh["carried_from"] is None
    assert repro.log(carried) == "hello\n"
    repro.write("cases/bug/repro.py", "print('edited')")
    assert [cell["carried_from"] for cell in repro.run("--changed").cells] == [None, None]
