"""Repros that are not one script: commands, checkouts and fetched files."""

import pytest

from support.needs import RUNNERS, axes_of

TRAIN = """
import os, sys, lib, model
assert sys.argv[1:] == ["-c", "a b; $(c).yml"], sys.argv
assert open("data/x.bin").read() == "weights"
assert open(os.path.expanduser("~/.cache/w.bin")).read() == "weights"
assert not os.path.exists("left-behind")
open("left-behind", "w").close()
try:
    open("data/x.bin", "a")
except OSError:
    model.step()
"""


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_projects_training_script(repro, index, runner):
    index.add("lib", "1.0")
    first = {"train.py": TRAIN, "model.py": "def step(): pass"}
    url, commits = repro.repository([first, {"model.py": "def step(): raise KeyError('bad step')"}])
    weights = index.serve("w.bin", b"weights")
    repro.case(
        command=["python", "train.py", "-c", "a b; $(c).yml"],
        base={**axes_of(runner), "packages": {"lib": "1.0"}},
        matrix=[{"checkout": [f"{url}@{commits[0]}", f"{url}@main"]}],
        files={"data/x.bin": weights, "~/.cache/w.bin": weights},
        symptom={"exception": "KeyError"},
        repeat=2,
    )
    good, bad = repro.run().cells
    assert good["verdict"] == "pass"
    assert good["reason"] == ""
    assert bad["verdict"] == "fail"
    assert bad["commit"] == commits[1]
    assert bad["imported"] == ["lib"]
    assert "in step" in bad["attempts"][0]["stack"]
    assert index.requests.count("/w.bin") <= 1


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_program_and_a_module_of_the_environment(repro, index, runner):
    index.add(
        "tool",
        "1.0",
        "def main(): raise KeyError('x')",
        scripts="tool = tool:main",
        files={"tool/__main__.py": "import tool; tool.main()"},
    )
    commands = {
        "a": ["tool"],
        "b": ["python", "-m", "tool"],
        "c": ["no-such-tool"],
        "d": ["python", "-m", "nothing"],
        "e": ["python", "none.py"],
    }
    base = {**axes_of(runner), "packages": {"tool": "1.0"}}
    for name, command in commands.items():
        repro.case(name=name, command=command, base=base)
    done = repro.run()
    assert done.verdicts == ["fail", "fail", "error", "error", "error"]
    for cell in done.cells[:2]:
        assert cell["attempts"][0]["exception"]["type"] == "KeyError"


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_pytest_test(repro, runner):
    repro.use_real_index()
    tests = {
        "a": "def test_it(): {}['k']",
        "b": "def test_it(): pass",
        "c": "import nothing",
        "d": "import pytest\ndef test_it(): pytest.skip()",
        "e": "def test_it(): 1 / 0",
    }
    for name, text in tests.items():
        base = {**axes_of(runner), "packages": {"pytest": "7.4.4"}}
        repro.case(
            text,
            name,
            command=["python", "-m", "pytest", "repro.py"],
            base=base,
            symptom={"exception": "KeyError"},
        )
    cells = repro.run().cells
    assert [cell["verdict"] for cell in cells] == ["fail", "pass", "error", "error", "error"]
    assert "ModuleNotFoundError" in cells[2]["reason"]
    assert "no test" in cells[3]["reason"]


def test_a_file_with_the_wrong_hash_is_never_shown(repro, index):
    repro.case(files={"x.bin": index.serve("x.bin", b"other") | {"sha256": "0" * 64}})
    cell = repro.run().cell
    assert cell["verdict"] == "unbuildable"
    assert cell["attempts"] == []
    assert "has the hash" in cell["reason"]


def test_a_link_in_a_checkout_cannot_redirect_the_cases_files(repro, tmp_path):
    (tmp_path / "victim").write_text("untouched")
    url, _ = repro.repository([{"x": ""}])
    (tmp_path / "repository" / "repro.py").symlink_to(tmp_path / "victim")
    repro.commit(tmp_path / "repository")
    repro.case("print('ours')", base={"checkout": f"{url}@main"})
    assert repro.log(repro.run().cell) == "ours\n"
    assert (tmp_path / "victim").read_text() == "untouched"
