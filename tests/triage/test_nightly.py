import shutil

import pytest


@pytest.fixture
def night(repro, index):
    index.add("app", "1.0", "import dep", requires=["dep", "other"])
    index.add("dep", "1.0")
    index.add("other", "1.0")
    repro.case("import app", base={"packages": {"app": "1.0"}}, symptom={"exception": "KeyError"})
    repro.case(name="by_day", nightly=False)
    first = repro("nightly", "--json")
    assert (first.code, first.verdicts, first.json["changes"]) == (0, ["pass", "pass"], [])
    return lambda *words: repro("nightly", "--json", *words)


@pytest.mark.parametrize(
    ("code", "verdict"), [("raise KeyError", "fail"), ("raise OSError", "error")]
)
def test_a_change_is_confirmed_and_blamed(repro, index, night, code, verdict):
    index.add("dep", "2.0", code, day="2022-01-01")
    index.add("other", "2.0", day="2022-01-01")
    done = night("--changed")
    (change,) = done.json["changes"]
    assert (done.code, change["before"], change["after"], change["confirmed"]) == (
        1,
        "pass",
        verdict,
        True,
    )
    assert change["culprits"] == [{"axis": "packages.dep", "before": "1.0", "after": "2.0"}]
    assert done.cells[0]["carried_from"] and repro("diff", "--json").json["changes"] == [change]
    assert [package["name"] for package in change["packages"]] == ["dep", "other"]
    for name in ("index.html", "summary.md"):
        assert "culprit: dep 1.0 -&gt; 2.0" in (repro.root / "reports/site" / name).read_text(
            "utf-8"
        )


def test_an_edited_script_is_blamed_and_no_package(repro, index, night):
    index.add("other", "2.0", day="2022-01-01")
    repro.write("cases/bug/repro.py", "raise KeyError")
    assert [[one["axis"] for one in change["culprits"]] for change in night().json["changes"]] == [
        ["files.repro.py"]
    ] * 2


def test_a_change_that_does_not_repeat_is_not_confirmed(repro, index, night, tmp_path):
    once = f"import os\nif not os.path.exists({str(tmp_path / 'seen')!r}):\n"
    once += f"    os.mkdir({str(tmp_path / 'seen')!r}); raise KeyError"
    index.add("dep", "2.0", once, day="2022-01-01")
    done = night("--no-sandbox")
    assert (done.code, [change["confirmed"] for change in done.json["changes"]]) == (0, [False])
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
    assert done.code == 0 and "20200202-000000-0" in done.err
    assert repro("prune", "--keep", "2", "--json").json["removed"] == ["20200105-000000-0"]
