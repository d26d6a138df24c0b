"""Small cases that are easy to give a wrong answer, from tests/fixtures/faults."""

import json
import shutil
import subprocess
import sys

import pytest

from support.needs import need_sandbox, need_wine
from support.project import REPOSITORY, git

FAULTS = REPOSITORY / "tests/fixtures/faults"
VERDICTS = json.loads((FAULTS / "verdicts.json").read_text()) | {
    "locales": ["fail", "pass", "pass", "fail"],
    "time-zones": ["pass", "fail", "fail"] * 2,
}


@pytest.fixture
def copy(repro):
    need_sandbox()
    repro.use_real_index()

    def copy_case(name):
        folder = shutil.copytree(FAULTS / name, repro.root / "cases" / name)
        if (folder / "wheels").exists():
            repro.env["PIP_FIND_LINKS"] = (folder / "wheels").as_uri()
        return folder

    return copy_case


def uses_wine(name):
    return "windows" in (FAULTS / name / "case.yaml").read_text("utf-8")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.wine] * uses_wine(name)) for name in VERDICTS]
)
def test_verdicts(repro, copy, name):
    if uses_wine(name):
        need_wine()
    copy(name)
    done = repro.run(name)
    assert done.verdicts == VERDICTS[name], [cell["reason"] for cell in done.cells]


def test_a_few_clean_attempts_among_crashes(repro, copy):
    copy("crash-masked")
    assert repro.run("--repeat", "30").verdicts == ["error"]


def test_an_empty_folder_is_copied(repro, copy):
    (copy("empty-folder") / "out").mkdir()
    assert repro.run().verdicts == ["pass"]


def test_a_source_keeps_the_files_that_git_ignores(repro, copy):
    source = copy("gitignored-source") / "lib"
    (source / "gitignore.txt").rename(source / ".gitignore")
    git(source, "init", "-q")
    assert repro.run().verdicts == ["fail"]


@pytest.mark.slow
def test_a_build_does_not_depend_on_earlier_ones(repro, copy):
    copy("build-depends-on-history")
    days = ["2023-07-20", "2023-07-10", "2023-07-20", "today"]
    verdicts = [repro.run(f"as_of={day}").cell["verdict"] for day in days]
    assert verdicts == ["unbuildable", "pass", "unbuildable", "unbuildable"]


def test_an_edited_run_is_not_replayed(repro, copy):
    copy("replay-edited")
    first = repro.run().json["id"]
    (repro.last_run / "cases/replay-edited/repro.py").write_text("")
    assert repro("run", "--replay", first).code == 2


def test_bisect_is_not_misled_by_an_echoed_line(repro, copy):
    copy("bisect-echo")
    found = repro("bisect", "bisect-echo", "--all", "--json").json
    assert [(edge["before"], edge["after"]) for edge in found["edges"]] == [("1.1", "1.2")]
    assert found["verdicts"]["1.0"] == "error"


def test_bisect_repeats_its_options(repro, copy):
    copy("bisect-repeat-pre")
    assert repro("bisect", "bisect-repeat-pre", "--pre", "--json").json["command"].endswith("--pre")


@pytest.mark.parametrize(
    ("name", "pin"), [("explain-rc", "zqrc==2.0"), ("explain-worker", "zqchild==1.0")]
)
def test_explain_finds_the_fix(repro, copy, name, pin):
    copy(name)
    assert repro("explain", name, "--json").json["pin"] == pin


def test_shrink_keeps_the_bug(repro, copy):
    copy("shrink-loses-bug")
    found = repro("shrink", "shrink-loses-bug", "-o", "small.py", "--json").json
    assert "zqshr.total([1, 2])" in found["script"]
    assert found["dropped"] == []


@pytest.mark.parametrize("name", ["export-cookie", "export-docstring", "export-pep723"])
def test_an_export_behaves_as_its_cell(repro, copy, name):
    copy(name)
    cell = repro.run(f"python={sys.executable}").cell
    script = repro.write("out.py", repro("export", name, f"python={sys.executable}").out.encode())
    command = [sys.executable, "-m", "uv", "run", "-q", "-p", sys.executable, script]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=200)
    assert done.returncode == cell["attempts"][0]["exit_code"]
    assert done.stdout.splitlines()[-1] == repro.log(cell).splitlines()[-1]


def test_an_export_that_would_lack_its_data_is_refused(repro, copy):
    copy("export-missing-data")
    done = repro("export", "export-missing-data")
    assert (done.code, "data/in.csv" in done.err) == (2, True)
