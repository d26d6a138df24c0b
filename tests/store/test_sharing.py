"""Several harnesses at once on one store."""

import pytest


@pytest.mark.fast
def test_several_harnesses_build_each_environment_once(isolated, index):
    for number in range(4):
        index.add("other", f"1.{number}")
    processes = [isolated.start("run", "--json", "packages.other=1.0..1.3") for _ in range(3)]
    runs = [isolated.finish(process) for process in processes]
    for done in runs:
        assert done.verdicts == ["pass"] * 4
    assert sum(done.err.count("installing") for done in runs) == 4
    assert len({done.json["id"] for done in runs}) == 3
