"""The Python API, called in this process."""

import os

import harness


def test_the_api(repro, index, monkeypatch):
    for number in range(4):
        index.add("lib", f"1.{number}")
    repro.case("import lib; assert lib.VERSION < '1.2'", base={"packages": {"lib": "1.3"}})
    monkeypatch.setattr(os, "environ", repro.env)
    run = harness.run("bug", "lib=1.0,1.3", root=repro.root)
    assert isinstance(run, harness.Run)
    assert [cell.verdict for cell in run.cells] == ["pass", "fail"]
    assert harness.bisect("bug", root=repro.root).edges[0].after == "1.2"
    assert harness.explain("bug", root=repro.root).pin == "lib==1.1"
