"""`repro run --replay` builds a stored run again from its locks."""

import sys

import pytest


@pytest.mark.fast
def test_replay_rebuilds_a_run_exactly(repro, dated):
    repro.use_own_store()
    repro.case(
        "import dep; assert dep.VERSION == '2.0'",
        base={"python": sys.executable, "packages": {"dep": "*"}},
    )
    first = repro.run().json
    dated.add("dep", "9.0", day="2022-01-01")
    repro.case("raise KeyError", base={"python": sys.executable})
    assert repro("cache", "prune", "--all", "--json").json["removed"] > 0
    again = repro.run("--replay", first["id"]).cell
    assert again["verdict"] == "pass"
    assert again["lock"] == first["cells"][0]["lock"]
