"""A workspace inside somebody's own repository."""

import sys

import pytest

from harness.workspace.project import project_names
from support.shop import BAD, GOOD

FLAT_PROJECT = """
[project]
name = "flat"
version = "1"
"""


@pytest.mark.fast
def test_pyproject_names_the_workspace(repro):
    repro.write("pyproject.toml", '[tool.repro]\nroot = "tests/repro"\n')
    assert repro("new", "first").code == 0
    assert (repro.root / "tests/repro/cases/first/case.yaml").is_file()
    assert repro("plan", "first").code == 0

    repro.write("pyproject.toml", '[tool.repro]\nrot = "tests/repro"\n')
    assert "pyproject.toml: [tool.repro]: unknown key 'rot'" in repro("plan", "first").err


def test_a_new_case_leaves_a_flat_projects_build_alone(repro):
    repro.use_real_index()
    repro.write("pyproject.toml", FLAT_PROJECT)
    repro.write("flat/__init__.py", "")
    assert repro("new", "first").code == 0
    assert repro("plan", "first").code == 0
    build = repro.call(sys.executable, "-m", "uv", "build", "--wheel", "-o", "../dist")
    assert build.code == 0, build.err


def test_the_projects_own_tests_run_against_a_release_and_the_working_tree(repro, shop):
    repro.write("tests/check_total.py", "import shop\nassert shop.total([1]) == 1\n")
    repro.case(
        include="../../tests",
        command=["python", "tests/check_total.py"],
        symptom={"exception": "KeyError"},
        matrix=[{"packages": {"shop": ["1.0", "1.1", "../.."]}}],
    )
    repro.write("shop/__init__.py", BAD)
    assert repro.run("bug").verdicts == ["pass", "fail", "fail"]
    repro.write("shop/__init__.py", GOOD)
    assert repro.run("bug", "--changed").verdicts == ["pass", "fail", "pass"]


@pytest.mark.parametrize(
    ("file", "text", "names"),
    [
        ("setup.cfg", "[metadata]\nname = ujson\n", {"ujson"}),
        ("setup.py", 'Extension(name="fast")\nsetup(\n    name="ujson",\n)', {"ujson"}),
        ("setup.py", "setup(**about)", {"ultrajson"}),
    ],
)
def test_a_declared_name_counts_before_the_folders(tmp_path, file, text, names):
    folder = tmp_path / "ultrajson"
    folder.mkdir()
    (folder / file).write_text(text)
    assert project_names(folder) == names
