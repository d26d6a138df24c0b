"""What was released at 4a4ca32 keeps working.

`fixtures/format-1/contract.json` was taken from that commit.
"""

import json
import os
import sys

import pytest

import harness
import harness.api
from harness.engine.events import Doing, Done, Planned
from support import surface
from support.project import REPOSITORY

RELEASED = json.loads((REPOSITORY / "tests/fixtures/format-1/contract.json").read_text())

SCRIPT = """\
import lib
print('a line to spare')
if lib.VERSION >= '1.2':
    raise KeyError('bad')
"""

WITH_JSON = [
    "new other",
    "check",
    "plan bug",
    "run bug",
    "run bug lib=1.0",
    "list",
    "report",
    "merge latest",
    "run bug lib=1.0",
    "diff",
    "nightly bug",
    "bisect bug",
    "explain bug",
    "shrink bug -o small.py",
    "export bug",
    "import report.md --name imported --offline",
    "prune --keep 1",
    "cache info",
    "cache prune",
    "doctor",
]


@pytest.fixture
def project(repro, index):
    repro.use_own_store()
    repro.env["REPRO_WINE"] = "/none"  # so that `doctor` does not set Wine up in this store
    for number in range(4):
        index.add("lib", f"1.{number}")
    base = {"python": sys.executable, "packages": {"lib": "1.3"}}
    repro.case(SCRIPT, base=base, symptom={"exception": "KeyError"})
    repro.write("report.md", "numpy 1.26.4\n\n```python\nimport numpy\n```\n")
    return repro


def test_every_name_is_still_there():
    assert set(RELEASED["names"]["harness"]) <= set(harness.__all__)
    assert set(RELEASED["names"]["harness.api"]) <= set(harness.api.__all__)
    for module in (harness, harness.api):
        for name in module.__all__:
            assert getattr(module, name)


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_every_flag_means_what_it_did(command):
    today = surface.commands()[command]
    for flag, released in RELEASED["commands"][command].items():
        assert set(released["choices"]) <= set(today[flag]["choices"])
        assert released | {"choices": None} == today[flag] | {"choices": None}


@pytest.mark.parametrize("function", RELEASED["functions"])
def test_every_call_still_fits(function):
    released = RELEASED["functions"][function]
    today = surface.functions()[function]
    kept = [parameter for parameter in today if parameter in released]
    added = [parameter for parameter in today if parameter not in released]
    assert kept == released
    for _, kind, default in added:
        assert kind == "KEYWORD_ONLY"
        assert default != "required"


def test_every_command_keeps_its_exit_code_and_json(project):
    for line in WITH_JSON:
        done = project(*line.split(), "--json")
        assert done.code == RELEASED["json"][line]["code"], line
        assert set(RELEASED["json"][line]["keys"]) <= surface.key_paths(done.json), line


@pytest.mark.fast
def test_a_program_that_uses_the_api(project, monkeypatch):
    monkeypatch.setattr(os, "environ", project.env)
    monkeypatch.chdir(project.root)
    case = harness.load(project.root / "cases" / "bug")
    assert case.name == "bug"
    assert case.subject == "lib"
    assert case.base["packages.lib"] == "1.3"

    cells = harness.plan("bug", "lib=1.0..1.3", only=["lib=<1.2"])
    assert [cell.axes["packages.lib"] for cell in cells] == ["1.0", "1.1"]
    assert {type(axis) for axis in cells[0].axes} == {str}

    events = []
    run = harness.run("bug", "lib=1.0,1.3", jobs=1, repeat=2, strict=True, listener=events.append)
    assert [cell.verdict for cell in run.cells] == ["pass", "fail"]
    assert [len(cell.attempts) for cell in run.cells] == [2, 2]
    assert run.exit_code == 0
    assert run.surprises == ()
    assert {type(event) for event in events} >= {Planned, Doing, Done}
    assert (project.root / "reports" / "runs" / run.id / "run.json").is_file()

    again = harness.api.run("bug", "lib=1.0,1.3", repeat=2, changed=True)
    assert [cell.carried_from for cell in again.cells] == [run.id, run.id]

    bisection = harness.bisect("bug", "lib=1.0..1.3", everything=True)
    assert isinstance(bisection, harness.Bisection)
    assert [(edge.before, edge.after) for edge in bisection.edges] == [("1.1", "1.2")]

    explanation = harness.explain("bug", good=["lib=1.0"], max_runs=20)
    assert isinstance(explanation, harness.Explanation)
    assert explanation.pin == "lib==1.1"
    assert not (project.root / "reports" / "searches").exists()

    with pytest.raises(harness.BadInput, match="Did you mean 'bug'") as raised:
        harness.load("bgu")
    assert isinstance(raised.value, harness.HarnessError)
    assert raised.value.exit_code == 2
