"""Which earlier results a search may take in place of a run."""

import json
import sys

import pytest


@pytest.fixture
def run_file(repro, index):
    """A stored run in which lib 1.0 is said to fail, although only 1.1 does."""
    repro.use_own_store()
    index.add("lib", "1.0")
    index.add("lib", "1.1", "raise KeyError")
    base = {"python": sys.executable, "packages": {"lib": "1.1"}}
    repro.case("import lib", base=base, symptom={"exception": "KeyError"})
    repro.run("bug", "lib=1.0")
    path = repro.last_run / "run.json"
    path.write_text(path.read_text().replace('"pass"', '"fail"'))
    return path


def verdict_after(repro, run_file, **edits):
    run = json.loads(run_file.read_text())
    run["cells"][0] |= edits
    run_file.write_text(json.dumps(run))
    return repro("bisect", "bug", "--json").json["verdicts"]["1.0"]


def test_a_recent_result_is_reused(repro, run_file):
    assert verdict_after(repro, run_file) == "fail"


@pytest.mark.parametrize(
    "edits", [{"transient": True}, {"attempts": [{"problem": "the disk is full"}]}]
)
def test_a_fault_of_the_machine_is_not(repro, run_file, edits):
    assert verdict_after(repro, run_file, **edits) == "pass"


def test_nor_is_a_result_of_older_rules(repro, run_file):
    older = "import harness.cli.main as m, harness.engine.core as c; c._RULES -= 1; m.main()"
    repro.call(sys.executable, "-c", older, "run", "bug", "lib=1.0")
    newer_file = repro.last_run / "run.json"
    assert newer_file != run_file
    run_file.unlink()
    assert verdict_after(repro, newer_file, verdict="fail") == "pass"
