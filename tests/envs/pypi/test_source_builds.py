"""Packages that are not a wheel on an index: source archives, folders and git revisions."""

import json
import sys

import pytest

from support.index import make_wheel, source_tree
from support.needs import need_wine
from support.project import git


@pytest.mark.parametrize("platform", [None, pytest.param("windows", marks=pytest.mark.wine)])
def test_a_dependency_that_has_only_a_source_archive(repro, dated, platform):
    if platform == "windows":
        need_wine()
    dated.add("top", "1.0", day="2020-06-01", requires=["old"])
    dated.add_source("old", "1.0", requires=["dep"])
    base = {"platform": platform, "python": "3.8", "packages": {"top": "1.0"}}
    repro.case("import old, dep", base=base)
    cell = repro.run().cell
    assert cell["verdict"] == "pass", cell["reason"]
    assert cell["installed"]["dep"] == "1.2"


@pytest.mark.wine
def test_compiled_code_is_built_for_the_host_only(repro, index):
    need_wine()
    index.add_source("native", "1.0", tag="py3-none-linux_x86_64")
    repro.case(
        base={"python": "3.8", "packages": {"native": "1.0"}},
        matrix=[{"platform": ["linux", "windows"]}],
    )
    assert repro.run().verdicts == ["pass", "unbuildable"]


def test_a_real_setup_py(repro):
    repro.use_real_index()
    repro.case(
        "import docopt, pkg_resources",
        base={"python": "3.8", "as_of": "2020-01-01", "packages": {"docopt": "0.6.2"}},
        matrix=[{"installer": ["uv", "pip"]}],
    )
    done = repro.run()
    assert done.verdicts == ["pass", "pass"]
    assert done.versions("pip") == ["19.3.1", "19.3.1"]


def test_wheels_folders_and_git_revisions(repro, dated):
    filename, data = make_wheel("app", "7.0", requires=["dep"])
    repro.write(f"cases/bug/{filename}", data)
    for path, content in source_tree("app", "8.0").items():
        repro.write(f"src/{path}", content)
    url, _ = repro.repository([source_tree("app", "9.0")])
    repro.case(
        "import app; print(app.VERSION)",
        matrix=[{"packages": {"app": [filename, "../../src", f"{url}@main"]}}],
    )
    done = repro.run()
    assert [repro.log(cell) for cell in done.cells] == ["7.0\n", "8.0\n", "9.0\n"], done.cells

    repro.write("src/during_build.py", "# edited")
    wheel, folder, revision = repro.run("--changed").cells
    assert wheel["carried_from"] is not None
    assert folder["carried_from"] is None
    assert revision["carried_from"] is not None


def built_with(repro, cell):
    """The versions of the tools in a cell's stored lock."""
    lock = json.loads((repro.last_run / "locks" / f"{cell['lock']}.json").read_text())
    return {tool["name"]: tool["version"] for file in lock["files"] for tool in file["build_tools"]}


@pytest.fixture
def compiler(index):
    """A build tool whose second release breaks the source archive of `lib`."""
    index.add("compiler", "1.0", day="2020-01-01")
    index.add("compiler", "2.0", day="2021-01-01")
    return "import compiler; assert compiler.VERSION == '1.0', 'no more sources'"


@pytest.mark.parametrize("asked_by", ["tools", "late_tools"])
def test_a_build_has_the_tools_of_its_day_whatever_was_built_before(
    repro, index, compiler, asked_by
):
    index.add_source("lib", "1.0", during_build=compiler, **{asked_by: ["compiler"]})
    repro.case("import lib", base={"python": sys.executable, "packages": {"lib": "1.0"}})
    assert repro.run("as_of=2021-06-01").verdicts == ["unbuildable"]

    cell = repro.run("as_of=2020-06-01").cell
    assert cell["verdict"] == "pass"
    assert built_with(repro, cell) == {"compiler": "1.0"}
    assert repro.run("as_of=2021-06-01,today").verdicts == ["unbuildable", "unbuildable"]


def test_a_replay_builds_with_the_locked_tools(repro, index):
    repro.use_own_store()
    index.add("compiler", "1.0")
    check = "import compiler; assert compiler.VERSION == '1.0'"
    index.add_source("lib", "1.0", during_build=check, tools=["compiler"])
    repro.case("import lib", base={"python": sys.executable, "packages": {"lib": "*"}})
    first = repro.run().json["id"]
    index.add("compiler", "2.0")
    repro("cache", "prune", "--all")
    assert repro.run("--replay", first).verdicts == ["pass"]
    assert repro.run().verdicts == ["unbuildable"]


def test_tools_that_came_after_the_day_are_noted_and_markers_count(repro, index, compiler):
    index.add_source("lib", "1.0", tools=["compiler>=2", "absent; python_version < '3'"])
    repro.case(base={"python": sys.executable, "packages": {"lib": "1.0"}})
    cell = repro.run().cell
    assert built_with(repro, cell) == {"compiler": "2.0"}
    assert "2021-01-01 is the first day that works" in cell["notes"][0]


def test_a_setup_py_that_is_older_than_the_cells_python(repro):
    repro.use_real_index()
    repro.case(
        "import docopt",
        base={"packages": {"docopt": "0.6.2"}},
        matrix=[{"python": ["3.6", "3.8", "3.11", "3.12"]}],
    )
    done = repro.run()
    assert done.verdicts == ["pass"] * 4, [cell["reason"] for cell in done.cells]


def test_a_folder_is_built_with_the_files_that_git_ignores(repro):
    tree = source_tree("app", "1.0", during_build="open('generated.txt')")
    for path, content in (tree | {".gitignore": "generated.txt", "generated.txt": ""}).items():
        repro.write(f"src/{path}", content)
    git(repro.root / "src", "init", "-q")
    repro.case(base={"python": sys.executable, "packages": {"app": "../../src"}})
    assert repro.run().verdicts == ["pass"]

    repro.write("src/env/pyvenv.cfg", "")
    repro.write("src/.pytest_cache/CACHEDIR.TAG", "")
    assert repro.run("--changed").cell["carried_from"] is not None
    repro.write("src/generated.txt", "anew")
    assert repro.run("--changed").cell["carried_from"] is None
