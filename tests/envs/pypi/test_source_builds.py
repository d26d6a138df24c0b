"""Packages that are not a wheel on an index: source archives, folders and git revisions."""

import pytest

from support.index import make_wheel, source_tree
from support.needs import need_wine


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
