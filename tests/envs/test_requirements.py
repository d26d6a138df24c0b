"""The files in which people already list their packages."""

import sys

import pytest
import uv

from harness import BadInput, api

PYPROJECT = """\
[project]
name = "shop"
version = "1"
requires-python = ">=3.10"
dependencies = ["app", "other", "winonly; sys_platform == 'win32'"]
"""


@pytest.fixture
def releases(index):
    index.add("app", "1.0", requires=["dep"])
    index.add("winonly", "1.0")
    for version, day in (("1.0", "2020-01-01"), ("2.0", "2021-01-01")):
        index.add("dep", version, day=day)
        index.add("other", version, day=day)
    return index


def lock(repro, name, day):
    """Makes a real uv.lock, and leaves it alone under another name."""
    folder = repro.write("project/pyproject.toml", PYPROJECT).parent
    words = [
        "lock",
        "--project",
        folder,
        "-p",
        sys.executable,
        "--exclude-newer",
        day,
        "--no-cache",
    ]
    assert repro.call(uv.find_uv_bin(), *words).code == 0
    (folder / "uv.lock").rename(repro.root / name)


def test_a_requirements_file_with_includes_constraints_and_markers(repro, releases):
    repro.write("base.txt", "app  # the subject\n-c pins.txt\n".encode("utf-16"))
    repro.write("pins.txt", "dep==1.0\nnever==1.0\n")
    repro.write("all.txt", "-r base.txt\nother>=1\nother<2\nwinonly; os_name == 'nt'\n")
    repro.case(
        requirements="../../all.txt",
        base={"as_of": "today"},
        matrix=[{"name": "as listed"}, {"packages": {"other": ["2.0", None]}}],
    )

    done = repro.run()
    windows = repro("export", "bug", "platform=windows", "--format", "requirements").out

    assert done.versions("dep") == ["1.0", "1.0", "1.0"]
    assert done.versions("other") == ["1.0", "2.0", None]
    assert done.versions("winonly") == [None, None, None]
    assert "winonly==1.0" in windows


def test_two_locks_lead_explain_to_the_guilty_package(repro, releases):
    lock(repro, "good.lock", "2020-06-01")
    lock(repro, "bad.lock", "2021-06-01")
    repro.case(
        "import dep, other; assert dep.VERSION == '1.0'",
        requirements="../../bad.lock",
        matrix=[{"requirements": ["../../bad.lock", "../../good.lock"]}],
    )

    assert repro.run().verdicts == ["fail", "pass"]
    for good in ([], ["--good", "requirements=good.lock"]):
        (factor,) = repro("explain", "bug", "--json", *good).json["factors"]
        assert factor["axis"] == "packages.dep"
        assert factor["passing"] == "1.0"


def test_a_pylock_goes_out_through_uv_and_comes_back_in(repro, releases):
    script = "import dep; assert dep.VERSION == '2.0'"
    repro.case(script, base={"packages": {"app": "1.0", "dep": "1.0"}})
    repro("export", "bug", "--format", "pylock", "-o", "pylock.toml")
    program = uv.find_uv_bin()
    repro.call(program, "venv", "-p", sys.executable, "plain")
    repro.call(program, "pip", "install", "--no-cache", "-p", "plain", "-r", "pylock.toml")
    repro.case(script, name="again", requirements="../../pylock.toml")

    plain = repro.call("plain/bin/python", "-c", "import app, dep; print(dep.VERSION)")

    assert plain.out == "1.0\n"
    assert repro.run("again").verdicts == ["fail"]


def test_a_wrong_hash_or_release_names_its_line(repro, releases):
    repro.write("hashed.txt", f"# locked\ndep==1.0 \\\n  --hash=sha256:{'0' * 64}\n")
    repro.write("gone.txt", "app\ndep==7\n")
    repro.case()

    hashed, gone = repro.run("requirements=hashed.txt,gone.txt").cells

    assert hashed["reason"].startswith("hashed.txt:2: ")
    assert gone["reason"].startswith("gone.txt:2: dep 7 does not exist")


def test_an_environment_file_gives_python_variables_and_both_kinds(repro, channel, releases):
    channel.add_module("toy", "1.2.1")
    channel.add_module("toy", "1.3")
    environment = """\
        name: lab
        channels: [defaults, conda-forge]
        dependencies:
          - python=3.10
          - toy=1.2
          - sel(win): absent
          - pip:
              - dep<2
        variables: {MODE: fast}
    """
    repro.write("cases/bug/environment.yml", environment)
    repro.case("import os, toy, dep; assert os.environ['MODE']", requirements="environment.yml")

    cell = repro.run().cell

    assert cell["verdict"] == "pass", cell["reason"]
    assert cell["python"].startswith("3.10.")
    assert cell["conda"]["toy"] == "1.2.1=0"
    assert cell["installed"]["dep"] == "1.0"
    assert cell["notes"] == ["environment.yml:2: the channel defaults is not used"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.txt", "app\nnumpy=1.2\n", r"r.txt:2: .*Did you mean =="),
        ("r.txt", "\nnumpy @ file:///C:/ci/numpy\n", r"r.txt:2: .*Write NAME==VERSION"),
        ("r.txt", "-r gone.txt\n", r"r.txt:1: 'gone.txt' is no file"),
        ("e.yml", "dependencies:\n  - toy\n  - pip:\n    - a=1\n", r"e.yml:4: "),
        ("e.yml", "dependencies:\n  - toy >>1\n", r"e.yml:2: 'toy >>1'"),
        ("e.yml", "name: lab\n", r"e.yml:1: it lists no 'dependencies'"),
        ("pylock.toml", "lock-version = '1.0'\n[[packages\n", r"pylock.toml:2: not TOML"),
        ("uv.lock", "version = 99\n", r"uv.lock: uv cannot read it"),
        ("poetry.lock", "", r"poetry export"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    (tmp_path / "case.yaml").write_text(f"title: t\ndraft: true\nrequirements: {name}")
    with pytest.raises(BadInput, match=message):
        api.load(tmp_path)


def test_an_untrusted_cases_file_supplies_no_index(tmp_path):
    (tmp_path / "r.txt").write_text("--extra-index-url https://example.invalid/simple\napp\n")
    case = "title: t\ndraft: true\ntrusted: false\nrequirements: r.txt"
    (tmp_path / "case.yaml").write_text(case)
    assert api.load(tmp_path).all_indexes == ()
