"""`repro nightly`: what changed since the last night, and what is to blame."""

import shutil
import textwrap

import pytest


@pytest.fixture
def night(repro, index):
    """A function that runs the next night, after a first one on which everything passed."""
    index.add("app", "1.0", "import dep", requires=["dep", "other"])
    index.add("dep", "1.0")
    index.add("other", "1.0")
    repro.case("import app", base={"packages": {"app": "1.0"}}, symptom={"exception": "KeyError"})
    repro.case(name="by_day", nightly=False)
    first = repro("nightly", "--json")
    assert first.code == 0
    assert first.verdicts == ["pass", "pass"]
    assert first.json["changes"] == []
    return lambda *words: repro("nightly", "--json", *words)


@pytest.mark.parametrize(
    ("code", "verdict"), [("raise KeyError", "fail"), ("raise OSError", "error")]
)
def test_a_change_is_confirmed_and_blamed(repro, index, night, code, verdict):
    index.add("dep", "2.0", code, day="2022-01-01")
    index.add("other", "2.0", day="2022-01-01")
    done = night("--changed")
    (change,) = done.json["changes"]
    assert done.code == 1
    assert change["before"] == "pass"
    assert change["after"] == verdict
    assert change["confirmed"] is True
    assert change["culprits"] == [{"axis": "packages.dep", "before": "1.0", "after": "2.0"}]
    assert done.cells[0]["carried_from"]
    assert repro("diff", "--json").json["changes"] == [change]
    assert [package["name"] for package in change["packages"]] == ["dep", "other"]
    for name in ("index.html", "summary.md"):
        page = (repro.root / "reports/site" / name).read_text("utf-8")
        assert "culprit: dep 1.0 -&gt; 2.0" in page


def test_an_edited_script_is_blamed_and_no_package(repro, index, night):
    index.add("other", "2.0", day="2022-01-01")
    repro.write("cases/bug/repro.py", "raise KeyError")
    changes = night().json["changes"]
    assert len(changes) == 2
    for change in changes:
        assert [culprit["axis"] for culprit in change["culprits"]] == ["files.repro.py"]


def test_a_change_that_does_not_repeat_is_not_confirmed(repro, index, night, tmp_path):
    seen = str(tmp_path / "seen")
    fails_once = textwrap.dedent(f"""
        import os
        if not os.path.exists({seen!r}):
            os.mkdir({seen!r})
            raise KeyError
    """)
    index.add("dep", "2.0", fails_once, day="2022-01-01")
    done = night("--no-sandbox")
    assert done.code == 0
    assert [change["confirmed"] for change in done.json["changes"]] == [False]
    assert night("--no-sandbox").json["changes"] == []  # the fluke is not the next night's baseline


def test_an_outage_is_no_change_and_hides_none(index, night):
    index.add("dep", "2.0", "raise KeyError", day="2022-01-01")
    index.faults.append(("files/dep", 503, 1000))
    assert night().json["changes"] == []
    index.faults.clear()
    assert [change["change"] for change in night().json["changes"]] == ["broke"]


def test_a_damaged_run_is_named_and_skipped_and_old_runs_are_pruned(repro, night):
    for name in (
        "20200105-000000-0",
        "20200120-000000-0",
        "20200201-000000-0",
        "20200202-000000-0",
    ):
        shutil.copytree(repro.last_run, repro.last_run.with_name(name))
    repro.write("reports/runs/20200202-000000-0/run.json", '{"format": 1, "cells": [{')
    done = repro("report", "--format", "html")
    assert done.code == 0
    assert "20200202-000000-0" in done.err
    assert repro("prune", "--keep", "2", "--json").json["removed"] == ["20200105-000000-0"]
