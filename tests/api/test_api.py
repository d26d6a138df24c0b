"""The Python API, called in this process."""

import os

import harness
from harness import api
from harness.cli.main import repro as repro_group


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


def test_every_command_has_a_function():
    renamed = {"import": "import_report", "list": "list_cases", "cache": "cache_info"}
    renamed |= {"github": "post_reply", "try": "try_script"}
    for command in repro_group.commands.keys() - {"mcp"}:  # another front on these functions
        assert callable(getattr(api, renamed.get(command, command)))
    for name in api.__all__:
        assert getattr(api, name)


def test_from_a_new_case_to_its_reports(repro, monkeypatch):
    monkeypatch.setattr(os, "environ", repro.env)
    root = repro.root
    script = api.new("first", root=root) / "repro.py"
    assert api.check(root=root) == api.Checked(True, ["first"], [], [])
    assert api.list_cases(root=root)[0].run is None

    passing = api.run("first", root=root)
    script.write_text("import json\nunused = 1\nraise ValueError('boom')\n")
    failing = api.run("first", root=root)
    (change,) = api.diff(passing.id, failing.id, root=root).changes
    assert (change.before, change.after) == ("pass", "fail")
    assert api.list_cases(root=root)[0].results == failing.cells
    assert "boom" in api.report(failing.id, format="junit", root=root)
    assert api.site(root=root).is_file()
    assert api.run(replay=passing.id, root=root).cells[0].verdict == "pass"

    assert api.shrink("first", root=root).script.strip() == "raise ValueError('boom')"
    assert "boom" in api.export("first", root=root)
    said = []
    command = ["python", "-c", "print('inside'); raise SystemExit(7)"]
    assert api.shell("first", command=command, root=root, output=said.append) == 7
    assert b"inside" in b"".join(said)
