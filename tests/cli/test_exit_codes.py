"""What the exit code of `repro run` says."""

import json


def test_exit_codes(repro):
    repro.case(
        "import os, sys\nsys.exit(int(os.environ['N']) % 2)",
        matrix=[{"env": {"N": ["0", "1"]}}],
        expect=[{"verdict": "pass"}, {"where": {"env": {"N": "1"}}, "verdict": "fail"}],
    )
    done = repro.run()
    assert done.code == 0
    assert [cell["expected"] for cell in done.cells] == ["pass", "fail"]
    assert done.json == json.loads((repro.last_run / "run.json").read_text())
    assert repro.run("env.N=3").code == 1
    assert repro.run("env.N=0", "cuda=null,99.0").code == 0
    assert repro.run("env.N=0", "cuda=null,99.0", "--strict").code == 1
    assert repro.run("cuda=99.0").code == 3
    for bad_word in ("bgu", "pyhton=3.8", "matrix=none", "--shard=3/2"):
        assert repro.run(bad_word).code == 2, bad_word
