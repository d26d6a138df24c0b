"""The product as a new user gets it: installed outside the checkout."""

import os
import shutil
import sys

import pytest

import harness
from support.needs import need_wine
from support.project import REPOSITORY, git

pytestmark = pytest.mark.skipif(
    os.name == "nt", reason="they look for programs where Unix has them"
)

UV = [sys.executable, "-m", "uv", "-q"]

INNER = """
import faulthandler, os, subprocess, sys, time, lib
if os.environ["WHAT"] == "crash":
    faulthandler._read_null()
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"]).pid)
time.sleep(300 * (os.environ["WHAT"] == "hang"))
"""

INNER_CASE = "title: t\ntimeout: 20\nsymptom: [exit_code: 0xC0000005, hang: true]"

# Runs under Wine, where it drives a Windows install of the harness.
ON_WINDOWS = f"""
import importlib, json, os, pkgutil, subprocess, sys, time
from pathlib import Path
import psutil
import harness

for module in pkgutil.walk_packages(harness.__path__, "harness."):
    if not module.name.startswith("harness.mcp."):  # these need the extra
        importlib.import_module(module.name)

def repro(*words):
    command = [sys.executable, "-m", "harness", *words]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout

def stays_alive(pid):
    for _ in range(50):
        if pid not in psutil.pids():
            return False
        time.sleep(0.1)
    return True

repro("new", "inner")
Path("cases/inner/repro.py").write_text({INNER!r})
Path("cases/inner/case.yaml").write_text({INNER_CASE!r})
axes = ["python=" + sys.executable, "packages.lib=1.0", "env.WHAT=crash,leave,hang"]
run = json.loads(repro("run", "--json", *axes))
for cell in run["cells"]:
    (attempt,) = cell["attempts"]
    child = Path("reports/runs", run["id"], attempt["log"]).read_text().strip()
    has_child = child.isdigit()
    is_left = has_child and stays_alive(int(child))
    ending = [attempt["status"], attempt["timed_out"]]
    print("=", cell["runner"], cell["verdict"], *ending, has_child, is_left)
repro("report", "--format", "html")
repro("doctor")
"""


def interpreter(repro, version):
    """The store's own interpreter, fetched by running a case."""
    repro.case(name="fetch", base={"platform": None, "python": version})
    assert repro.run("fetch").verdicts == ["pass"]
    shutil.rmtree(repro.root / "cases")
    return next(repro.store.glob(f"pythons/{version}.*/bin/python{version}"))


@pytest.fixture
def source(repro, tmp_path):
    """A git repository with only the files that an install needs."""
    folder = tmp_path / "source"
    no_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "harness", folder / "harness", ignore=no_bytecode)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, folder)
    git(folder, "init", "-q")
    repro.commit(folder)
    return folder


@pytest.mark.parametrize(("version", "how"), [("3.10", "wheel"), ("3.14", "git")])
@pytest.mark.slow
def test_an_installed_copy_in_an_empty_folder(repro, source, tmp_path, version, how):
    python = interpreter(repro, version)
    repro.use_real_index()
    if how == "wheel":
        assert repro.call(*UV, "build", "--wheel", source, "-o", tmp_path).code == 0
        wanted = next(tmp_path.glob("*.whl"))
    else:
        wanted = f"git+{source.as_uri()}"
    env = tmp_path / "env"
    repro.call(*UV, "venv", "-p", python, env)
    assert repro.call(*UV, "pip", "install", "-p", env, wanted, "nox").code == 0

    installed = env / "bin/repro"
    assert harness.__version__ in repro.call(installed, "--version").out
    repro.call(installed, "new", "first")
    assert "1 pass; no surprise" in repro.call(installed, "run", env={"LC_ALL": "C"}).out
    assert repro.call(installed, "report", "--format", "html").code == 0

    repro.write("noxfile.py", "import harness\nharness.register_sessions()\n")
    session = [env / "bin/nox", "-s", "repro", "--"]
    assert repro.call(*session, "case=first").code == 0
    assert repro.call(*session, "case=frist").code == 2
    assert repro.call(*session, "cuda=99.0").code == 3

    completing = {
        "_REPRO_COMPLETE": "bash_complete",
        "COMP_WORDS": "repro run fi",
        "COMP_CWORD": "2",
    }
    assert "first" in repro.call(installed, env=completing).out


@pytest.mark.wine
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
    assert cell["verdict"] == "pass", repro.log(cell)
    assert "Traceback" not in repro.log(cell)
    assert [line for line in repro.log(cell).splitlines() if line.startswith("=")] == [
        "= local fail STATUS_ACCESS_VIOLATION False False False",
        "= local pass None False True False",
        "= local fail None True True False",
    ]
