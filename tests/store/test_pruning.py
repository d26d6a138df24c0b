"""Keeping the store within its limit."""

import pytest

from support.project import eventually


def test_a_run_that_does_not_fit_the_limit_still_finishes(isolated, index):
    for number in range(9):
        index.add("big", f"1.{number}", files={"big/data.txt": str(number) * 1_000_000})
    isolated.env["REPRO_CACHE_LIMIT"] = "2MB"
    assert isolated.run("packages.big=1.0..1.8", "-j", "1").verdicts == ["pass"] * 9
    assert isolated("cache", "info", "--json").json["kinds"]["envs"]["count"] <= 3
    assert len(list(isolated.store.glob("uv/**/data.txt"))) <= 4


@pytest.mark.fast
def test_prune_removes_nothing_that_is_in_use(isolated):
    script = """
        import os, time
        open('waiting', 'w').close()
        while os.path.exists('waiting'):
            time.sleep(0.05)
        import dep
    """
    isolated.write("cases/bug/repro.py", script)
    process = isolated.start("run", "--json")
    eventually(lambda: list(isolated.store.glob("sessions/*/*/work/waiting")))
    assert isolated("cache", "prune", "--all", "--json").json["in_use"] > 0

    next(isolated.store.glob("sessions/*/*/work/waiting")).unlink()
    assert isolated.finish(process).verdicts == ["pass"]

    isolated("cache", "prune", "--all")
    assert isolated("cache", "info", "--json").json["bytes"] == 0
