"""A cell holds what `python -m venv` and `pip install` give."""

import json

import pytest

from support.index import source_tree

# Prints the packages, and every file below the environment that a package brought.
LISTING = """
    import json, os, sys
    from importlib.metadata import distributions

    packages = {}
    for package in distributions():
        name = package.metadata["Name"]
        packages[name] = {}
        if name in ("pip", "setuptools"):  # venv has its own versions, and a cell those of its day
            continue
        for file in package.files:
            is_bookkeeping = file.parts[0].endswith(".dist-info") and file.name != "METADATA"
            if not is_bookkeeping and file.suffix != ".pyc":
                path = os.path.normpath(file.locate())
                packages[name][os.path.relpath(path, sys.prefix)] = os.access(path, os.X_OK)
    print(json.dumps({"home": sys.base_prefix, "packages": packages}))
"""


@pytest.fixture
def seeds(index):
    index.add("pip", "23.0")
    index.add("setuptools", "65.0")


@pytest.mark.parametrize("python", ["3.11", "3.12"])
def test_the_same_packages_and_files(repro, index, seeds, python):
    files = {"app/table.csv": "1,2", "app.pth": "", "app-1.0.data/data/share/app.txt": ""}
    index.add("app", "1.0", requires=["dep"], files=files, scripts="app = app:main")
    index.add_source("dep", "1.0")
    for path, content in source_tree("mine", "1.0").items():
        repro.write(f"src/{path}", content)
    packages = {"app": "1.0", "mine": "../../src"}
    repro.case(LISTING, base={"python": python, "packages": packages})
    cell = repro.run().cell
    in_cell = json.loads(repro.log(cell))

    repro.call(f"{in_cell['home']}/bin/python", "-m", "venv", "plain")
    pip = ["plain/bin/python", "-m", "pip", "install", "--no-cache-dir", "-i", index.url]
    assert repro.call(*pip, "app==1.0", "./src").code == 0
    in_venv = repro.call("plain/bin/python", "cases/bug/repro.py").json
    assert in_cell["packages"] == in_venv["packages"]
    assert "share/app.txt" in in_cell["packages"]["app"]


def test_null_leaves_out_what_venv_brings(repro, seeds):
    repro.case(
        base={"python": "3.11"},
        matrix=[{}, {"packages": {"setuptools": None}}, {"packages": {"pip": None}}],
        expect=[{"where": {"packages": {"pip": None}}, "verdict": "pass"}],
    )
    cells = repro.run().cells
    installed = [sorted(cell["installed"]) for cell in cells]
    assert installed == [["pip", "setuptools"], ["pip"], ["setuptools"]]
    assert [cell["expected"] for cell in cells] == [None, None, "pass"]


def test_null_in_the_base_gives_way_to_a_requirement_with_a_note(repro, index, seeds):
    index.add("app", "1.0", requires=["setuptools"])
    packages = {"pip": None, "setuptools": None, "app": "1.0"}
    repro.case(base={"python": "3.11", "packages": packages})
    cell = repro.run("subject=latest").cell
    assert sorted(cell["installed"]) == ["app", "setuptools"]
    assert cell["notes"] == ["setuptools is installed although it is null: a package requires it"]
