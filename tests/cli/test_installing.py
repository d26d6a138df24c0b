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

pytestmark = pytest.mark.skipif(
    os.name == "nt", reason="they look for programs where Unix has them"
)
UV = [sys.executable, "-m", "uv", "-q"]


def call(repro, *words, env=None):
    done = subprocess.run(
        [*map(str, words)],
        cwd=repro.root,
        env=repro.env | (env or {}),
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def interpreter(repro, platform, version):
    """The store's own, fetched by running a case."""
    repro.case(name="fetch", base={"platform": platform, "python": version})
    assert repro.run("fetch").verdicts == ["pass"]
    shutil.rmtree(repro.root / "cases")
    return next(
        repro.store.glob(
            f"pythons/{version}.*/" + ("python.exe" if platform else f"bin/python{version}")
        )
    )


@pytest.fixture
def source(repro, tmp_path):
    folder = tmp_path / "source"
    shutil.copytree(
        REPOSITORY / "harness", folder / "harness", ignore=shutil.ignore_patterns("__pycache__")
    )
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
    assert (
        "1 pass; no surprise" in call(repro, env / "bin/repro", "run", env={"LC_ALL": "C"}).stdout
    )
    assert call(repro, env / "bin/repro", "report", "--format", "html").returncode == 0
    repro.write("noxfile.py", "import harness\nharness.register_sessions()\n")
    codes = [
        call(repro, env / "bin/nox", "-s", "repro", "--", *words).returncode
        for words in (["case=first"], ["case=frist"], ["cuda=99.0"])
    ]
    assert codes == [0, 2, 3]
    completing = {
        "_REPRO_COMPLETE": "bash_complete",
        "COMP_WORDS": "repro run fi",
        "COMP_CWORD": "2",
    }
    assert "first" in call(repro, env / "bin/repro", env=completing).stdout


INNER = """
import faulthandler, os, subprocess, sys, time, lib
if os.environ["WHAT"] == "crash":
    faulthandler._read_null()
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"]).pid)
time.sleep(300 * (os.environ["WHAT"] == "hang"))
"""
ON_WINDOWS = f"""
import importlib, json, os, pkgutil, subprocess, sys, time
from pathlib import Path
import psutil
import harness

for module in pkgutil.walk_packages(harness.__path__, "harness."):
    importlib.import_module(module.name)

def repro(*words):
    return subprocess.run([sys.executable, "-m", "harness", *words], stdout=subprocess.PIPE, check=True).stdout

repro("new", "inner")
Path("cases/inner/repro.py").write_text({INNER!r})
Path("cases/inner/case.yaml").write_text("title: t\\ntimeout: 20\\nsymptom: [exit_code: 0xC0000005, hang: true]")
run = json.loads(repro("run", "--json", "python=" + sys.executable, "packages.lib=1.0", "env.WHAT=crash,leave,hang"))
for cell in run["cells"]:
    (attempt,) = cell["attempts"]
    child = Path("reports/runs", run["id"], attempt["log"]).read_text().strip()
    for _ in range(50):
        time.sleep(0.1 * (is_left := child.isdigit() and int(child) in psutil.pids()))
    print("=", cell["runner"], cell["verdict"], attempt["status"], attempt["timed_out"], child.isdigit(), is_left)
repro("report", "--format", "html")
repro("doctor")
"""


@pytest.mark.slow
def test_windows_as_the_host_under_wine(repro, source, index):
    need_wine()
    repro.use_real_index()
    index.add("lib", "1.0")
    env = {"UV_DEFAULT_INDEX": index.url, "REPRO_CACHE": "C:\\store"}
    base = {
        "platform": "windows",
        "python": "3.11",
        "packages": {"repro-harness": str(source)},
        "env": env,
    }
    repro.case(ON_WINDOWS, base=base, network=True)
    cell = repro.run().cell
    assert cell["verdict"] == "pass" and "Traceback" not in repro.log(cell), repro.log(cell)
    assert [line for line in repro.log(cell).splitlines() if line.startswith("=")] == [
        "= local fail STATUS_ACCESS_VIOLATION False False False",
        "= local pass None False True False",
        "= local fail None True True False",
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
    shown = re.search(
        r"```text\n(.*?)```", (REPOSITORY / "docs/ten-minutes.md").read_text("utf-8"), re.DOTALL
    )[1]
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
    for name, text in runpy.run_path(str(REPOSITORY / "scripts/generate_docs.py"))[
        "pages"
    ]().items():
        assert (REPOSITORY / "docs" / name).read_text("utf-8") == text, (
            "run scripts/generate_docs.py"
        )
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
    repro.env.pop("NO_COLOR", None)
    env = {"TERM": "xterm"} | ({} if colour else {"NO_COLOR": "1"})
    out = call(repro, sys.executable, "-c", relay, env=env).stdout
    assert "1 pass" in out and ("\x1b[32m" in out) == colour
