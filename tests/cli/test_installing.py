"""The product as a new user gets it: installed outside the checkout, and by the manual's own commands."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

import harness
from support.needs import need_sandbox, need_wine
from support.project import REPOSITORY, git

pytestmark = pytest.mark.skipif(os.name == "nt", reason="they look for programs where Unix has them")
UV = [sys.executable, "-m", "uv", "-q"]


def call(repro, *words, env=None):
    done = subprocess.run(
        [*map(str, words)], cwd=repro.root, env=repro.env | (env or {}), capture_output=True, text=True, timeout=500
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def interpreter(repro, platform, version):
    """The store's own, fetched by running a case."""
    repro.case(name="fetch", base={"platform": platform, "python": version})
    assert repro.run("fetch").verdicts == ["pass"]
    shutil.rmtree(repro.root / "cases")
    return next(repro.store.glob(f"pythons/{version}.*/" + ("python.exe" if platform else f"bin/python{version}")))


@pytest.fixture
def source(repro, tmp_path):
    folder = tmp_path / "source"
    shutil.copytree(REPOSITORY / "harness", folder / "harness", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, folder)
    git(folder, "init", "-q")
    repro.commit(folder)
    return folder


@pytest.mark.parametrize(("version", "how"), [("3.10", "wheel"), ("3.14", "git")])
@pytest.mark.slow
def test_an_installed_copy_in_an_empty_folder(repro, source, tmp_path, version, how):
    python, env = interpreter(repro, None, version), tmp_path / "env"
    repro.use_real_index()
    if how == "wheel":
        assert call(repro, *UV, "build", "--wheel", source, "-o", tmp_path).returncode == 0
    wanted = next(tmp_path.glob("*.whl")) if how == "wheel" else f"git+{source.as_uri()}"
    call(repro, *UV, "venv", "-p", python, env)
    assert call(repro, *UV, "pip", "install", "-p", env, wanted, "nox").returncode == 0
    assert harness.__version__ in call(repro, env / "bin/repro", "--version").stdout
    call(repro, env / "bin/repro", "new", "first")
    assert "1 pass; no surprise" in call(repro, env / "bin/repro", "run", env={"LC_ALL": "C"}).stdout
    assert call(repro, env / "bin/repro", "report", "--format", "html").returncode == 0
    repro.write("noxfile.py", "import harness\nharness.register_sessions()\n")
    codes = [
        call(repro, env / "bin/nox", "-s", "repro", "--", *words).returncode
        for words in (["case=first"], ["case=frist"], ["cuda=99.0"])
    ]
    assert codes == [0, 2, 3]
    completing = {"_REPRO_COMPLETE": "bash_complete", "COMP_WORDS": "repro run fi", "COMP_CWORD": "2"}
    assert "first" in call(repro, env / "bin/repro", env=completing).stdout


ON_WINDOWS = r"""
import importlib, os, pkgutil, sys, time
from pathlib import Path
from types import SimpleNamespace as Namespace
import psutil
import harness
from harness.model.case import Case, Cell
from harness.runners.base import Job
from harness.runners.local import Local
from harness.runners.observe import observe

for module in pkgutil.walk_packages(harness.__path__, "harness."):
    try:
        importlib.import_module(module.name)
    except ImportError as error:  # Wine 8 lacks a DLL that wheels made with a recent Rust need
        assert "DLL load failed" in str(error), error
home, program = Path(sys.base_prefix), Path(sys.executable)
env = Namespace(is_windows=True, is_foreign=False, path=Path(sys.prefix), scripts=program.parent, program=program)
env.python = Namespace(home=home, program=home / "python.exe")
child = "import subprocess, sys; print(subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)']).pid)"
crash = "import faulthandler; faulthandler._read_null()"
for number, code in enumerate([crash, child, child + "; import time; time.sleep(99)"]):
    folder = Path(f"attempt{number}").resolve()
    for name in ("work", "home", "tmp", "probe"):
        (folder / name).mkdir(parents=True)
    cell = Cell(Case("c", "t", timeout=12 if number == 2 else 90), {})
    job = Job(cell, env, folder, Path(harness.__path__[0], "inside"), ("python", "-c", code), {})
    seen = observe(Local(sandbox=False), job)
    for _ in range(50):
        time.sleep(0.1 * bool(number and int(seen.log) in psutil.pids()))
    print(seen.attempt.status, seen.attempt.timed_out, number and int(seen.log) in psutil.pids())
sys.argv = ["repro", "--help"]
importlib.import_module("harness.cli.main").main()
"""


@pytest.mark.slow
def test_the_windows_paths_under_wine(repro, source):
    need_wine()
    repro.use_real_index()
    repro.case(ON_WINDOWS, base={"platform": "windows", "python": "3.10", "packages": {"repro-harness": str(source)}})
    cell = repro.run().cell
    assert cell["verdict"] == "pass", repro.log(cell)
    assert repro.log(cell).splitlines()[:3] == [
        "STATUS_ACCESS_VIOLATION False 0",
        "None False False",
        "None True False",
    ]


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / page).read_text("utf-8"), re.DOTALL)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


@pytest.mark.slow
def test_the_ten_minute_path(repro):
    need_sandbox()
    repro.use_real_index()
    repro.write("docs/example-report.md", (REPOSITORY / "docs/example-report.md").read_bytes())
    done = [repro(*words[1:]) for words in commands_in("docs/ten-minutes.md")]
    assert [one.code for one in done] == [0] * 6, [one.err for one in done]
    shown = re.search(r"```text\n(.*?)```", (REPOSITORY / "docs/ten-minutes.md").read_text("utf-8"), re.DOTALL)[1]
    assert "1 fail, 1 pass" in done[1].out and shown in done[2].out and "pip install" in done[3].out


@pytest.mark.slow
def test_the_readmes_commands(repro):
    """Its two nox commands are what .ci/run runs."""
    repro.use_real_index()
    shutil.copytree(REPOSITORY / "cases", repro.root / "cases")
    commands, ci = commands_in("README.md"), (REPOSITORY / ".ci/run").read_text()
    assert [" ".join(words[4:]) for words in commands[:2]] == [
        "nox -s setup repro -- case=sklearn_conflict",
        "nox -s setup tests",
    ]
    assert "nox -s setup tests" in ci and "repro -- case=sklearn_conflict" in ci
    assert [repro(*words[1:]).code for words in commands[2:]] == [0] * 3


def test_the_reference_is_current_and_the_links_lead_somewhere():
    for name, text in runpy.run_path(str(REPOSITORY / "scripts/generate_docs.py"))["pages"]().items():
        assert (REPOSITORY / "docs" / name).read_text("utf-8") == text, "run scripts/generate_docs.py"
    for page in (*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")):
        links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_workspace_is_in_order(repro):
    assert repro("check", "--root", REPOSITORY).code == 0
    assert set(repro("doctor", "--json").json["checks"]) >= {"sandbox", "windows", "docker", "gpu"}


@pytest.mark.parametrize("colour", [True, False])
def test_a_terminal_gets_colours_unless_no_color_is_set(repro, colour):
    repro.case()
    relay = "import pty, sys; pty.spawn([sys.executable, '-m', 'harness', 'run'])"
    out = call(repro, sys.executable, "-c", relay, env={"TERM": "xterm", "NO_COLOR": "" if colour else "1"}).stdout
    assert "1 pass" in out and ("\x1b[32m" in out) == colour
