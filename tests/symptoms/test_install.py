"""`install`: the install is the experiment."""

import subprocess
import sys

import pytest

from support.needs import RUNNERS, axes_of

BREAKS = "import compiler; assert compiler.VERSION < '2', 'no more sources'"


@pytest.fixture(autouse=True)
def releases(index):
    index.add("compiler", "1.0", day="2020-01-01")
    index.add("compiler", "2.0", day="2021-01-01")
    index.add("helper", "1.0", day="2020-01-01")
    index.add("helper", "2.0", day="2021-01-01")
    index.add_source("lib", "1.0", during_build=BREAKS, tools=["compiler", "helper"])


def write_case(repro, pattern="no more sources", **axes):
    base = {"as_of": "2021-06-01", "packages": {"lib": "1.0", "helper": "1.0"}, **axes}
    repro.case(symptom={"install": pattern}, base=base)
    (repro.root / "cases/bug/repro.py").unlink()


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_failed_build_is_the_symptom_on_its_own_system(repro, runner):
    write_case(repro, **axes_of(runner))
    done = repro.run("as_of=2021-06-01,2020-06-01")
    broken, built = done.cells
    assert "AssertionError: no more sources" in repro.log(broken)
    if runner == "wine":
        assert done.verdicts == ["error", "error"]
        assert broken["reason"].endswith("says nothing of one on windows")
        assert built["reason"].endswith("says nothing of a build on windows")
    else:
        assert broken["reason"] == "the install fails: AssertionError: no more sources"
        assert (done.verdicts, done.code) == (["fail", "pass"], 0)


def test_any_other_failed_install_stays_unbuildable(repro, index):
    write_case(repro, "cython_sources")
    assert repro.run().verdicts == ["unbuildable"]

    index.add_source("lib", "2.0", during_build="raise OSError('Network is unreachable')")
    write_case(repro, "OSError")
    assert repro.run("lib=2.0").verdicts == ["unbuildable"]


def test_a_network_fault_stays_transient(repro, index):
    write_case(repro, ".")
    index.faults.append(("/simple/compiler", 503, 1000))
    cell = repro.run().cell
    assert (cell["verdict"], cell["transient"]) == ("unbuildable", True)


def test_a_source_is_built_although_other_pythons_have_wheels(repro, index):
    index.add("lib", "1.0", tag="cp35-cp35m-manylinux1_x86_64")
    write_case(repro)
    assert repro.run().verdicts == ["fail"]


def test_searches_name_the_build_tool(repro):
    write_case(repro)
    (edge,) = repro("bisect", "bug", "as_of=2020-06-01..2021-06-01", "--json").json["edges"]
    assert edge["after"] == "2021-01-01"
    tool = {"axis": "packages.compiler", "before": "1.0", "after": "2.0", "builds": "lib"}
    assert edge["culprits"] == [tool]

    explained = repro("explain", "bug")
    assert "compiler 2.0 fails, compiler 1.0 passes (a build tool of lib)" in explained.out
    assert "pip install" not in explained.out

    shrunk = repro("shrink", "bug", "-o", "small.py", "--json").json
    assert (shrunk["packages"], shrunk["script"]) == ({"lib": "1.0"}, "")


def test_the_night_blames_a_new_build_tool(repro, index):
    index.add("tool", "1.0")
    check = "import tool; assert tool.VERSION < '2', 'no more sources'"
    index.add_source("lib", "2.0", during_build=check, tools=["tool"])
    write_case(repro, as_of="today", packages={"lib": "2.0"})
    assert repro("nightly").code == 0
    index.add("tool", "2.0")
    change, *_ = repro("nightly", "--json").json["changes"]
    assert (change["change"], change["confirmed"]) == ("broke", True)
    assert [culprit["axis"] for culprit in change["culprits"]] == ["packages.tool"]


def test_a_conflict_has_no_lock_and_can_still_be_searched(repro, index):
    for number in range(4):
        index.add("app", f"1.{number}", requires=["helper>=2" if number >= 2 else "helper"])
    write_case(repro, "No solution found", packages={"app": "1.3", "helper": "1.0"})
    assert repro.run().verdicts == ["fail"]
    (edge,) = repro("bisect", "bug", "--json").json["edges"]
    assert (edge["before"], edge["after"]) == ("1.1", "1.2")
    factors = repro("explain", "bug", "--json").json["factors"]
    assert {one["axis"]: one["passing"] for one in factors} == {
        "packages.app": "1.1",
        "packages.helper": "2.0",
    }
    assert repro("shrink", "bug", "-o", "small.py", "--json").json["dropped"] == []


@pytest.mark.parametrize(("day", "fails"), [("2021-06-01", True), ("2020-06-01", False)])
def test_an_export_builds_with_the_cells_tools(repro, day, fails):
    write_case(repro, python=sys.executable, as_of=day)
    script = repro.write("out.py", repro("export", "bug").out.encode())
    command = [sys.executable, "-m", "uv", "run", "--no-cache", "-p", sys.executable, script]
    done = subprocess.run(command, env=repro.env, capture_output=True, text=True, timeout=200)
    assert ("no more sources" in done.stderr) == fails, done.stderr
    assert (done.returncode != 0) == fails
